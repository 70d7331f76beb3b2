package flow_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var tokens = flow.Output[string]{Name: "tokens"}

// reading notes what a reader of the test's run gets, as it comes.
func (w *world) reading(from int64) *journal[string] {
	read := new(journal[string])
	ctx, cancel := context.WithCancel(w.ctx)
	w.Cleanup(cancel)
	go func() {
		for item, err := range tokens.Read(ctx, w.client, flow.RunRef{WorkflowID: id}, from) {
			if err != nil {
				read.add(err.Error())
				return
			}
			read.add(fmt.Sprint(item.Offset, item.Value))
		}
		read.add("end")
	}()
	w.settle()
	return read
}

func TestOutputIsReadAsItIsAppendedAndStaysOutOfHistory(t *testing.T) {
	inEachMode(t, func(w *world) {
		speak := flow.Activity[string, flow.None]{Name: "speak"}
		w.serve(func(worker *flow.Worker) {
			speak.Handle(worker, func(ctx context.Context, _ string) (flow.None, error) {
				return flow.None{}, tokens.Append(ctx, "secret-activity")
			})
			handler(func(ctx *flow.Context) (flow.None, error) {
				_, _ = proceed.Receive(ctx)
				err := tokens.AppendFrom(ctx, "secret-a", "secret-b")
				_, _ = proceed.Receive(ctx)
				return flow.None{}, errors.Join(err, errOf(speak.Call(ctx, "")), errOf(flow.Step(ctx, "say", func(ctx context.Context) (int, error) {
					return 0, tokens.Append(ctx, "secret-step")
				})))
			})(worker)
		})
		w.start()
		early := w.reading(0)
		w.equal(len(early.all()), 0)
		w.proceed()
		w.pass(time.Second)
		w.equal(early.all(), []string{"0secret-a", "1secret-b"})
		w.proceed()
		result[flow.None](w)
		w.pass(time.Second)
		all := []string{"0secret-a", "1secret-b", "2secret-activity", "3secret-step", "end"}
		w.equal(early.all(), all)
		late := w.reading(2)
		w.pass(time.Second)
		w.equal(late.all(), all[2:])
		for _, e := range w.history() {
			w.equal(strings.Contains(string(e.Payload), "secret"), false)
		}
	})
}

func TestOutputEndsWithTheErrorOfItsRunOrItsOwn(t *testing.T) {
	for name, test := range map[string]struct {
		end  func(*flow.Context) error
		want string
	}{
		"failed run": {func(*flow.Context) error { return errors.New("no") }, `output "tokens" ended: its run closed as failed`},
		"closed":     {func(ctx *flow.Context) error { return errors.Join(tokens.Close(ctx, nil), errOf(proceed.Receive(ctx))) }, "end"},
		"errored":    {func(ctx *flow.Context) error { return tokens.Close(ctx, errors.New("cut short")) }, `output "tokens" ended: cut short`},
	} {
		t.Run(name, func(t *testing.T) {
			inOneWorld(t, func(w *world) {
				w.serve(handler(func(ctx *flow.Context) (int, error) {
					return 0, errors.Join(tokens.AppendFrom(ctx, "a"), test.end(ctx))
				}))
				w.start()
				w.equal(w.reading(0).all(), []string{"0a", test.want})
			})
		})
	}
}

func TestAppendToAnEndedOutputFailsTheSameOnReplay(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.equal(run(w, func(ctx *flow.Context) (bool, error) {
			err := tokens.Close(ctx, nil)
			late := tokens.AppendFrom(ctx, "late")
			return errors.Is(late, flow.ErrOutputEnded), errors.Join(err, flow.Sleep(ctx, time.Second))
		}), true)
		w.contains(tokens.Append(w.ctx, "a").Error(), "a step or an activity")
	})
}

func TestOutputTakesLargeItemsAndManyOfThem(t *testing.T) {
	inEachMode(t, func(w *world) {
		want := append(slices.Repeat([]string{strings.Repeat("a", 1<<20)}, 9), strings.Repeat("b", 3<<20))
		w.equal(run(w, func(ctx *flow.Context) (bool, error) {
			return errors.Is(tokens.AppendFrom(ctx, make([]string, 501)...), flow.ErrInvalid), tokens.AppendFrom(ctx, want...)
		}), true)
		var got []string
		for item, err := range tokens.Read(w.ctx, w.client, flow.RunRef{WorkflowID: id}, 0) {
			w.must(err)
			got = append(got, item.Value)
		}
		w.equal(slices.Equal(got, want), true)
	})
}
