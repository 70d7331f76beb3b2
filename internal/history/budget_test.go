package history

import (
	"slices"
	"testing"
)

func budgetOf(bodies ...Body) (b Budget) {
	for _, e := range number(bodies...) {
		b.Add(e)
	}
	return b
}

func TestFanOutIsTheMostThatWasOpenAtOnce(t *testing.T) {
	detached, joined := ChildRef{Relation: Detached}, ChildRef{Relation: Joined}
	for name, test := range map[string]struct {
		events       []Body
		fanOut, open int64
	}{
		"one after another": {[]Body{&ActivityScheduled{}, &ActivityCompleted{}, &ActivityScheduled{}, &ActivityFailed{},
			&ActivityScheduled{}, &ActivityTimedOut{}, &ActivityScheduled{}, &ActivityCancelled{}}, 1, 0},
		"a retry stays open":         {[]Body{&ActivityScheduled{}, &ActivityRetryScheduled{}, &ActivityScheduled{}}, 2, 2},
		"a started child stays open": {[]Body{&ChildWorkflowScheduled{}, &ChildRunStarted{}, &ActivityScheduled{}, &ChildRunCompleted{}}, 2, 1},
		"a child fails":              {[]Body{&ChildWorkflowScheduled{}, &ChildRunFailed{}}, 1, 0},
		"other relations": {[]Body{&ChildWorkflowScheduled{ChildRef: detached}, &ChildRunStarted{ChildRef: detached},
			&ChildWorkflowScheduled{ChildRef: joined}, &ChildRunCompleted{ChildRef: joined}}, 0, 0},
		"a group counts whole": {[]Body{&ActivityScheduled{ActivityRef: ActivityRef{Groups: Groups{{Size: 9}}}}}, 9, 1},
	} {
		if b := budgetOf(test.events...); b.FanOut != test.fanOut || b.Open != test.open || b.Events != int64(len(test.events)) {
			t.Errorf("%s: got %+v", name, b)
		}
	}
}

func TestBudgetLeavesOutWhatWasCarried(t *testing.T) {
	input := make(Payload, 10)
	call := UpdateCall{Input: input}
	for _, m := range []Message{&SignalReceived{Input: input}, &MessageReceived{Input: input}, &UpdateRequested{call}, &UpdateAccepted{UpdateCall: call}} {
		got := budgetOf(&WorkflowStarted{EventBudget: 50}, m.Carry(), m)
		if want := (Budget{Events: 2, Bytes: 2*MinSize + 10, EventLimit: 50}); got != want {
			t.Errorf("%v: got %+v, want %+v", m.Type(), got, want)
		}
	}
}

func TestPressure(t *testing.T) {
	for _, test := range []struct {
		budget Budget
		want   Pressure
		causes []string
	}{
		{Budget{Events: 7999, Bytes: 4<<20 - 1, FanOut: 159}, Comfortable, nil},
		{Budget{Events: 8000, Bytes: 4 << 20, FanOut: 160}, Approaching, []string{"event_count", "size_bytes", "fan_out"}},
		{Budget{Events: 10_000, Bytes: 5<<20 - 1, FanOut: 199}, Exceeded, []string{"event_count"}},
		{Budget{Events: 9999, Bytes: 5 << 20, FanOut: 200}, Exceeded, []string{"size_bytes", "fan_out"}},
		{Budget{Events: 8, EventLimit: 10}, Approaching, []string{"event_count"}},
		{Budget{Events: 10, EventLimit: 10}, Exceeded, []string{"event_count"}},
	} {
		if got, causes := test.budget.Pressure(); got != test.want || !slices.Equal(causes, test.causes) {
			t.Errorf("%+v: got %s for %v", test.budget, got, causes)
		}
	}
}
