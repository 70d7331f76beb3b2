package history

import (
	"slices"
	"time"
)

// operationSamples continues [samples] with schedules, archives, placements and senders.
func operationSamples(earlier []Body, link Link) []Body {
	var (
		by        = Author{"ana"}
		placement = Placement{Priority: PriorityOf(0), Key: "acme", Weight: 3}
		due       = Occurrence{Schedule: "nightly", At: epoch.Add(-time.Second)}
		plan      = Plan{fromJSON(`{"cron_expressions":["0 0 * * *"]}`), fromJSON(`{"workflow_type":"report"}`), "skip", epoch.Add(24 * time.Hour), by}
		stop      = StopRequest{Reason: "out of stock", RequestID: "request-2", By: by.By}
	)
	started := fullest[WorkflowStarted](earlier)
	started.Terms.Placement, started.Terms.Root = placement, link.RunID
	started.By, started.Occurrence, started.Activity = by.By, &due, "charge"
	activity, child := fullest[ActivityScheduled](earlier), fullest[ChildWorkflowScheduled](earlier)
	activity.Placement, child.Terms = placement, started.Terms
	cancel := fullest[CooperativeCancellationRequested](earlier)
	cancel.By = by.By
	signal, message := fullest[SignalReceived](earlier), fullest[MessageReceived](earlier)
	signal.Restart = new(*signal.Restart)
	signal.By, signal.Restart.Terms, message.By = by.By, started.Terms, by.By
	requested, accepted := fullest[UpdateRequested](earlier), fullest[UpdateAccepted](earlier)
	requested.By, accepted.By = by.By, by.By

	bodies := []Body{
		started, activity, child, cancel, signal, message, requested, accepted,
		&CancelRequested{stop},
		&TerminateRequested{stop},
		&ArchiveRequested{Intervention{By: by.By, Reason: "audit", RequestID: "request-5"}},
		&WorkflowArchived{Reason: "audit"},
		&ScheduleCreated{plan},
		&SchedulePaused{"holiday", by},
		&ScheduleResumed{plan.Next, by},
		&ScheduleUpdated{plan, []string{"spec", "note"}},
		&ScheduleTriggered{due, "nightly-20251231T235959Z", link.RunID, 2, "buffer_one", "allow_all", "0 0 * * *", "Europe/Paris", by},
		&ScheduleTriggerSkipped{"overlap_policy_skip", 3, by},
		&ScheduleDeleted{"deleted", by},

		&SchedulePaused{},
		&ScheduleDeleted{Reason: "max_runs_exhausted"},
	}
	return append(bodies, serviceSamples(slices.Concat(earlier, bodies), link)...)
}

// fullest returns a copy of the sample of that type that stores the most.
func fullest[T any](bodies []Body) *T {
	var found T
	size := 0
	for _, body := range bodies {
		if sample, ok := any(body).(*T); ok && len(store(Event{Body: body})) > size {
			found, size = *sample, len(store(Event{Body: body}))
		}
	}
	return &found
}
