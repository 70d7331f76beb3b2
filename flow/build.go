package flow

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"reflect"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Build is one version of a queue's workers.
type Build struct {
	Queue string
	ID    string // empty for the workers that name none
	// State is "pending", "active", "promoted", "draining", "drained" or "rolled_back".
	State    string
	Workers  int   // that are alive
	OpenRuns int64 // that are pinned to it
	// Conflicts names the workflows for which its workers have different code.
	Conflicts []string
}

func buildOf(b protocol.Build) Build {
	return Build{b.Queue, b.Build, b.State(), b.Live, b.OpenRuns, slices.Sorted(maps.Keys(b.Conflicts()))}
}

// Builds returns those of a queue, or of all if it is empty.
func (c *Client) Builds(ctx context.Context, queue string) (builds []Build, _ error) {
	reply, err := c.engine.Builds(ctx, protocol.BuildsRequest{Queue: queue})
	for _, b := range reply.Builds {
		builds = append(builds, buildOf(b))
	}
	return builds, err
}

// A BuildChange is a decision about a build.
type BuildChange string

// The changes.
const (
	// PromoteBuild pins the queue's new runs to it. With no build id, it stops the pinning.
	PromoteBuild BuildChange = "promote"
	// DrainBuild leaves its workers only the runs that are pinned to it.
	DrainBuild BuildChange = "drain"
	// ResumeBuild ends the draining.
	ResumeBuild BuildChange = "resume"
	// RollBackBuild drains it, and gives new runs to the build that was promoted before it.
	RollBackBuild BuildChange = "rollback"
)

// A Rollout is one change to one build.
type Rollout struct {
	Change BuildChange
	Queue  string // "default" if empty
	Build  string
	By     string // who asks, for the record
	// Force passes over what would be [ErrInapplicable], such as a build with no live worker.
	Force bool
}

// RollOut makes the change, and returns the build as it then stands.
func (c *Client) RollOut(ctx context.Context, r Rollout) (Build, error) {
	reply, err := c.engine.RollOut(ctx, protocol.RolloutRequest{
		Queue: cmp.Or(r.Queue, protocol.DefaultQueue), Build: r.Build, Change: protocol.RolloutChange(r.Change), By: r.By, Force: r.Force,
	})
	return buildOf(reply.Build), cmp.Or(err, reply.Refusal())
}

// fingerprint cannot see a function's source, so it stands for the workflow's types and for the
// revision of the program, if the Go toolchain recorded one.
func fingerprint[In, Out any]() string {
	sum := sha256.Sum256(fmt.Append(nil, reflect.TypeFor[In](), reflect.TypeFor[Out](), revision()))
	return "go:" + hex.EncodeToString(sum[:8])
}

var revision = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return ""
})
