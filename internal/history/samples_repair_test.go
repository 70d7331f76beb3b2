package history

import "time"

// repairSamples continues [samples] with what operators do.
func repairSamples(terms Terms, link Link, deadlines Deadlines) []Body {
	var (
		note = Intervention{By: "ana", Reason: "incident", RequestID: "request-4"}
		fork = Fork{Intervention: note, WorkflowID: "order-43", RunID: link.RunID, Step: 3, Redrive: true}
		tags = Tags{
			Memo: fromJSON(`{"tier":"gold"}`), BusinessKey: "cart-7", Attributes: Attributes{{"Total", AttributeInt, fromJSON(`7`)}}, Labels: fromJSON(`{"team":"shop"}`),
		}
	)
	return []Body{
		&WorkflowStarted{
			Workflow: "place-order", Queue: "orders", Input: fromJSON(`["yes"]`), Tags: tags, Deadlines: deadlines,
			Terms: terms, Parent: &link, Retries: 1, RetryOf: link.RunID, BeginAt: epoch.Add(time.Minute), RequestID: "request-3",
			ContinuedFrom: link.RunID, Origin: &Origin{"take-order", 11}, Preloaded: 2, EventBudget: 100, Lineage: Lineage{{"order-41", link.RunID, 2}},
		},
		&WorkflowTerminated{Reason: "forked", Next: link.RunID},
		&WorkflowPaused{note},
		&WorkflowResumed{note},
		&RetryRequested{note, 2},
		&RepairRequested{note, true},
		&WorkflowMoved{note, "v1", "v2"},
		&WorkflowImported{note},
		&WorkflowForked{fork},
		&ForkStarted{fork},

		&WorkflowPaused{},
		&RetryRequested{},
		&RepairRequested{},
		&WorkflowMoved{From: "v1"},
		&ForkStarted{Fork{WorkflowID: "order-41", RunID: link.RunID, Step: 1}},
	}
}
