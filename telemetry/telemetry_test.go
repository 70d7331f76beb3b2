package telemetry_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/sqlite"
	"github.com/perdure-dev/perdure/telemetry"
)

var (
	order  = flow.Workflow[flow.None, int]{Name: "order"}
	ship   = flow.Workflow[flow.None, int]{Name: "ship"}
	charge = flow.Activity[flow.None, int]{Name: "charge", Retry: flow.Retry{Attempts: 2}}
)

type app struct {
	*testing.T
	engine *perdure.Engine
	client *flow.Client
	spans  *tracetest.SpanRecorder
}

// inApp has a worker that replays a run after every event.
func inApp(t *testing.T, test func(app)) {
	synctest.Test(t, func(t *testing.T) {
		a, log := app{T: t, spans: tracetest.NewSpanRecorder()}, slog.New(slog.DiscardHandler)
		var err error
		a.engine, err = perdure.Open(t.Context(), perdure.Config{DB: sqlite.DB{Path: filepath.Join(t.TempDir(), "perdure.db"), Poll: -1}, Logger: log})
		a.must(err)
		defer a.engine.Close()
		a.client = a.engine.Client().With(telemetry.Tracing(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(a.spans))))

		worker := flow.NewWorker(a.client, flow.WorkerConfig{CacheSize: -1, Logger: log})
		order.Handle(worker, func(ctx *flow.Context, none flow.None) (int, error) {
			if _, err := flow.Step(ctx, "reserve", func(context.Context) (int, error) { return 1, nil }); err != nil {
				return 0, err
			}
			return ship.Call(ctx, none)
		})
		ship.Handle(worker, charge.Call)
		charge.Handle(worker, func(ctx context.Context, _ flow.None) (int, error) {
			if flow.AttemptOf(ctx).Number == 1 {
				return 0, errors.New("declined")
			}
			if !trace.SpanFromContext(ctx).IsRecording() {
				t.Error("an activity has no span to add to")
			}
			return 1, nil
		})
		go func() { _ = worker.Run(t.Context()) }() // until the engine closes
		test(a)
	})
}

func (a app) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a app) equal(got, want any) {
	a.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		a.Errorf("(-want +got):\n%s", diff)
	}
}

func (a app) start(workflow flow.Workflow[flow.None, int], id string) {
	a.Helper()
	_, err := workflow.Start(a.Context(), a.client, id, flow.None{})
	a.must(err)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// traces names the spans of each, sorted, with the parent if that was recorded.
func (a app) traces() (traces []string) {
	names, byTrace := map[trace.SpanID]string{}, map[trace.TraceID][]string{}
	for _, span := range a.spans.Ended() {
		names[span.SpanContext().SpanID()] = span.Name() + " > "
	}
	for _, span := range a.spans.Ended() {
		id, name := span.SpanContext().TraceID(), names[span.Parent().SpanID()]+span.Name()
		if span.Status().Code == codes.Error {
			name += ": " + span.Status().Description
		}
		byTrace[id] = append(byTrace[id], name)
	}
	for _, spans := range byTrace {
		slices.Sort(spans)
		traces = append(traces, strings.Join(spans, ", "))
	}
	return traces
}

func TestOneTraceFollowsARunThroughItsReplays(t *testing.T) {
	inApp(t, func(a app) {
		a.start(order, "a")
		pass(time.Minute)
		a.equal(a.traces(), []string{"start order, start order > charge, start order > charge: declined, " +
			"start order > reserve, start order > run order, start order > run ship"})
	})
}

func TestEachScheduledRunHasATraceOfItsOwn(t *testing.T) {
	inApp(t, func(a app) {
		a.must(order.Schedule(a.Context(), a.client, flow.Schedule{ID: "s", Cron: "@hourly"}, flow.None{}))
		pass(2*time.Hour + time.Minute)
		a.equal(a.traces(), slices.Repeat([]string{"charge, charge: declined, reserve, run order, run ship"}, 2))
	})
}

// scrape returns the series whose names have the prefix. Each key has the labels' values, in the order of their names.
func (a app) scrape(from prometheus.Gatherer, prefix string) map[string]float64 {
	a.Helper()
	families, err := from.Gather()
	a.must(err)
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			key, found := strings.CutPrefix(family.GetName(), prefix)
			for _, label := range m.GetLabel() {
				key += " " + label.GetValue()
			}
			if found {
				values[key] = m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
		}
	}
	return values
}

func (a app) measure() prometheus.Gatherer {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(telemetry.Metrics(a.engine))
	return registry
}

func TestMetricsCountWhatWasCommitted(t *testing.T) {
	inApp(t, func(a app) {
		registry := a.measure()
		a.start(order, "a")
		a.start(order, "a")
		a.start(flow.Workflow[flow.None, int]{Name: "order", Queue: "idle"}, "b")
		pass(time.Minute)
		got := a.scrape(registry, "perdure_")
		for series, want := range map[string]float64{
			"runs_started_total default order":              2,
			"runs_started_total default ship":               1,
			"runs_closed_total default completed order":     1,
			"run_duration_seconds default ship":             1,
			"attempts_total reserve default completed":      1,
			"attempts_total charge default retried":         1,
			"attempts_total charge default completed":       1,
			"open_runs default working":                     1,
			"tasks_waiting workflow default idle":           1,
			"oldest_task_age_seconds workflow default idle": 60,
			"workers default default":                       1,
			"database_up":                                   1,
		} {
			a.equal(fmt.Sprint(series, " ", got[series]), fmt.Sprint(series, " ", want))
		}
		a.equal(a.scrape(prometheus.DefaultGatherer, "perdure"), map[string]float64{})

		a.must(a.engine.Close())
		got = a.scrape(registry, "perdure_")
		a.equal([]float64{got["database_up"], got["runs_started_total default order"]}, []float64{0, 2})
	})
}

func TestUsersCannotAddLabelsWithoutBound(t *testing.T) {
	inApp(t, func(a app) {
		registry := a.measure()
		for i := range 210 {
			name := fmt.Sprint("name", i)
			a.start(flow.Workflow[flow.None, int]{Name: name, Queue: name}, name)
		}
		started := a.scrape(registry, "perdure_runs_started_total")
		a.equal([]float64{float64(len(started)), started[" default _other"]}, []float64{201, 10})
		a.equal(a.scrape(registry, "perdure_tasks_waiting")[" workflow default _other"], 10.0)
	})
}
