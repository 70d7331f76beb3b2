package history

import (
	"reflect"
	"slices"
	"testing"
)

// A type or field that no sample sets would be missing from the golden files.
func TestSamplesSetEveryFieldOfEveryType(t *testing.T) {
	for number, info := range types {
		if info.new == nil {
			continue
		}
		if got := info.new().Type(); got != Type(number) {
			t.Errorf("type %d makes a body of type %d", number, got)
		}
		if !slices.ContainsFunc(samples(), func(e Event) bool {
			return e.Body.Type() == Type(number) && filled(reflect.ValueOf(e.Body))
		}) {
			t.Errorf("no sample of %s sets every field", info.name)
		}
	}
}

func filled(v reflect.Value) bool {
	if v.IsZero() {
		return false
	}
	if v = reflect.Indirect(v); v.Kind() == reflect.Struct {
		for _, field := range v.Fields() {
			if !filled(field) {
				return false
			}
		}
	}
	return true
}

func TestTypeString(t *testing.T) {
	for typ, want := range map[Type]string{TypeTimerFired: "TimerFired", 0: "Type(0)", 255: "Type(255)"} {
		if got := typ.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSizeCountsWhatUsersSend(t *testing.T) {
	big := make(Payload, 1<<20)
	for _, e := range number(
		&WorkflowStarted{Input: big}, &WorkflowCompleted{Result: big}, &WorkflowFailed{Failure: Failure{Details: big}},
		&ActivityScheduled{Input: big}, &ActivityCompleted{Result: big}, &SignalReceived{Input: big},
		&ActivityFailed{Failure: Failure{Message: string(big)}}, &ActivityRetryScheduled{Failure: Failure{Type: string(big)}},
		&WorkflowStarted{Tags: Tags{Memo: big}}, &WorkflowFailed{Failure: Failure{Class: string(big)}}, &WorkflowFailed{Failure: Failure{Stack: string(big)}},
		&WorkflowStarted{Terms: Terms{Context: big}}, &ActivityRetryScheduled{Progress: big}, &ActivityHeartbeatRecorded{Progress: big},
		&SideEffectRecorded{Result: big}, &ChildWorkflowScheduled{Input: big}, &ChildRunCompleted{Result: big},
		&ChildRunFailed{ChildFailure{Failure: Failure{Details: big}}},
		&SignalReceived{Restart: &Restart{Input: big}}, &SignalApplied{Value: big}, &MessageReceived{Input: big}, &MessageSent{Input: big},
		&UpdateRequested{UpdateCall{Input: big}}, &UpdateAccepted{UpdateCall: UpdateCall{Input: big}}, &UpdateApplied{Input: big},
		&UpdateRejected{Failure: Failure{Details: big}}, &UpdateCompleted{Result: big}, &UpdateCompleted{Failure: &Failure{Details: big}},
		&MemoUpserted{Merged: big}, &SearchAttributesUpserted{Merged: Attributes{{Value: big}}}, &ChildWorkflowScheduled{Tags: Tags{Labels: big}},
	) {
		if e.Size() <= len(big) {
			t.Errorf("%v holds %d bytes, but its size is %d", e.Body.Type(), len(big), e.Size())
		}
	}
}

func TestSenderIsWhoeverAsked(t *testing.T) {
	for _, e := range samples() {
		want := ""
		if by := reflect.ValueOf(e.Body).Elem().FieldByName("By"); by.Kind() == reflect.String {
			want = by.String()
		}
		if got := e.Sender(); got != want {
			t.Errorf("the sender of %v is %q, want %q", e.Body.Type(), got, want)
		}
	}
}
