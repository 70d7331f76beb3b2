package history

import "time"

// serviceSamples continues [samples] with service calls, sessions and protocol 1.20.
func serviceSamples(earlier []Body, link Link) []Body {
	link.Namespace = "shop"
	started, activity := fullest[WorkflowStarted](earlier), fullest[ActivityScheduled](earlier)
	operation, failure := OperationRef{"billing", "cards", "charge"}, fullest[WorkflowFailed](earlier).Failure
	started.Parent, started.Call = &link, &ServedCall{operation, Binding{BindWorkflow, "charge", "card-7", "cards", activity.Retry, activity.Timeouts, time.Minute, true}, "shop", "order-42", link}
	call := CallRef{Step: 9, Operation: operation, Namespace: "payments", Key: "order-42", Mode: Sync, WaitFor: UntilCompleted, ID: operation.CallID("shop", "order-42"), Site: "shop.go:30"}
	activity.Session = &Session{"render-1", []string{"gpu"}, 2, time.Hour, time.Minute, true, true, true}
	activity.OnCancel, activity.Prepared = AwaitCancel, true
	child, request := fullest[ChildWorkflowScheduled](earlier), fullest[CooperativeCancellationRequested](earlier)
	child.OnCancel, request.KnownAs = TryCancel, link.RunID
	return []Body{
		started, &JoinRequested{link},
		&ServiceCallStarted{call, "payments", started.Input, CallOptions{"card-7", time.Minute, started.Tags}},
		&ServiceCallCompleted{call, started.Input},
		&ServiceCallFailed{CallFailure{call, CallForbidden, failure, true}},
		&ServiceCallCancelled{CallFailure{call, CallCancelled, failure, true}},
		&FailureHandled{Step: 9, Failure: 3, Category: CallCategory},
		activity, child, request,
		&CooperativeCancellationDelivered{Steps{5, 1}, "selection_handle", Steps{2, 2}, 11, link.RunID},
		&CooperativeCancellationDelivered{Call: Steps{5, 3}, Kind: "parallel", Request: 11},
		&StepCancelRequested{Target: 2},
		&ActivityStarted{activity.ActivityRef, 2, "nonce"},
		&ParentClosePolicyFailed{*fullest[ParentClosePolicyApplied](earlier), "the child had already closed as completed"},
	}
}
