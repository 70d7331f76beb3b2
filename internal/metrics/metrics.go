// Package metrics measures an engine for Prometheus.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
)

// A Collector counts what one engine commits, and reads from the database what all of them share.
type Collector struct {
	engine *engine.Engine
	names  labels

	started, closed, attempts, events *prometheus.CounterVec
	runs                              *prometheus.HistogramVec
	commits, batches                  prometheus.Histogram
	failedCommits                     prometheus.Counter
}

// New starts counting.
func New(e *engine.Engine) *Collector {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "perdure", Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, first, factor float64, count int) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Namespace: "perdure", Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(first, factor, count)}
	}
	c := &Collector{
		engine:        e,
		started:       counter("runs_started_total", "Runs that this engine started.", "namespace", "workflow"),
		closed:        counter("runs_closed_total", "Runs that this engine closed.", "namespace", "workflow", "status"),
		attempts:      counter("attempts_total", "Attempts of steps and activities whose end this engine recorded.", "namespace", "name", "outcome"),
		events:        counter("events_total", "History events that this engine recorded.", "namespace"),
		runs:          prometheus.NewHistogramVec(histogram("run_duration_seconds", "From a run's start to its close.", 0.01, 5, 13), []string{"namespace", "workflow"}),
		commits:       prometheus.NewHistogram(histogram("commit_duration_seconds", "How long a group commit took.", 0.00025, 2, 15)),
		batches:       prometheus.NewHistogram(histogram("commit_runs", "How many runs shared a group commit.", 1, 2, 10)),
		failedCommits: prometheus.NewCounter(prometheus.CounterOpts{Namespace: "perdure", Name: "commit_failures_total", Help: "Group commits that failed."}),
	}
	e.Observe(c)
	return c
}

func (c *Collector) counters() []prometheus.Collector {
	return []prometheus.Collector{c.started, c.closed, c.attempts, c.events, c.runs, c.commits, c.batches, c.failedCommits}
}

// Describe implements [prometheus.Collector].
func (c *Collector) Describe(out chan<- *prometheus.Desc) {
	for _, counter := range c.counters() {
		counter.Describe(out)
	}
	for _, gauge := range gauges {
		out <- gauge
	}
}

// Collect implements [prometheus.Collector].
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	for _, counter := range c.counters() {
		counter.Collect(out)
	}
	c.collectGauges(out)
}

// Committed implements [engine.Observer].
func (c *Collector) Committed(instances int, took time.Duration, err error) {
	c.commits.Observe(took.Seconds())
	if c.batches.Observe(float64(instances)); err != nil {
		c.failedCommits.Inc()
	}
}

// Recorded implements [engine.Observer].
func (c *Collector) Recorded(run *kernel.Run, events []history.Event) {
	namespace, workflow := c.names.bound(run.Namespace, run.Workflow)
	attempted := func(a history.ActivityRef, outcome string) {
		namespace, name := c.names.bound(run.Namespace, a.Name)
		c.attempts.WithLabelValues(namespace, name, outcome).Inc()
	}
	c.events.WithLabelValues(namespace).Add(float64(len(events)))
	for _, e := range events {
		switch body := e.Body.(type) {
		case *history.WorkflowStarted, *history.ForkStarted:
			c.started.WithLabelValues(namespace, workflow).Inc()
		case *history.ActivityCompleted:
			attempted(body.ActivityRef, "completed")
		case *history.ActivityRetryScheduled:
			attempted(body.ActivityRef, "retried")
		case *history.ActivityFailed:
			attempted(body.ActivityRef, "failed")
		case *history.ActivityTimedOut:
			attempted(body.ActivityRef, "timed_out")
		case *history.ActivityCancelled:
			attempted(body.ActivityRef, "cancelled")
		default:
			if _, closes := run.OutcomeIn(body); closes {
				c.closed.WithLabelValues(namespace, workflow, string(run.Status)).Inc()
				c.runs.WithLabelValues(namespace, workflow).Observe(run.ClosedAt.Sub(run.StartedAt).Seconds())
			}
		}
	}
}
