package flow_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow"
)

// loggedSeven checks the contract's log line for the string "seven", where an int was wanted.
func (w *world) loggedSeven(name string, event int) {
	w.Helper()
	runID := w.describe().RunID
	w.contains(w.logs.String(), fmt.Sprintf(
		`level=WARN msg="Workflow payload decode failed." workflow=script workflow_id=test run_id=%s event_id=%[1]s-e%d %s `+
			`codec=avro exception_type=WorkflowValueError payload_head="wwHioz3/VYAiNwwCCgpzZXZlbgA="`, runID, event, name))
	w.equal(strings.Count(w.logs.String(), "decode failed"), 1)
}

func TestSignalOfTheWrongShapeFailsVisibly(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.start()
		w.must(errOf(flow.Signal[string]{Name: "put"}.Send(w.ctx, w.client, id, "seven")))
		w.put(8)
		w.serve(handler(func(ctx *flow.Context) (int, error) { return put.Receive(ctx) }))
		_, err := outcome[int](w)
		_ = w.valueError(err, durable.InvalidStepValue, "put")
		w.loggedSeven("signal_name=put", 2)
		w.equal(w.describe().UnhandledSignals, []string{"put"})
	})
}

func TestUpdateOfTheWrongShapeIsRejectedVisibly(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(adjustable(0))
		w.start()
		_, err := flow.Update[string, int]{Name: "adjust"}.Call(w.ctx, w.client, id, "", "seven")
		_ = w.valueError(err, durable.InvalidStepValue, "adjust")
		w.equal([]any{as[*flow.UpdateError](w, err).Rejected, w.adjusted("", 8)}, []any{true, 8})
		w.loggedSeven("update_name=adjust", 3)
	})
}

func TestMessageOfTheWrongShapeFailsVisibly(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.start()
		w.append(number{Value: 6})
		w.must(errOf(flow.Stream[string]{Name: "numbers"}.Append(w.ctx, w.client, id, flow.Message[string]{Value: "seven"})))
		w.append(number{Value: 8})
		w.proceed()
		w.serve(handler(func(ctx *flow.Context) ([]string, error) {
			_, err := proceed.Receive(ctx)
			batch := func() string { return valuesOf(numbers.ReceiveBatch(ctx, 0)) }
			return []string{valuesOf(numbers.Peek(ctx, 0)), batch(), batch(), batch()}, err
		}))
		w.equal(result[[]string](w), []string{"[6] true", "[6] false", "[] true", "[8] false"})
		w.loggedSeven("stream_name=numbers", 3)
	})
}
