package api

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// taskID spells out the lease, so that no table is needed to find it again.
func taskID(l protocol.Lease) string {
	return fmt.Sprintf("%v-%d-%d-%s", l.RunID, l.Step, l.Fence, base64.RawURLEncoding.EncodeToString([]byte(l.WorkflowID)))
}

func parseTaskID(id string) (lease protocol.Lease, ok bool) {
	parts := strings.SplitN(id, "-", 4)
	if len(parts) < 4 {
		return lease, false
	}
	// A part that does not parse makes a lease with another id.
	lease.RunID, _ = history.ParseRunID(parts[0])
	lease.Step, _ = strconv.Atoi(parts[1])
	lease.Fence, _ = strconv.ParseInt(parts[2], 10, 64)
	workflowID, _ := base64.RawURLEncoding.DecodeString(parts[3])
	lease.WorkflowID = string(workflowID)
	return lease, taskID(lease) == id && protocol.CheckName("", lease.WorkflowID) == nil
}

// hold returns the claim that a request makes, if the request has no problems.
func (c *call) hold(owner string, kind protocol.TaskKind) (engine.Hold, error) {
	c.name("lease_owner", owner)
	if err := c.err(); err != nil {
		return engine.Hold{}, err
	}
	lease, ok := parseTaskID(c.r.PathValue("task"))
	if !ok || (lease.Step == 0) != (kind == protocol.WorkflowTask) {
		return engine.Hold{}, c.noSuchTask()
	}
	return engine.Hold{Lease: lease, Worker: owner}, nil
}

type namedTask struct {
	TaskID string `json:"task_id"`
}

func (c *call) namedTask() namedTask { return namedTask{c.r.PathValue("task")} }

func (c *call) noSuchTask() *refusal {
	return refuse(http.StatusNotFound, "task_not_found", "there is no such task").with(c.namedTask())
}

func (c *call) notLeaseOwner() *refusal {
	return refuse(http.StatusConflict, "lease_owner_mismatch", "the task is leased to another worker").with(c.namedTask())
}

// taskTerms are what every kind of task says.
type taskTerms struct {
	WorkflowID     string   `json:"workflow_id"`
	RunID          string   `json:"run_id"`
	TaskQueue      string   `json:"task_queue"`
	LeaseOwner     string   `json:"lease_owner"`
	LeaseExpiresAt optional `json:"lease_expires_at"`
	PayloadCodec   string   `json:"payload_codec"`
}

func termsOf(run protocol.RunRef, in *pollRequest, expiresAt history.Time) taskTerms {
	return taskTerms{run.WorkflowID, run.RunID.String(), in.TaskQueue, in.WorkerID, timeOf(expiresAt), history.Codec}
}

// replaying returns the terms of a task that replays the events. Python seeds a workflow's random
// values and UUIDs with the run id, so a fork's code is given the one that its steps were taken under.
func (t taskTerms) replaying(events *span) taskTerms {
	if lineage := events.started().Lineage; len(lineage) > 0 && events.call.poller.Runtime == "python" {
		t.RunID = lineage[0].RunID.String()
	}
	return t
}

// A leasedTask is a workflow or activity task.
type leasedTask struct {
	namedTask
	taskTerms
	Arguments envelope `json:"arguments"`
}

func (c *call) leasedTask(task *protocol.Task, in *pollRequest, arguments history.Payload) leasedTask {
	return leasedTask{namedTask{taskID(task.Lease)}, termsOf(task.Run(), in, task.ExpiresAt), c.envelope(arguments)}
}
