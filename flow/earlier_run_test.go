package flow_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/perdure-dev/perdure/flow"
)

func TestARunThatAnotherFollowedCanStillBeRead(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (flow.None, error) { return proceed.Receive(flow.Shield(ctx)) }))
		first := flow.RunRef{WorkflowID: id, RunID: w.startWith(flow.Options{})}
		w.must(errOf(w.client.Cancel(w.ctx, id, flow.CancelOptions{By: "ada"})))
		w.must(errOf(w.client.Terminate(w.ctx, id, flow.Note{By: "bob", Reason: "enough"})))
		w.startWith(flow.Options{AgainIfClosed: true})

		d, err := w.client.DescribeRun(w.ctx, first)
		w.equal([]any{d.Status, d.Number, err, w.describe().Number}, []any{flow.StatusTerminated, 1, nil, 2})
		var events int64
		for _, err := range w.client.RunHistory(w.ctx, first) {
			w.must(err)
			events++
		}
		w.equal([]bool{events == d.Events, events > int64(len(w.history()))}, []bool{true, true})
		recorded := fmt.Sprintf("%+v", bodiesOf(w.recordings(first.RunID)[0]))
		w.contains(recorded, "By:ada", "By:bob")
		w.is(errOf(w.client.DescribeRun(w.ctx, flow.RunRef{WorkflowID: id, RunID: "no id"})), flow.ErrInvalid)
	})
}

func bodiesOf(r recording) (bodies []any) {
	for _, e := range r.events {
		bodies = append(bodies, reflect.ValueOf(e.Body).Elem().Interface())
	}
	return bodies
}
