package history

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure/internal/avro"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const epoch Time = 1_767_225_600_000_000 // 2026-01-01

var sampleRun = Run{WorkflowID: "order-42", RunID: NewRunID(FirstKey(epoch), 0x0123456789abcdef)}

// samples returns an event of every type with every field set, among sparser
// forms. Add to the end of [serviceSamples] only: the golden files pin each by position.
func samples() []Event {
	var (
		value   = Payload("\xc3\x01value")
		failure = Failure{Type: "Declined", Message: "card declined", Details: Payload("\xc3\x01details"), NonRetryable: true}
		step    = ActivityRef{Step: 1, Name: "reserve", Local: true}
		queued  = ActivityRef{Step: 2, Name: "charge"}
		timeout = TimerRef{Step: 3, SetAt: epoch, FireAt: epoch.Add(1500 * time.Millisecond), Signal: "approve"}
		retry   = RetryPolicy{Attempts: -1, Delay: time.Second, MaxDelay: time.Minute, Factor: 2, Jitter: 0.25}

		deadlines = Deadlines{Run: epoch.Add(time.Hour), Execution: epoch.Add(24 * time.Hour)}
		repeat    = RepeatedStart{Workflow: "place-order"}
		stop      = StopRequest{Reason: "out of stock", RequestID: "request-2"}
	)
	memo, _ := avro.FromJSON([]byte(`{"tier":"gold","score":1.0}`))
	traced, listed := failure, retry // with the fields that only the official SDKs set
	traced.Class, traced.Code, traced.Stack = "billing.Declined", 402, "charge.py:7"
	listed.Delays, listed.FinalTypes = []time.Duration{time.Second, time.Minute}, []string{"Declined"}

	key, _ := avro.FromJSON([]byte(`"first"`))
	var (
		other    = NewRunID(FirstKey(epoch)+1, 0xfedcba9876543210)
		link     = Link{WorkflowID: "batch-1", RunID: other, Step: 7}
		why      = Cancellation{Reason: stop.Reason, Source: ByParent}
		terms    = Terms{RunTimeout: time.Hour, ExecutionTimeout: 24 * time.Hour, Delay: time.Minute, Retry: &listed, Context: memo, AgainIfClosed: true}
		timeouts = Timeouts{ScheduleToStart: time.Second, StartToClose: time.Minute, ScheduleToClose: time.Hour, Heartbeat: 5 * time.Second}

		race     = Group{ID: "select-calls:1:3", Kind: "mixed", Base: 1, Size: 3, Member: &Member{Key: key, Index: 1, Base: 2, Size: 2, Kind: "group"}}
		groups   = Groups{race, {ID: "parallel-calls:2:2", Kind: "mixed", Base: 2, Size: 2}}
		selected = Selected{Group: race, Identity: "group:2:2"}
		grouped  = ActivityRef{Step: 2, Name: "reserve", Local: true, Groups: groups[:1]}
		raced    = TimerRef{Step: 3, SetAt: epoch, FireAt: timeout.FireAt, Signal: "approve", Groups: groups}

		child    = ChildRef{Step: 2, Workflow: "ship", WorkflowID: "parcel-7"}
		detached = ChildRef{Step: 2, Workflow: "ship", WorkflowID: "parcel-7", Relation: Detached, Groups: groups[:1]}
		childRun = ChildRun{RunID: other, Number: 2}
	)

	earlier := slices.Concat([]Body{
		&WorkflowStarted{Workflow: "place-order", Queue: "orders", Input: value},
		&WorkflowCompleted{Result: value},
		&WorkflowFailed{Failure: failure},
		&ActivityScheduled{ActivityRef: step, Queue: "stock", Input: value, Retry: &retry, Site: "shop.go:10"},
		&ActivityStarted{ActivityRef: step, Attempt: 2},
		&ActivityCompleted{ActivityRef: step, Attempt: 2, Result: value, Schema: &SchemaVerdict{Accepted: true, Reason: "fits"}},
		&ActivityFailed{ActivityRef: step, Attempt: 2, Failure: failure},
		&ActivityRetryScheduled{ActivityRef: step, Attempt: 1, Failure: failure, RetryAt: epoch.Add(3 * time.Second)},
		&TimerScheduled{TimerRef: timeout, Site: "shop.go:20"},
		&TimerFired{timeout},
		&TimerCancelled{timeout},
		&SignalReceived{Name: "approve", Input: value, RequestID: "request-1"},
		&SignalWaitOpened{Step: 3, Name: "approve", Deadline: timeout.FireAt, Site: "shop.go:30"},
		&SignalApplied{Step: 3, Name: "approve", Signal: 12},

		&WorkflowFailed{},
		&ActivityScheduled{ActivityRef: queued},
		&ActivityCompleted{ActivityRef: queued, Attempt: 1, Result: value},
		&ActivityCompleted{ActivityRef: step, Attempt: 1, Result: value, Schema: &SchemaVerdict{}},
		&ActivityFailed{ActivityRef: queued, Failure: Failure{Message: "NUL \x00, broken \xff, \"quoted\""}},
		&TimerScheduled{TimerRef: TimerRef{Step: 4, SetAt: epoch, FireAt: epoch}},
		&SignalWaitOpened{Step: 5, Name: "approve"},

		&WorkflowStarted{Workflow: "place-order", Queue: "orders", Input: value, Tags: Tags{Memo: memo, BusinessKey: "cart-7"}, Deadlines: deadlines},
		&WorkflowFailed{Failure: traced},
		&ActivityScheduled{ActivityRef: step, Queue: "stock", Input: value, Retry: &listed, Site: "shop.go:10"},
		&ActivityFailed{ActivityRef: step, Attempt: 2, Failure: traced},
		&ActivityRetryScheduled{ActivityRef: step, Attempt: 1, Failure: traced, RetryAt: epoch.Add(3 * time.Second)},
		&SignalApplied{Step: 3, Name: "approve", Signal: 12, Unreadable: true},
		&StartAccepted{repeat},
		&StartRejected{repeat},
		&CancelRequested{stop},
		&WorkflowCancelled{Cancellation{Reason: stop.Reason}},
		&TerminateRequested{stop},
		&WorkflowTerminated{Reason: stop.Reason},
		&WorkflowTimedOut{Deadlines: deadlines},

		&CancelRequested{},
		&WorkflowTerminated{},
		&WorkflowTimedOut{Deadlines: Deadlines{Execution: deadlines.Execution}},

		&WorkflowStarted{
			Workflow: "place-order", Queue: "orders", Input: value, Tags: Tags{Memo: memo, BusinessKey: "cart-7"}, Deadlines: deadlines,
			Terms: terms, Parent: &link, Retries: 1, RetryOf: other, BeginAt: epoch.Add(time.Minute), RequestID: "request-3",
		},
		&WorkflowFailed{Failure: traced, Next: other},
		&WorkflowTimedOut{Deadlines: deadlines, Next: other},
		&WorkflowCancelled{why},
		&ActivityScheduled{ActivityRef: grouped, Queue: "stock", Input: value, Retry: &listed, Site: "shop.go:10", Timeouts: timeouts},
		&ActivityStarted{ActivityRef: grouped, Attempt: 2},
		&ActivityCompleted{ActivityRef: grouped, Attempt: 2, Result: value, Schema: &SchemaVerdict{Accepted: true, Reason: "fits"}},
		&ActivityFailed{ActivityRef: grouped, Attempt: 2, Failure: traced},
		&ActivityRetryScheduled{ActivityRef: grouped, Attempt: 1, Failure: traced, RetryAt: epoch.Add(3 * time.Second), Timeout: Heartbeat, Progress: memo},
		&TimerScheduled{TimerRef: raced, Site: "shop.go:20"},
		&TimerFired{raced},
		&TimerCancelled{raced},
		&ActivityHeartbeatRecorded{ActivityRef: grouped, Attempt: 2, Progress: memo},
		&ActivityTimedOut{ActivityRef: grouped, Attempt: 2, Kind: StartToClose},
		&ActivityCancelled{ActivityRef: grouped, Attempt: 2},
		&SideEffectRecorded{Step: 4, Result: value, Name: "uuid", Site: "shop.go:40", Failure: &traced},
		&VersionMarkerRecorded{Step: 5, ChangeID: "gift-wrap", Version: 2, Min: -1, Max: 3, Site: "shop.go:50", Deprecated: true},
		&ChildWorkflowScheduled{ChildRef: detached, Queue: "parcels", Input: value, Terms: terms, OnClose: Terminate, Site: "shop.go:60", Wakes: true},
		&ChildRunStarted{detached, childRun},
		&ChildRunCompleted{detached, childRun, value},
		&ChildRunFailed{ChildFailure{detached, childRun, traced, "timed_out"}},
		&ChildRunCancelled{ChildFailure{detached, childRun, traced, "cancelled"}},
		&ChildRunTerminated{ChildFailure{detached, childRun, traced, "terminated"}},
		&ParentClosePolicyApplied{WorkflowID: "parcel-7", RunID: other, Policy: RequestCancel, Reason: "its parent closed as failed"},
		&FailureHandled{Step: 2, Failure: 9, Category: "child_workflow", Class: "Declined", Message: "card declined", Child: &other},
		&CooperativeCancellationRequested{Cancellation: why, Deadline: epoch.Add(10 * time.Minute)},
		&SelectionResolved{Selected: selected, Failed: true, Event: 9, EventType: TypeActivityFailed},
		&SelectionOperationCancelled{selected},
		&StepCancelRequested{Step: 6, Target: 2},
		&JoinRequested{link},

		&ActivityHeartbeatRecorded{ActivityRef: queued, Attempt: 1},
		&ActivityTimedOut{ActivityRef: queued, Kind: ScheduleToStart},
		&ActivityCancelled{ActivityRef: queued},
		&VersionMarkerRecorded{Step: 5, ChangeID: "gift-wrap"},
		&ChildWorkflowScheduled{ChildRef: child, Queue: "parcels", Input: value, OnClose: Abandon},
		&ChildRunFailed{ChildFailure{ChildRef: child, Failure: Failure{Type: "WorkflowIDTaken"}, Status: "failed"}},
		&ParentClosePolicyApplied{WorkflowID: "parcel-7", Policy: Terminate, Reason: "its parent closed as completed"},
		&FailureHandled{Step: 2, Failure: 9, Category: "timeout"},
		&FailureHandled{Step: 2, Failure: 9, Category: "child_workflow", Child: &RunID{}},
		&SelectionResolved{Selected: selected, Event: 9, EventType: TypeTimerFired},
	}, messageSamples(terms, traced, raced, detached, link, deadlines), []Body{
		&ActivityScheduled{ActivityRef: grouped, Queue: "stock", Input: value, Retry: &listed, Site: "shop.go:10", Timeouts: timeouts, Topic: `store "cart" "7"`},
	}, repairSamples(terms, link, deadlines))
	return number(append(earlier, operationSamples(earlier, link)...)...)
}

func number(bodies ...Body) []Event {
	events := make([]Event, len(bodies))
	for i, body := range bodies {
		events[i] = Event{Seq: int64(i + 1), Time: epoch + Time(i), Body: body}
	}
	return events
}

func store(events ...Event) []byte {
	var batch Batch
	for _, e := range events {
		batch.Append(e)
	}
	return batch.Bytes()
}

// golden compares got with a file in testdata.
func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s is frozen, so use -update only to add to it (-want +got):\n%s", path, diff)
	}
}
