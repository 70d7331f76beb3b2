package history

import (
	"time"

	"github.com/perdure-dev/perdure/internal/avro"
)

func fromJSON(text string) Payload {
	frame, err := avro.FromJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return frame
}

// messageSamples continues [samples] with messages, conditions, tags and succession.
func messageSamples(terms Terms, failure Failure, timer TimerRef, child ChildRef, link Link, deadlines Deadlines) []Body {
	var (
		value      = fromJSON(`["yes"]`)
		memo       = fromJSON(`{"tier":"gold"}`)
		attributes = Attributes{{"Total", AttributeInt, fromJSON(`7`)}, {"Region", "", fromJSON(`"eu"`)}}
		tags       = Tags{Memo: memo, BusinessKey: "cart-7", Attributes: attributes, Labels: fromJSON(`{"team":"shop"}`)}
		routing    = Routing{Pinned: true, Carried: true}
		condition  = ConditionRef{Step: 3, Condition: Condition{Key: "paid", Fingerprint: "sha256:1f", Occurrence: "paid:1"}}
		ref        = UpdateRef{ID: "update-1", Name: "add-item"}
		call       = UpdateCall{UpdateRef: ref, Input: value, Digest: -7, Routing: routing}
		envelope   = Envelope{ID: "message-1", Correlation: "thread-1", Reference: "blobs/1", ExpiresAt: epoch.Add(time.Hour), From: "batch-1"}
		timeout    = TimerRef{Step: 3, SetAt: epoch, FireAt: timer.FireAt, Condition: &condition.Condition}
	)
	timer.Condition = timeout.Condition // no run has both kinds in one timer, but a sample must set every field

	return []Body{
		&WorkflowStarted{
			Workflow: "place-order", Queue: "orders", Input: value, Tags: tags, Deadlines: deadlines,
			Terms: terms, Parent: &link, Retries: 1, RetryOf: link.RunID, BeginAt: epoch.Add(time.Minute), RequestID: "request-3",
			ContinuedFrom: link.RunID, Origin: &Origin{"take-order", 11}, Preloaded: 2, EventBudget: 100,
		},
		&TimerScheduled{TimerRef: timer, Site: "shop.go:20"},
		&TimerFired{timer},
		&TimerCancelled{timer},
		&SignalReceived{Name: "approve", Input: value, RequestID: "request-1", Restart: &Restart{"place-order", "orders", value, terms, tags}, AcceptedAt: 1, Routing: routing},
		&SignalApplied{Step: 3, Name: "approve", Signal: 12, Unreadable: true, Value: value},
		&ChildWorkflowScheduled{ChildRef: child, Queue: "parcels", Input: value, Terms: terms, OnClose: Terminate, Site: "shop.go:60", Wakes: true, Tags: tags},
		&ConditionWaitOpened{ConditionRef: condition, Deadline: timer.FireAt, Streams: []string{"orders"}, Site: "shop.go:70", Reported: true},
		&ConditionWaitSatisfied{condition},
		&ConditionWaitTimedOut{condition},
		&UpdateRequested{call},
		&UpdateAccepted{call, true},
		&UpdateRejected{ref, failure},
		&UpdateApplied{UpdateRef: ref, Input: value, NextStep: 4, At: 9},
		&UpdateCompleted{UpdateRef: ref, Result: value, Failure: &failure, RunStatus: "terminated"},
		&MessageReceived{Stream: "orders", Position: 3, Input: value, Digest: -7, Envelope: envelope, Routing: routing},
		&MessageCursorCarried{Stream: "orders", Through: 2},
		&MessageCursorAdvanced{Stream: "orders", From: 2, Through: 3, Step: 4, Unreadable: true, Site: "shop.go:80"},
		&MessageSent{Step: 5, To: "parcel-7", Name: "orders", Input: value, Envelope: &envelope, Site: "shop.go:90"},
		&MessageDelivered{Step: 5, RunID: link.RunID, Position: 3, Refusal: "run is closed", Reason: "it has completed"},
		&MessagesCarried{To: link.RunID, Events: []int64{4, 9}},
		&WorkflowContinuedAsNew{Step: 6, Next: link.RunID, Number: 2},
		&MemoUpserted{Step: 7, Entries: fromJSON(`{"score":null}`), Merged: memo, Site: "shop.go:100"},
		&SearchAttributesUpserted{Step: 8, Attributes: attributes[:1], Merged: attributes, Site: "shop.go:110"},

		&TimerScheduled{TimerRef: timeout},
		&ConditionWaitOpened{ConditionRef: ConditionRef{Step: 3}},
		&UpdateAccepted{UpdateCall{UpdateRef: ref}, true},
		&UpdateApplied{UpdateRef: ref},
		&UpdateCompleted{UpdateRef: ref, Result: value},
		&MessageReceived{Stream: "orders", Position: 1, Input: value},
		&MessageSent{Step: 5, To: "parcel-7", Name: "approve", Input: value},
		&MessageSent{Step: 5, To: "parcel-7", Name: "orders", Input: value, Envelope: &Envelope{}},
		&MessageDelivered{Step: 5, RunID: link.RunID},
		&SearchAttributesUpserted{Step: 8, Attributes: Attributes{{Name: "Region", Value: fromJSON(`null`)}}},
	}
}
