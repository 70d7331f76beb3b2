package flow_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// keepsAttribute checks a value that is given at the start, and one that is upserted.
func keepsAttribute[T flow.AttributeType](value, want T) func(*testing.T) {
	return func(t *testing.T) {
		inEachMode(t, func(w *world) {
			given, upserted := flow.Attribute[T]{Name: "given"}, flow.Attribute[T]{Name: "upserted"}
			w.serve(handler(func(ctx *flow.Context) ([]T, error) {
				err := flow.UpsertAttributes(ctx, upserted.With(value))
				a, errA := given.Get(ctx)
				b, errB := upserted.Get(ctx)
				return []T{a, b}, errors.Join(err, errA, errB)
			}))
			w.startWith(flow.Options{Attributes: []flow.AttributeValue{given.With(value)}})
			got := result[[]T](w)
			a, errA := given.Of(w.describe().Summary)
			b, errB := upserted.Of(w.describe().Summary)
			w.must(errors.Join(errA, errB))
			w.equal(append(got, a, b), []T{want, want, want, want})
		})
	}
}

func TestAttributesOfEachType(t *testing.T) {
	long, at := flow.Text(strings.Repeat("é", 1024)), time.Date(2031, 2, 3, 4, 5, 6, 7008, time.FixedZone("", 3600))
	for name, test := range map[string]func(*testing.T){
		"keyword":  keepsAttribute("gold", "gold"),
		"text":     keepsAttribute(long, long),
		"list":     keepsAttribute([]string{"b", "a"}, []string{"b", "a"}),
		"nil list": keepsAttribute([]string(nil), []string{}),
		"int":      keepsAttribute(-1, -1),
		"int64":    keepsAttribute[int64](1<<53+1, 1<<53+1),
		"float":    keepsAttribute(2.0, 2.0),
		"bool":     keepsAttribute(false, false),
		"time":     keepsAttribute(at, at.Truncate(time.Microsecond)),
		"no time":  keepsAttribute(time.Time{}, time.Time{}),
	} {
		t.Run(name, test)
	}
}

func TestMemoIsMergedAndChildrenHaveTheirOwnTags(t *testing.T) {
	inEachMode(t, func(w *world) {
		kept, dropped, big := flow.Memo[[]string]{Name: "kept"}, flow.Memo[int]{Name: "dropped"}, flow.Memo[int64]{Name: "big"}
		rank := flow.Attribute[int]{Name: "rank"}
		w.serve(handleCountdown)
		w.serve(handler(func(ctx *flow.Context) (bool, error) {
			err := errors.Join(flow.UpsertMemo(ctx, dropped.Without(), big.With(1<<53+1)), flow.UpsertAttributes(ctx, rank.Without()),
				errOf(countdown.With(flow.Options{ChildID: "child", BusinessKey: "part", Memo: []flow.MemoEntry{dropped.With(2)}}).Call(ctx, 1)))
			return errors.Is(errOf(dropped.Get(ctx)), flow.ErrUnset), err
		}))
		w.startWith(flow.Options{
			Memo: []flow.MemoEntry{kept.With([]string{"a"}), dropped.With(1)}, Attributes: []flow.AttributeValue{rank.With(1)},
			BusinessKey: "whole", Labels: map[string]string{"team": "core"},
		})
		w.equal(result[bool](w), true)
		d, child := w.describe(), w.describeID("child")
		w.equal([]string{fmt.Sprint(kept.Of(d)), fmt.Sprint(big.Of(d)), fmt.Sprint(dropped.Of(child))}, []string{"[a] <nil>", "9007199254740993 <nil>", "2 <nil>"})
		for _, err := range []error{errOf(dropped.Of(d)), errOf(rank.Of(d.Summary)), errOf(kept.Of(child))} {
			w.is(err, flow.ErrUnset)
		}
		w.equal([]any{d.BusinessKey, d.Labels, child.BusinessKey, len(child.Labels)}, []any{"whole", map[string]string{"team": "core"}, "part", 0})
	})
}

func TestTagsThatAreRefusedChangeNothing(t *testing.T) {
	var tooMany []flow.AttributeValue
	for n := range 101 {
		tooMany = append(tooMany, flow.Attribute[int]{Name: fmt.Sprint("a", n)}.With(n))
	}
	half := strings.Repeat("x", 128<<10)
	refused := []flow.Options{
		{Memo: []flow.MemoEntry{flow.Memo[string]{Name: "a"}.With(half), flow.Memo[string]{Name: "b"}.With(half)}},
		{Memo: []flow.MemoEntry{flow.Memo[int]{}.With(1)}},
		{Memo: []flow.MemoEntry{flow.Memo[any]{Name: "a"}.With(func() {})}},
		{Attributes: tooMany},
		{Attributes: []flow.AttributeValue{flow.Attribute[int]{Name: "1st"}.With(1)}},
		{Attributes: []flow.AttributeValue{flow.Attribute[string]{Name: "a"}.With(half[:256])}},
		{Attributes: []flow.AttributeValue{flow.Attribute[flow.Text]{Name: "a"}.With(flow.Text(half[:2049]))}},
		{Attributes: []flow.AttributeValue{flow.Attribute[float64]{Name: "a"}.With(math.NaN())}},
		{Labels: map[string]string{"a": half[:256]}},
		{BusinessKey: half},
	}
	inEachMode(t, func(w *world) {
		for _, options := range refused {
			w.startError(errOf(script[int]().With(options).Start(w.ctx, w.client, id, flow.None{})), flow.InvalidStart)
		}
		errs := run(w, func(ctx *flow.Context) (errs []error, _ error) {
			for _, options := range refused {
				if err := errors.Join(flow.UpsertMemo(ctx, options.Memo...), flow.UpsertAttributes(ctx, options.Attributes...)); err != nil {
					errs = append(errs, errors.Join(err, errOf(flow.Memo[string]{Name: "a"}.Get(ctx))))
				}
			}
			return errs, nil
		})
		w.equal(len(errs), 8)
		w.is(errs[0], flow.ErrUnset)
		w.is(errs[0], flow.ErrOverLimit)
		w.is(errs[3], flow.ErrOverLimit)
		w.equal(w.eventTypes(), strings.Fields("WorkflowStarted WorkflowCompleted"))
	})
}
