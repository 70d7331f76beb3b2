package replay

import (
	"fmt"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/flow/internal/coroutine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A QueryHandler is the code for one query name. It leaves the answer's id empty.
type QueryHandler func(input history.Payload) protocol.Answer

// HandleQuery replaces any handler of that name.
func (x *Execution) HandleQuery(name string, h QueryHandler) {
	x.enter()
	put(&x.queries, name, h)
}

// Query asks the code as it stands.
func (x *Execution) Query(name string, input history.Payload) protocol.Answer {
	var answer protocol.Answer
	h := x.queries[name]
	if input = x.Value(input); h != nil && x.fault == nil {
		answer = h(input)
	}
	switch {
	case x.fault != nil:
		return Refusal(protocol.Unanswered, fmt.Sprintf("the run does not replay: %s, at %s", x.fault.Reason, x.fault.Site))
	case h == nil:
		return Refusal(protocol.UnknownName, fmt.Sprintf("workflow %q has no handler for query %q; so far it has %q", x.Name, name, slices.Sorted(maps.Keys(x.queries))))
	default:
		return answer
	}
}

// Refusal is the answer of code whose handler was not called.
func Refusal(code protocol.Code, why string) protocol.Answer {
	return protocol.Answer{Refusal: code, Failure: &history.Failure{Message: protocol.Clip(why)}}
}

// Stalled reports whether a reader has stopped for good at something that history lacks.
func (x *Execution) Stalled() bool { return x.stalled }

// awaitRecord is for a reader, which must not decide anything that could come out otherwise.
func (x *Execution) awaitRecord() (grew bool) {
	if x.stalled = !x.ReadAhead(); x.stalled {
		x.scheduler.Halt()
	}
	return !x.stalled
}

// awaitStep returns to a reader's code once history has the step, or never.
func (x *Execution) awaitStep(number int) {
	for x.ReadAhead != nil && x.recordedThrough < number {
		if !x.awaitRecord() {
			x.scheduler.Wait(new(coroutine.Gate))
		}
	}
}
