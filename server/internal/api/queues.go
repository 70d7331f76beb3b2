package api

import (
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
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
}

type taskCounts struct {
	Ready   int64 `json:"ready_count"`
	Leased  int64 `json:"leased_count"`
	Expired int64 `json:"expired_lease_count"`
}

func queueOf(q protocol.Queue) (out queueReply) {
	workflows, activities := q.Tasks[protocol.WorkflowTask], q.Tasks[protocol.ActivityTask]
	out.Name, out.Stats.Backlog = q.Name, workflows.Ready+activities.Ready
	out.Stats.Workflows = taskCounts{workflows.Ready, workflows.Leased, workflows.Expired}
	out.Stats.Activities = taskCounts{activities.Ready, activities.Leased, activities.Expired}
	out.Stats.Pollers.Active, out.Stats.Pollers.Stale = q.Live, q.Stale
	if oldest := history.Earliest(workflows.Oldest, activities.Oldest); oldest != 0 {
		out.Stats.BacklogAge = optional(max(time.Since(oldest.Std()), 0).Round(time.Second).String())
	}
	return out
}

func (c *call) showQueue(name string) (queueReply, error) {
	queues, err := c.namespace.Queues(c.ctx, name)
	if err != nil {
		return queueReply{}, err
	}
	return queueOf(queues[0]), nil
}
