package api

import (
	"cmp"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

type queueReply struct {
	Name  string `json:"name"`
	Stats struct {
		Backlog    int64      `json:"approximate_backlog_count"`
		BacklogAge optional   `json:"approximate_backlog_age"`
		Workflows  taskCounts `json:"workflow_tasks"`
		Activities taskCounts `json:"activity_tasks"`
		Pollers    struct {
			Active int `json:"active_count"`
			Stale  int `json:"stale_count"`
		} `json:"pollers"`
	} `json:"stats"`
	Admission map[string]admissionReply `json:"admission"`
}

type taskCounts struct {
	Ready   int64 `json:"ready_count"`
	Leased  int64 `json:"leased_count"`
	Expired int64 `json:"expired_lease_count"`
}

var kindNames = [...]string{protocol.WorkflowTask: "workflow", protocol.ActivityTask: "activity"}

func (c *call) queueOf(q protocol.Queue) (out queueReply, err error) {
	workflows, activities := q.Tasks[protocol.WorkflowTask], q.Tasks[protocol.ActivityTask]
	out.Name, out.Stats.Backlog = q.Name, workflows.Ready+activities.Ready
	out.Stats.Workflows = taskCounts{workflows.Ready, workflows.Leased, workflows.Expired}
	out.Stats.Activities = taskCounts{activities.Ready, activities.Leased, activities.Expired}
	out.Stats.Pollers.Active, out.Stats.Pollers.Stale = q.Live, q.Stale
	if oldest := history.Earliest(workflows.Oldest, activities.Oldest); oldest != 0 {
		out.Stats.BacklogAge = optional(max(time.Since(oldest.Std()), 0).Round(time.Second).String())
	}
	out.Admission = map[string]admissionReply{}
	for kind, name := range kindNames {
		if out.Admission[name+"_tasks"], err = c.admissionOf(q, protocol.TaskKind(kind)); err != nil {
			break
		}
	}
	return out, err
}

func (c *call) showQueue(name string) (queueReply, error) {
	fleet, err := c.namespace.Fleet(c.ctx, protocol.FleetRequest{Queue: name})
	if err != nil {
		return queueReply{}, err
	}
	return c.queueOf(fleet.Queues[0])
}

type queueList struct {
	Namespace string       `json:"namespace"`
	Queues    []queueReply `json:"task_queues"`
}

func listQueues(c *call) (queueList, error) {
	fleet, err := c.namespace.Fleet(c.ctx, protocol.FleetRequest{})
	out := queueList{c.namespaceName, make([]queueReply, len(fleet.Queues))}
	for i := 0; i < len(fleet.Queues) && err == nil; i++ {
		out.Queues[i], err = c.queueOf(fleet.Queues[i])
	}
	return out, err
}

type queueDetail struct {
	queueReply
	Pollers []workerRow `json:"pollers"`
	Leases  []leaseRow  `json:"current_leases"`
}

type leaseRow struct {
	TaskID     string   `json:"task_id"`
	Kind       string   `json:"task_type"`
	WorkflowID string   `json:"workflow_id"`
	RunID      string   `json:"run_id"`
	Owner      string   `json:"lease_owner"`
	ExpiresAt  optional `json:"lease_expires_at"`
	Expired    bool     `json:"is_expired"`
}

func describeQueue(c *call) (out queueDetail, err error) {
	name := c.r.PathValue("queue")
	if out.queueReply, err = c.showQueue(name); err != nil {
		return out, err
	}
	workers, noWorkers := c.namespace.Workers(c.ctx, name)
	leases, noLeases := c.namespace.Leases(c.ctx, name)
	out.Pollers, out.Leases = each(workers, c.showWorker), each(leases, func(l store.Lease) leaseRow {
		return leaseRow{taskID(l.Lease), kindNames[min(l.Step, 1)], l.WorkflowID, l.RunID.String(), l.Worker, timeOf(l.ExpiresAt), time.Now().After(l.ExpiresAt.Std())}
	})
	return out, cmp.Or(noWorkers, noLeases)
}

type fairnessReply struct {
	Namespace string    `json:"namespace"`
	Queue     string    `json:"task_queue"`
	Lanes     []laneRow `json:"ready"`
}

type laneRow struct {
	Kind     string   `json:"task_type"`
	Priority int      `json:"priority"`
	Key      optional `json:"fairness_key"`
	Ready    int64    `json:"ready_count"`
}

func describeFairness(c *call) (fairnessReply, error) {
	name := c.name("queue", c.r.PathValue("queue"))
	if err := c.err(); err != nil {
		return fairnessReply{}, err
	}
	lanes, err := c.namespace.Lanes(c.ctx, name)
	return fairnessReply{c.namespaceName, name, each(lanes, func(l store.Lane) laneRow { return laneRow{kindNames[l.Kind], l.Priority, optional(l.Key), l.Ready} })}, err
}
