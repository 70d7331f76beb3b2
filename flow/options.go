package flow

import (
	"cmp"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Options adjust how a workflow is started, by a client or by another workflow. The
// zero value sets no limit and no delay.
type Options struct {
	// Delay holds back the run's code. It takes signals meanwhile.
	Delay time.Duration
	// RunTimeout closes a run that is still open, without telling its code.
	RunTimeout time.Duration
	// ExecutionTimeout does the same for all the runs that retry or continue it, together.
	ExecutionTimeout time.Duration
	// Retry starts a new run, under the same id, after one fails or times out.
	Retry Retry
	// AgainIfClosed starts a new run under an id whose last run has closed. Such a
	// start is no longer safe to repeat.
	AgainIfClosed bool
	// Context adds to the values that the run inherits. It is not compared when a
	// start is repeated.
	Context []KeyValue

	// BusinessKey is the application's own name for what the run is about.
	BusinessKey string
	// Labels are up to 100 names, each with up to 255 bytes of text. They never change.
	Labels map[string]string
	// Memo and Attributes are those that the run starts with.
	Memo       []MemoEntry
	Attributes []AttributeValue

	// Dispatch gives its tasks a priority, and a key to share the queue by.
	Dispatch Dispatch

	// ChildID is a child's workflow id. If empty, it is made from the parent's run id.
	ChildID string
	// OnParentClose says what becomes of a child that outlives its parent.
	OnParentClose ParentClosePolicy
}

// ParentClosePolicy is one of the three below. The zero value is [ParentCloseAbandon].
type ParentClosePolicy string

// The policies.
const (
	// ParentCloseAbandon lets the child run on.
	ParentCloseAbandon ParentClosePolicy = "abandon"
	// ParentCloseCancel cancels it, so that Go code can clean up.
	ParentCloseCancel ParentClosePolicy = "request_cancel"
	// ParentCloseTerminate closes it at once.
	ParentCloseTerminate ParentClosePolicy = "terminate"
)

// With returns the same workflow, to be started with these options.
func (wf Workflow[In, Out]) With(options Options) Workflow[In, Out] {
	wf.options = &options
	return wf
}

// prepare encodes what a start needs. It leaves the queue as it was declared.
func (wf Workflow[In, Out]) prepare(id string, input In, inherited history.Payload) (protocol.StartRequest, error) {
	o := wf.settings()
	arguments, err := encodeArguments(input, "")
	values, badContext := encodeEntries("context key", inherited, o.Context)
	tags, badTag := o.tags()
	if err := cmp.Or(err, badContext, badTag); err != nil {
		return protocol.StartRequest{}, &StartError{Code: InvalidStart, WorkflowID: id, Err: err}
	}
	return protocol.StartRequest{WorkflowID: id, Workflow: wf.Name, Queue: wf.Queue, Input: arguments, Tags: tags, Terms: history.Terms{
		RunTimeout: o.RunTimeout, ExecutionTimeout: o.ExecutionTimeout, Delay: o.Delay,
		Retry: o.Retry.policy(), Context: values, AgainIfClosed: o.AgainIfClosed, Placement: o.Dispatch.placement(),
	}}, nil
}

func (wf Workflow[In, Out]) settings() Options {
	if wf.options == nil {
		return Options{}
	}
	return *wf.options
}
