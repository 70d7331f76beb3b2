package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// A buildRow is a build as both the task-queue and the deployment routes show it.
type buildRow struct {
	Name      string   `json:"name"`
	Namespace string   `json:"namespace"`
	Queue     string   `json:"task_queue"`
	Build     optional `json:"build_id"`
	State     string   `json:"state"`
	Rollout   string   `json:"rollout_status"`
	Intent    string   `json:"drain_intent"`
	Selected  bool     `json:"new_start_selected"`
	OpenRuns  int64    `json:"open_run_count"`
	ChangedBy optional `json:"changed_by"`

	PromotedAt   optional `json:"promoted_at"`
	DrainedAt    optional `json:"drained_at"`
	RolledBackAt optional `json:"rolled_back_at"`
	FirstSeenAt  optional `json:"first_seen_at"`
	HeardAt      optional `json:"last_heartbeat_at"`

	Active      int      `json:"active_worker_count"`
	Draining    int      `json:"draining_worker_count"`
	Stale       int      `json:"stale_worker_count"`
	Total       int      `json:"total_worker_count"`
	Runtimes    []string `json:"runtimes"`
	SDKVersions []string `json:"sdk_versions"`

	Fingerprints int                   `json:"workflow_definition_fingerprint_count"`
	Conflicts    []fingerprintConflict `json:"workflow_definition_fingerprint_conflicts"`
}

type fingerprintConflict struct {
	Workflow string `json:"workflow_type"`
	Count    int    `json:"fingerprint_count"`
}

const unversioned = "unversioned"

func (c *call) showBuild(b protocol.Build) buildRow {
	conflicts := b.Conflicts()
	row := buildRow{
		Name: c.namespaceName + "/" + b.Queue + "@" + cmp.Or(b.Build, unversioned), Namespace: c.namespaceName, Queue: b.Queue, Build: optional(b.Build),
		State: b.State(), Rollout: "active", Intent: "active", Selected: b.Selected, OpenRuns: b.OpenRuns, ChangedBy: optional(b.By),
		PromotedAt: timeOf(b.PromotedAt), DrainedAt: timeOf(b.DrainedAt), RolledBackAt: timeOf(b.RolledBackAt), FirstSeenAt: timeOf(b.FirstSeenAt), HeardAt: timeOf(b.HeardAt),
		Active: b.Live, Stale: b.Stale, Total: b.Live + b.Stale, Runtimes: append([]string{}, b.Runtimes...), SDKVersions: append([]string{}, b.SDKVersions...),
		Fingerprints: len(b.Definitions),
		Conflicts:    each(slices.Sorted(maps.Keys(conflicts)), func(workflow string) fingerprintConflict { return fingerprintConflict{workflow, conflicts[workflow]} }),
	}
	switch {
	case b.Draining():
		row.Rollout, row.Intent, row.Active, row.Draining = "draining", "draining", 0, b.Live
	case row.Total == 0:
		row.Rollout = "no_workers"
	case b.Live == 0:
		row.Rollout = "stale_only"
	}
	return row
}

type buildIDList struct {
	Namespace  string     `json:"namespace"`
	Queue      string     `json:"task_queue"`
	StaleAfter int64      `json:"stale_after_seconds"`
	Builds     []buildRow `json:"build_ids"`
}

func (a *API) staleAfter() int64 {
	return seconds((&store.Worker{Interval: a.config.HeartbeatInterval}).StaleAfter())
}

func (a *API) listBuildIDs(c *call) (buildIDList, error) {
	queue := c.r.PathValue("queue")
	reply, err := c.namespace.Builds(c.ctx, protocol.BuildsRequest{Queue: queue})
	return buildIDList{c.namespaceName, queue, a.staleAfter(), each(reply.Builds, c.showBuild)}, err
}

type buildIDRequest struct {
	Build json.RawMessage `json:"build_id"` // null is not the same as none
	By    string          `json:"requested_by"`
}

// changeBuildID passes over every blockage, as the contract's route does.
func changeBuildID(change protocol.RolloutChange) handler {
	return post(func(c *call, in *buildIDRequest) (out buildRow, _ error) {
		request := protocol.RolloutRequest{Queue: c.r.PathValue("queue"), Change: change, By: c.optionalName("requested_by", in.By), Force: true}
		if json.Unmarshal(in.Build, &request.Build) != nil {
			c.add("build_id", "must be text, or null for the workers that have none")
		}
		if err := c.err(); err != nil {
			return out, err
		}
		reply, err := c.namespace.RollOut(c.ctx, request)
		return c.showBuild(reply.Build), err
	})
}

// requireTakers refuses a start that every worker would leave waiting.
func (c *call) requireTakers(queue string) error {
	if drained, err := c.namespace.Drained(c.ctx, queue); !drained {
		return err
	}
	return c.conflict("task_queue_draining", fmt.Sprintf("every build of queue %q is draining", queue))
}
