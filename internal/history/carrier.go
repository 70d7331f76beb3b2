package history

import "slices"

// A Carrier is an event, command or request with values that may be stored outside history.
// Memos, contexts, labels and progress never are.
type Carrier interface {
	Values() Values
}

// Values points to them. Any may be nil. It is an array so that asking costs no allocation.
type Values [3]*Payload

// All leaves out those that are nil.
func (v Values) All() []*Payload {
	return slices.DeleteFunc(v[:], func(value *Payload) bool { return value == nil })
}

// DetailsOf returns nil for no failure.
func DetailsOf(f *Failure) *Payload {
	if f == nil {
		return nil
	}
	return &f.Details
}

// AppendReferences adds the id of each of the event's values that is stored outside history.
func (e Event) AppendReferences(ids []string) []string {
	if carrier, ok := e.Body.(Carrier); ok {
		for _, value := range carrier.Values().All() {
			if r, stored := value.Reference(); stored {
				ids = append(ids, r.ID)
			}
		}
	}
	return ids
}

func (e *WorkflowStarted) Values() Values        { return Values{&e.Input} }
func (e *WorkflowCompleted) Values() Values      { return Values{&e.Result} }
func (e *WorkflowFailed) Values() Values         { return Values{&e.Failure.Details} }
func (e *ActivityScheduled) Values() Values      { return Values{&e.Input} }
func (e *ActivityCompleted) Values() Values      { return Values{&e.Result} }
func (e *ActivityFailed) Values() Values         { return Values{&e.Failure.Details} }
func (e *ActivityRetryScheduled) Values() Values { return Values{&e.Failure.Details} }
func (e *SideEffectRecorded) Values() Values     { return Values{&e.Result, DetailsOf(e.Failure)} }
func (e *ChildWorkflowScheduled) Values() Values { return Values{&e.Input} }
func (e *ChildRunCompleted) Values() Values      { return Values{&e.Result} }
func (e *ChildFailure) Values() Values           { return Values{&e.Failure.Details} }
func (e *SignalApplied) Values() Values          { return Values{&e.Value} }
func (e *UpdateCall) Values() Values             { return Values{&e.Input} }
func (e *UpdateRejected) Values() Values         { return Values{&e.Failure.Details} }
func (e *UpdateApplied) Values() Values          { return Values{&e.Input} }
func (e *UpdateCompleted) Values() Values        { return Values{&e.Result, DetailsOf(e.Failure)} }
func (e *MessageReceived) Values() Values        { return Values{&e.Input} }
func (e *MessageSent) Values() Values            { return Values{&e.Input} }
func (e *ServiceCallStarted) Values() Values     { return Values{&e.Input} }
func (e *ServiceCallCompleted) Values() Values   { return Values{&e.Result} }
func (e *CallFailure) Values() Values            { return Values{&e.Failure.Details} }

func (e *SignalReceived) Values() Values {
	if e.Restart == nil {
		return Values{&e.Input}
	}
	return Values{&e.Input, &e.Restart.Input}
}
