package simtest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// stories is what clients do. A feature joins the simulation with a row here, and
// its code in one of the staff's handle methods.
var stories = []struct {
	name string
	tell func(*teller)
}{
	{"chain", (*teller).chain},
	{"standalone", (*teller).standalone},
	{"retried", (*teller).retried},
	{"family", (*teller).family},
	{"saga", (*teller).saga},
	{"stopped", (*teller).stopped},
	{"messages", (*teller).messages},
	{"counter", (*teller).counter},
	{"output", (*teller).output},
	{"payment", (*teller).payment},
	{"shelf", (*teller).shelf},
	{"books", (*teller).books},
	{"service", (*teller).service},
	{"session", (*teller).session},
	{"schedule", (*teller).schedule},
	{"capped", (*teller).capped},
	{"redriven", (*teller).redriven},
	{"imported", (*teller).imported},
	{"moved", (*teller).moved},
	{"document", (*teller).document},
	{"official", (*teller).official},
}

func (st *staff) handleAll() {
	st.handleSteps()
	st.handleFamilies()
	st.handleMessages()
	st.handleSharing()
	st.handleOperations()
}

// A teller is a client with one story, which it checks as it goes.
type teller struct {
	*sim
	*dice
	ctx context.Context
	id  string
}

func (s *sim) tellStories(plan *dice) {
	ctx, cancel := context.WithTimeout(s.ctx, stormLasts+patience)
	defer cancel()
	var telling sync.WaitGroup
	for _, story := range stories {
		for n := range plan.below(3) {
			t := &teller{s, new(dice).seed(uint64(plan.below(1<<30)), 0), ctx, fmt.Sprint(story.name, "-", n)}
			if *only == "" || slices.Contains(strings.Split(*only, ","), story.name) {
				telling.Go(func() {
					time.Sleep(time.Duration(t.below(int(stormLasts*2/3/time.Second))) * time.Second)
					story.tell(t)
				})
			}
		}
	}
	telling.Wait()
}

func (t *teller) pause() { time.Sleep(t.upTo(4 * time.Second)) }

func isPassing(err error) bool {
	return errors.Is(err, flow.ErrUnavailable) || errors.Is(err, flow.ErrEngineClosed) || errors.Is(err, flow.ErrNoWorker) || errors.Is(err, flow.ErrUnanswered)
}

// tryIn repeats a call, through any node and by either door, until it has an answer.
func tryIn[T any](t *teller, namespace string, call func(*flow.Client) (T, error)) (T, error) {
	for {
		client := t.anyNode().client(namespace)
		if t.sim.oneIn(2) {
			client = t.dial(&link{sim: t.sim}, namespace)
		}
		if value, err := call(client); !isPassing(err) || !sleep(t.ctx, t.sim.upTo(time.Second)+time.Millisecond) {
			return value, err
		}
	}
}

func try[T any](t *teller, call func(*flow.Client) (T, error)) (T, error) {
	return tryIn(t, home, call)
}

// do is try for a call that must succeed, or else be refused for one of these reasons.
func do[T any](t *teller, call func(*flow.Client) (T, error), excuses ...error) T {
	t.Helper()
	value, err := try(t, call)
	t.expect(err, excuses...)
	return value
}

func (t *teller) expect(err error, excuses ...error) {
	t.Helper()
	if err != nil && !slices.ContainsFunc(excuses, func(excuse error) bool { return errors.Is(err, excuse) }) {
		d, _ := t.anyNode().client(home).Describe(t.sim.ctx, t.id)
		t.Errorf("%s, at %v: %.400v\nits run is %s, %s %s, with %+v", t.id, time.Since(t.began), err, d.Status, d.Reason, d.Detail, d.Pending)
	}
}

func (t *teller) equal(got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %.300s, want %.300s", t.id, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func start[In, Out any](t *teller, workflow flow.Workflow[In, Out], input In) (runID string) {
	t.Helper()
	return do(t, func(c *flow.Client) (string, error) {
		run, err := workflow.Start(t.ctx, c, t.id, input)
		if err != nil {
			return "", err
		}
		return run.RunID(), nil
	})
}

func outcome[In, Out any](t *teller, workflow flow.Workflow[In, Out]) (Out, error) {
	return try(t, func(c *flow.Client) (Out, error) { return workflow.Result(t.ctx, c, t.id) })
}

func result[In, Out any](t *teller, workflow flow.Workflow[In, Out]) Out {
	t.Helper()
	out, err := outcome(t, workflow)
	t.expect(err)
	return out
}

func (t *teller) describe() flow.Description {
	t.Helper()
	return do(t, func(c *flow.Client) (flow.Description, error) { return c.Describe(t.ctx, t.id) })
}

// until waits for something that must come about.
func (t *teller) until(what string, holds func() bool) {
	t.Helper()
	for !holds() {
		if !sleep(t.ctx, 2*time.Second) {
			t.expect(errors.New("it never came about that " + what))
			return
		}
	}
}

// count returns how many events of a type the story's last run has.
func (t *teller) count(eventType string) int {
	t.Helper()
	events := do(t, func(c *flow.Client) ([]flow.Event, error) { return collect(c.History(t.ctx, t.id)) })
	return len(slices.DeleteFunc(events, func(e flow.Event) bool { return e.Type != eventType }))
}

func collect[T any](items func(func(T, error) bool)) (all []T, _ error) {
	for item, err := range items {
		if err != nil {
			return all, err
		}
		all = append(all, item)
	}
	return all, nil
}

func upTo(n int) (numbers []int) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}

var proceed = flow.Signal[flow.None]{Name: "proceed"}

func (t *teller) proceed() {
	t.Helper()
	do(t, func(c *flow.Client) (flow.RunRef, error) {
		return proceed.SendOnce(t.ctx, c, t.id, "proceed", flow.None{})
	})
}
