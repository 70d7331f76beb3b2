package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"github.com/oklog/ulid/v2"

	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

type registerRequest struct {
	WorkerID   string       `json:"worker_id"`
	TaskQueue  string       `json:"task_queue"`
	Runtime    string       `json:"runtime"`
	SDKVersion string       `json:"sdk_version"`
	BuildID    string       `json:"build_id"`
	Workflows  list[string] `json:"supported_workflow_types"`
	Activities list[string] `json:"supported_activity_types"`

	WorkflowSlots int                                        `json:"max_concurrent_workflow_tasks"`
	ActivitySlots int                                        `json:"max_concurrent_activity_tasks"`
	SessionSlots  int                                        `json:"max_concurrent_worker_sessions"`
	Capabilities  list[string]                               `json:"capabilities"`
	Contracts     object[map[string]object[commandContract]] `json:"workflow_command_contracts"`
	Fingerprints  object[map[string]string]                  `json:"workflow_definition_fingerprints"`
}

// workerTerms is in every reply about a worker. Without the interval, Python
// reports only once a minute.
type workerTerms struct {
	WorkerID          string `json:"worker_id"`
	HeartbeatInterval int64  `json:"heartbeat_interval_seconds"`
}

type registerReply struct {
	workerTerms
	Registered bool     `json:"registered"`
	Namespace  string   `json:"namespace"`
	TaskQueue  string   `json:"task_queue"`
	Runtime    string   `json:"runtime"`
	BuildID    optional `json:"build_id"`
	Status     string   `json:"status"`
}

func (a *API) register(c *call, in *registerRequest) (out registerReply, err error) {
	w := &store.Worker{
		ID:         c.name("worker_id", cmp.Or(in.WorkerID, ulid.Make().String())),
		Queue:      c.name("task_queue", in.TaskQueue),
		Runtime:    c.oneOf("runtime", in.Runtime, "php", "python", "rust", "typescript", "go", "java", "external"),
		SDKVersion: c.optionalName("sdk_version", in.SDKVersion),
		BuildID:    c.optionalName("build_id", in.BuildID),
		Workflows:  c.names("supported_workflow_types", in.Workflows),
		Activities: c.names("supported_activity_types", in.Activities),
	}
	w.Slots = [2]int{protocol.WorkflowTask: in.WorkflowSlots, protocol.ActivityTask: in.ActivitySlots}
	w.Sessions, w.Capabilities = max(in.SessionSlots, 0), c.names("capabilities", in.Capabilities)
	w.Contracts, w.Interval = in.contracts(&c.problems, w.Workflows), a.config.HeartbeatInterval
	for _, workflow := range w.Workflows {
		if fingerprint := in.Fingerprints.orZero()[workflow]; fingerprint != "" {
			w.Definitions = append(w.Definitions, protocol.Definition{Workflow: workflow, Fingerprint: c.name("workflow_definition_fingerprints", fingerprint)})
		}
	}
	if err := c.err(); err != nil {
		return out, err
	}
	if err := c.namespace.Register(c.ctx, w); err != nil {
		return out, err
	}
	a.config.Logger.Info("worker registered", "namespace", c.namespaceName, "worker", w.ID, "queue", w.Queue, "runtime", w.Runtime)
	c.status = http.StatusCreated
	return registerReply{
		workerTerms: workerTerms{w.ID, seconds(a.config.HeartbeatInterval)}, Registered: true, Status: "active",
		Namespace: c.namespaceName, TaskQueue: w.Queue, Runtime: w.Runtime, BuildID: optional(w.BuildID),
	}, nil
}

// A load is what a worker says of itself, which is shown as it came.
type load struct {
	Slots   json.RawMessage `json:"task_slots"`
	Process json.RawMessage `json:"process_metrics"`
}

// report returns nil if there is too little or too much to keep.
func (l load) report() []byte {
	const limit = 4 << 10
	if size := len(l.Slots) + len(l.Process); size == 0 || size > limit {
		return nil
	}
	text, _ := json.Marshal(l) // it has just been read as JSON
	return text
}

type heartbeatRequest struct {
	WorkerID string `json:"worker_id"`
	load
}

type heartbeatReply struct {
	workerTerms
	Acknowledged bool `json:"acknowledged"`
}

func (a *API) heartbeat(c *call, in *heartbeatRequest) (out heartbeatReply, err error) {
	id := c.name("worker_id", in.WorkerID)
	if err := c.err(); err != nil {
		return out, err
	}
	registered, err := c.namespace.Touch(c.ctx, id, in.report())
	if err == nil && !registered {
		err = notRegistered(http.StatusNotFound, "worker_not_registered", id)
	}
	return heartbeatReply{workerTerms{id, seconds(a.config.HeartbeatInterval)}, true}, err
}

type deregisterReply struct {
	WorkerID  string `json:"worker_id"`
	Outcome   string `json:"outcome"`
	Recovered int    `json:"recovered_workflow_task_count"`
}

func deregister(c *call) (deregisterReply, error) {
	id := c.r.PathValue("worker")
	freed, registered, err := c.namespace.Deregister(c.ctx, id)
	if err == nil && !registered {
		err = notRegistered(http.StatusNotFound, "worker_not_found", id)
	}
	freed = slices.DeleteFunc(freed, func(l store.Lease) bool { return l.Step != 0 })
	return deregisterReply{id, "deregistered", len(freed)}, err
}

func notRegistered(status int, reason, id string) error {
	return refuse(status, reason, "no worker is registered as %q", id)
}

var sdkVersion = regexp.MustCompile(`(\d+)\.(\d+)\.(\d+)`)

// profileOf takes a Python worker of unknown version for an old one, which is
// the safe mistake.
func profileOf(w *store.Worker) kernel.Profile {
	profile := kernel.Official
	if slices.Contains(w.Capabilities, "cooperative_cancellation") {
		profile |= kernel.Cooperative
	}
	if w.Runtime == "rust" {
		return kernel.Receiving
	} else if w.Runtime != "python" {
		return profile
	}
	var version []int
	if match := sdkVersion.FindStringSubmatch(w.SDKVersion); match != nil {
		version = each(match[1:], func(digits string) int {
			n, _ := strconv.Atoi(digits)
			return n
		})
	}
	switch {
	case slices.Contains(w.Capabilities, "prepared_local_activities"):
		return profile | kernel.Singly | kernel.Counting
	case profile != kernel.Official || slices.Compare(version, []int{2, 12, 0}) >= 0:
		return profile | kernel.Singly
	case slices.Compare(version, []int{2, 4, 1}) < 0:
		return kernel.Stepwise
	}
	return profile
}

// pollsInTurn reports whether the worker has one thread, so that while it waits
// for one kind of task it cannot take another.
func pollsInTurn(w *store.Worker) bool { return w.Runtime == "php" }
