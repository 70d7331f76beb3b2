package cli_test

import (
	"sync"
	"testing"

	"github.com/perdure-dev/perdure/flow"
)

func TestService(t *testing.T) {
	bothWays(t, func(_ *testing.T, s *site) {
		s.work()
		service := s.in("service")
		service("publish", "tools/text", "workflow", "echo").fails(2, "ENDPOINT/SERVICE/OPERATION")
		service("publish", "tools/text/echo", "webhook", "echo").fails(2, "webhook")
		service("publish", "tools/text/echo", "workflow", "echo", "--allow=shop").prints("tools/text/echo: published")
		service("link", "billing", "payments").prints("billing: linked")
		service("list", "--json").has("handler", `"payments"`, `"echo"`)
		service("call", "tools/text/echo", "7", "--key=k").prints("7")
		service("remove", "tools").fails(6, "still has service")
		service("remove", "tools/text/echo").prints("tools/text/echo: removed")
		service("remove", "tools/text/echo").fails(5, "no operation")
	})
}

func TestOutput(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		worker := flow.NewWorker(s.client, flow.WorkerConfig{Logger: quiet})
		flow.Workflow[flow.None, flow.None]{Name: "count"}.Handle(worker, func(ctx *flow.Context, _ flow.None) (flow.None, error) {
			return flow.None{}, flow.Output[int]{Name: "numbers"}.AppendFrom(ctx, 1, 2, 3)
		})
		s.workflow("start", "count", "--id=a").succeeds()
		var running sync.WaitGroup
		running.Go(func() { _ = worker.Run(t.Context()) })
		t.Cleanup(running.Wait)
		s.workflow("output", "a", "numbers", "--follow", "--from=1").prints("2", "3")
		s.workflow("output", "a", "--json").has("items", "3")
		s.workflow("output", "nobody").fails(5, "nobody")
	})
}
