package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

type workerRow struct {
	ID            string   `json:"worker_id"`
	Namespace     string   `json:"namespace"`
	Queue         string   `json:"task_queue"`
	Runtime       string   `json:"runtime"`
	SDKVersion    optional `json:"sdk_version"`
	Build         optional `json:"build_id"`
	Status        string   `json:"status"`
	Workflows     []string `json:"supported_workflow_types"`
	Activities    []string `json:"supported_activity_types"`
	WorkflowSlots int      `json:"max_concurrent_workflow_tasks,omitempty"`
	ActivitySlots int      `json:"max_concurrent_activity_tasks,omitempty"`
	Interval      int64    `json:"heartbeat_interval_seconds,omitempty"`
	HeardAt       optional `json:"last_heartbeat_at"`
	RegisteredAt  optional `json:"registered_at"`
	load
}

func (c *call) showWorker(w store.Worker) workerRow {
	row := workerRow{
		ID: w.ID, Namespace: c.namespaceName, Queue: w.Queue, Runtime: w.Runtime, SDKVersion: optional(w.SDKVersion), Build: optional(w.BuildID), Status: "stale",
		Workflows: append([]string{}, w.Workflows...), Activities: append([]string{}, w.Activities...),
		WorkflowSlots: w.Slots[protocol.WorkflowTask], ActivitySlots: w.Slots[protocol.ActivityTask],
		Interval: seconds(w.Interval), HeardAt: timeOf(w.HeardAt), RegisteredAt: timeOf(w.RegisteredAt),
	}
	if w.Live(history.TimeOf(time.Now())) {
		row.Status = "active"
	}
	_ = json.Unmarshal(w.Report, &row.load) // it may have made none
	return row
}

type workerList struct {
	Workers    []workerRow `json:"workers"`
	StaleAfter int64       `json:"stale_after_seconds"`
}

func (a *API) listWorkers(c *call) (out workerList, _ error) {
	status := c.query("status")
	if c.oneOf("status", cmp.Or(status, "active"), "active", "stale"); c.err() != nil {
		return out, c.err()
	}
	workers, err := c.namespace.Workers(c.ctx, c.query("task_queue"))
	rows := slices.DeleteFunc(each(workers, c.showWorker), func(w workerRow) bool { return cmp.Or(status, w.Status) != w.Status })
	return workerList{rows, a.staleAfter()}, err
}

func describeWorker(c *call) (workerRow, error) {
	id := c.r.PathValue("worker")
	registered, err := c.namespace.Worker(c.ctx, id)
	var workers []store.Worker
	if registered != nil { // that may be from a cache, and says nothing of when it was heard from
		workers, err = c.namespace.Workers(c.ctx, registered.Queue)
	}
	if i := slices.IndexFunc(workers, func(w store.Worker) bool { return w.ID == id }); i >= 0 {
		return c.showWorker(workers[i]), nil
	}
	return workerRow{}, cmp.Or(err, notRegistered(http.StatusNotFound, "worker_not_found", id))
}
