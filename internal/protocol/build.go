package protocol

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
)

// A Rollout is what operators have decided about one build on one queue.
type Rollout struct {
	Queue string
	Build string // empty for the workers that name none

	PromotedAt, DrainedAt, RolledBackAt history.Time
	By                                  string // who last changed it
}

// Draining reports whether its workers take only the runs that are pinned to it.
func (r Rollout) Draining() bool { return r.DrainedAt != 0 }

// A Build is a rollout and its workers.
type Build struct {
	Rollout
	Selected    bool // whether new runs are pinned to it
	Live, Stale int  // workers
	Runtimes    []string
	SDKVersions []string
	FirstSeenAt history.Time
	HeardAt     history.Time
	Definitions []Definition // of the live workers, in order
	OpenRuns    int64        // that are pinned to it
}

// A Definition identifies one worker's code for a workflow.
type Definition struct {
	Workflow    string `cbor:"1,keyasint"`
	Fingerprint string `cbor:"2,keyasint"`
}

// Conflicts counts the fingerprints of each workflow that has several.
func (b Build) Conflicts() map[string]int {
	counts := map[string]int{}
	for _, d := range b.Definitions {
		counts[d.Workflow]++
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count == 1 })
	return counts
}

// State returns the contract's word for where the build stands.
func (b Build) State() string {
	switch {
	case b.RolledBackAt != 0:
		return "rolled_back"
	case b.Draining() && b.OpenRuns == 0:
		return "drained"
	case b.Draining():
		return "draining"
	case b.Selected:
		return "promoted"
	case b.Live == 0:
		return "pending"
	}
	return "active"
}

// BuildsRequest asks for the builds of a queue, or of all.
type BuildsRequest struct{ Queue string }

// Builds holds them, by queue and id.
type Builds struct{ Builds []Build }

// A RolloutChange is a decision about a build.
type RolloutChange string

// The changes.
const (
	// Promote pins new runs to it.
	Promote RolloutChange = "promote"
	// Drain leaves it only the runs that are pinned to it.
	Drain RolloutChange = "drain"
	// Undrain ends that.
	Undrain RolloutChange = "resume"
	// RollBack drains it, and gives new runs to the build that was promoted before it.
	RollBack RolloutChange = "rollback"
)

// RolloutRequest makes one. It is safe to repeat.
type RolloutRequest struct {
	Queue, Build string
	Change       RolloutChange
	By           string
	Force        bool // pass over any [Blockage]
}

// Check refuses a malformed request.
func (r RolloutRequest) Check() error {
	if !slices.Contains([]RolloutChange{Promote, Drain, Undrain, RollBack}, r.Change) {
		return Invalid.Errorf("a build can be told to promote, drain, resume or rollback, not %.40q", r.Change)
	}
	return cmp.Or(CheckName("queue", r.Queue), checkOptionalName("build id", r.Build), checkOptionalName("operator", r.By))
}

// RolloutReply is the build as it now stands. With any blockage, nothing has changed.
type RolloutReply struct {
	Build     Build
	Blockages []Blockage
}

// Refusal returns the blockages as an error, or nil.
func (r RolloutReply) Refusal() error {
	var messages []string
	for _, b := range r.Blockages {
		messages = append(messages, b.Message)
	}
	if messages == nil {
		return nil
	}
	return Inapplicable.Errorf("%s", strings.Join(messages, "; "))
}

// A Blockage is why a change would be unsafe.
type Blockage struct {
	Reason  string `json:"reason"` // the contract's word
	Message string `json:"message"`
}
