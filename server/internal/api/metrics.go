package api

import (
	"cmp"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/metrics"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func metricsOf(e *engine.Engine) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.New(e), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{CoalesceGather: true, DisableCompression: true})
}

func (a *API) scrape(c *call) (reply, error) {
	a.metrics.ServeHTTP(patientWriter{c.w, a.config.RequestTimeout}, c.r)
	return nil, nil
}

// operatorFigures has those of the contract's that mean something here.
type operatorFigures struct {
	GeneratedAt optional `json:"generated_at"`
	Runs        struct {
		Running  int64                     `json:"running"`
		Waiting  int64                     `json:"waiting"`
		Parked   int64                     `json:"repair_needed"`
		ByReason map[protocol.Reason]int64 `json:"by_open_reason"`
	} `json:"runs"`
	Tasks struct {
		Ready   int64    `json:"ready"`
		Due     int64    `json:"ready_due"`
		Leased  int64    `json:"leased"`
		Expired int64    `json:"lease_expired"`
		Oldest  optional `json:"oldest_ready_due_at"`
		MaxAge  int64    `json:"max_ready_due_age_ms"`
	} `json:"tasks"`
	Backlog struct {
		Runnable int64 `json:"runnable_tasks"`
		Leased   int64 `json:"leased_tasks"`
		Parked   int64 `json:"repair_needed_runs"`
	} `json:"backlog"`
	Workers struct {
		Active int `json:"active_workers"`
		Queues int `json:"active_worker_scopes"`
		// No build is required of every worker. Without this, dw warns that none can take a task.
		Suited int `json:"active_workers_supporting_required"`
	} `json:"workers"`
	Backend struct {
		Supported bool `json:"supported"`
	} `json:"backend"`
}

type operatorReply struct {
	Namespace string          `json:"namespace"`
	Figures   operatorFigures `json:"operator_metrics"`
}

func operatorMetrics(c *call) (operatorReply, error) {
	now := history.TimeOf(time.Now())
	open, noRuns := c.namespace.OpenRuns(c.ctx)
	fleet, noFleet := c.namespace.Fleet(c.ctx, protocol.FleetRequest{})
	f := operatorFigures{GeneratedAt: timeOf(now)}
	for reason, count := range open {
		if f.Runs.Running += count; reason.NeedsAttention() {
			f.Runs.Parked += count
		} else if reason != protocol.Working {
			f.Runs.Waiting += count
		}
	}
	var oldest history.Time
	for _, q := range fleet.Queues {
		f.Workers.Active, f.Workers.Suited, f.Workers.Queues = f.Workers.Active+q.Live, f.Workers.Suited+q.Live, f.Workers.Queues+min(q.Live, 1)
		for _, t := range q.Tasks {
			f.Tasks.Ready, f.Tasks.Leased, f.Tasks.Expired, oldest = f.Tasks.Ready+t.Ready, f.Tasks.Leased+t.Leased, f.Tasks.Expired+t.Expired, history.Earliest(oldest, t.Oldest)
		}
	}
	f.Runs.ByReason, f.Tasks.Due, f.Tasks.Oldest, f.Tasks.MaxAge = open, f.Tasks.Ready, timeOf(oldest), now.Sub(cmp.Or(oldest, now)).Milliseconds()
	f.Backlog.Runnable, f.Backlog.Leased, f.Backlog.Parked, f.Backend.Supported = f.Tasks.Ready, f.Tasks.Leased, f.Runs.Parked, true
	return operatorReply{c.namespaceName, f}, cmp.Or(noRuns, noFleet)
}

type healthReply struct {
	operatorReply
	Status  string `json:"status"`
	Healthy bool   `json:"healthy"`
}

// systemHealth warns while any run is parked, has no worker, or is at a limit.
func systemHealth(c *call) (healthReply, error) {
	figures, noFigures := operatorMetrics(c)
	stuck, noRuns := c.namespace.List(c.ctx, protocol.ListRequest{Reasons: []protocol.Reason{protocol.AtLimit, protocol.Parked, protocol.Unserved}, Limit: 1})
	if len(stuck.Runs) > 0 {
		return healthReply{figures, "warning", false}, noFigures
	}
	return healthReply{figures, "ok", true}, cmp.Or(noFigures, noRuns)
}
