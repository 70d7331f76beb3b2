// Package telemetry gives Perdure's traces to OpenTelemetry, and its metrics to Prometheus.
// It registers nothing globally.
//
//	registry.MustRegister(telemetry.Metrics(engine))
//	client := engine.Client().With(telemetry.Tracing(tracerProvider))
//
// A worker made from that client traces its steps and activities too.
package telemetry

import (
	"context"
	"crypto/sha256"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/perdure-dev/perdure/flow"
)

// The keys of a run's context that carry its trace. A server fills them from the headers of the same names.
var (
	traceParent = flow.Key[string]{Name: "traceparent"}
	traceState  = flow.Key[string]{Name: "tracestate"}
)

// Tracing returns an interceptor for [flow.Client.With], which that client's workers inherit.
//
// Each call has a span. Under that of the start come one for each attempt of a step or activity, and one
// for the run when its code ends; and the same for its children, on any worker. A replay adds none.
func Tracing(provider trace.TracerProvider) flow.Interceptor {
	t := tracer{provider.Tracer("github.com/perdure-dev/perdure/telemetry")}
	return flow.Interceptor{Call: t.call, Attempt: t.attempt, Ended: t.ended}
}

type tracer struct{ trace.Tracer }

func (t tracer) call(ctx context.Context, call *flow.ClientCall, next func(context.Context) error) error {
	ctx, span := t.Start(ctx, strings.TrimSpace(call.Verb+" "+call.Name), trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("perdure.workflow_id", call.WorkflowID)))
	defer span.End()
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	for _, key := range []flow.Key[string]{traceParent, traceState} {
		if value := carrier[key.Name]; value != "" {
			call.Context = append(call.Context, key.With(value))
		}
	}
	return note(span, next(ctx))
}

func (t tracer) attempt(ctx context.Context, a flow.Attempt, next func(context.Context) error) error {
	ctx, span := t.Start(within(ctx, a.RootRunID), a.Name, about(a.WorkflowID, a.RunID), trace.WithAttributes(attribute.Int("perdure.attempt", a.Number)))
	defer span.End()
	return note(span, next(ctx))
}

func (t tracer) ended(ctx context.Context, run flow.Ending) {
	_, span := t.Start(within(ctx, run.RootRunID), "run "+run.Workflow, trace.WithTimestamp(run.StartedAt),
		about(run.WorkflowID, run.RunID), trace.WithAttributes(attribute.String("perdure.status", string(run.Status))))
	defer span.End()
	_ = note(span, run.Err)
}

func about(workflowID, runID string) trace.SpanStartEventOption {
	return trace.WithAttributes(attribute.String("perdure.workflow_id", workflowID), attribute.String("perdure.run_id", runID))
}

func note(span trace.Span, err error) error {
	if err != nil {
		span.RecordError(err)
		span.SetStatus(codes.Error, err.Error())
	}
	return err
}

// within returns ctx with the run's trace. One that was started outside any, as by a schedule,
// gets a trace that every worker derives alike.
func within(ctx context.Context, rootRunID string) context.Context {
	parent, _ := traceParent.From(ctx) // it may have neither
	state, _ := traceState.From(ctx)
	span := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{traceParent.Name: parent, traceState.Name: state}))
	if !span.IsValid() {
		sum := sha256.Sum256([]byte(rootRunID))
		span = trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID(sum[:16]), SpanID: trace.SpanID(sum[16:24]), TraceFlags: trace.FlagsSampled})
	}
	return trace.ContextWithRemoteSpanContext(ctx, span)
}
