package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// Blockages says why a change would be unsafe. builds are those of its queue.
func Blockages(r protocol.RolloutRequest, builds []protocol.Build) (found []protocol.Blockage) {
	block := func(reason, format string, args ...any) {
		found = append(found, protocol.Blockage{Reason: reason, Message: fmt.Sprintf(format, args...)})
	}
	i := slices.IndexFunc(builds, func(b protocol.Build) bool { return b.Build == r.Build })
	if i < 0 {
		if r.Build != "" || r.Change != protocol.Promote {
			block("unknown_deployment", "no worker has registered build %q on queue %q", r.Build, r.Queue)
		}
		return found
	}
	switch b := builds[i]; {
	case r.Change == protocol.Promote && b.Build != "": // promoting none only stops the pinning
		if b.Draining() {
			block("fleet_is_draining", "build %q is draining; resume it first", b.Build)
		}
		needWorkers(b, block)
		for _, workflow := range slices.Sorted(maps.Keys(b.Conflicts())) {
			block("fingerprint_mismatch", "the workers of build %q have different code for workflow %q", b.Build, workflow)
		}
	case r.Change == protocol.RollBack && b.RolledBackAt == 0:
		others := slices.DeleteFunc(slices.Clone(builds), func(other protocol.Build) bool { return other.Build == b.Build || other.PromotedAt == 0 })
		if len(others) == 0 || b.PromotedAt == 0 {
			block("incompatible_policy", "build %q did not take over from another; drain it instead", b.Build)
		} else if before := slices.MaxFunc(others, func(a, b protocol.Build) int { return cmp.Compare(a.PromotedAt, b.PromotedAt) }); before.Build != "" {
			needWorkers(before, block)
		}
	}
	return found
}

func needWorkers(b protocol.Build, block func(reason, format string, args ...any)) {
	if b.Live+b.Stale == 0 {
		block("no_compatible_workers", "build %q has no workers; start one first", b.Build)
	} else if b.Live == 0 {
		block("missing_worker_heartbeat", "no worker of build %q has been heard from since %v", b.Build, b.HeardAt)
	}
}
