package cli_test

import (
	"slices"
	"testing"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
	"github.com/perdure-dev/perdure/server"
)

func (s *site) build(args ...string) outcome {
	return run(s.t, slices.Concat([]string{"build", s.flag}, args)...)
}

// register gives each build a live worker, which takes no task.
func (s *site) register(builds ...string) {
	s.t.Helper()
	for _, build := range builds {
		worker := &store.Worker{ID: build, Queue: protocol.DefaultQueue, BuildID: build, Workflows: []string{"await"}}
		must(s.t, s.engine.(*engine.Namespace).Register(s.t.Context(), worker))
	}
}

func TestRollout(t *testing.T) {
	s := newSite(t, server.Config{})
	s.register("v1", "v2")
	s.build("promote", "v3").fails(6, "v3")
	s.build("promote", "v1", "--by=ada", "--json").prints(`{"queue":"default","build_id":"v1","state":"promoted","workers":1,"open_runs":0,"changed_by":"ada"}`)
	s.workflow("start", "await", "--id=a").succeeds()
	s.build("promote", "v2", "--by=ada").succeeds()
	s.build("drain", "v1", "--by=bob").succeeds()
	s.build("list").prints(
		"QUEUE    BUILD  STATE     WORKERS  PINNED RUNS  CHANGED BY  CODE DIFFERS IN",
		"default  v1     draining  1        1            bob",
		"default  v2     promoted  1        0            ada",
	)
	s.build("list", "--queue=other", "--json").prints()
	s.build("promote", "v1").fails(6, "draining")
	s.build("resume", "v1").succeeds()
	s.build("rollback", "v2").succeeds()
	s.build("list", "--json").has("state", `"promoted"`, `"rolled_back"`)
}

func TestMoveToABuildWithNoWorkerNeedsForce(t *testing.T) {
	bothWays(t, func(_ *testing.T, s *site) {
		s.register("v2")
		s.build("promote", "v1", "--force").succeeds()
		for _, id := range []string{"a", "closed"} {
			s.workflow("start", "await", "--id", id).succeeds()
		}
		s.workflow("terminate", "closed").succeeds()

		s.build("move", "v1", "v3").fails(6, `build "v3" has no live worker`)
		s.build("move", "v1", "v2", "--queue=other").fails(6, `no live worker on queue "other"`)
		s.build("move", "v1", "v2").prints("a: moved (run RUN)")
		s.build("move", "v2", "v1").fails(6, "--force") // known, but with no worker
		s.build("move", "v2", "v1", "--force").prints("a: moved (run RUN)")
		s.build("move", "v1", "unversioned").prints("a: moved (run RUN)")
		s.build("move", "v1", "v2").prints()
		s.build("move", "unversioned", "v2").fails(2, "FROM must be")
	})
}
