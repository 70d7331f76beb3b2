// Package flow is for writing workflows, and for starting and running them.
//
// A workflow is an ordinary function that survives crashes and deploys. Each
// step that it takes is recorded, and after a restart the function is replayed
// from that record: a recorded step returns its recorded value or error without
// running again.
//
// Declare each name and its types once, as a value, and use its methods:
//
//	var (
//		PlaceOrder = flow.Workflow[Order, Receipt]{Name: "place-order"}
//		Charge     = flow.Activity[Order, Payment]{Name: "charge", Retry: flow.Retry{Attempts: 5}}
//		Approve    = flow.Signal[Approval]{Name: "approve"}
//	)
//
// A [Client] starts and inspects runs, and talks to them with a [Signal], [Query],
// [Update] or [Stream]. A [Worker] runs the functions
// given to [Workflow.Handle] and [Activity.Handle]. Both work the same with an
// engine in the same process and with a server reached by [Dial].
//
// An [Effect] is an outside operation that must happen once, such as a charge. A [Store] is
// state that runs share with each other and with clients.
//
// # Workflow code
//
// Given the same recorded steps, a workflow must take the same steps in the same
// order. So it does I/O only inside a [Step] or an [Activity], reads the time
// from [Context.Now], waits with [Sleep], runs things side by side with [Go], and
// does not let the order of a map decide what it does. [Context.Rand] gives it
// random numbers, and package flowtest checks all this in a unit test.
//
// Code that strays from a run's record, or panics, parks the run: nothing is
// lost, [Client.Describe] gives the reason and the line, and a worker with
// corrected code resumes it. [Worker.Check] finds such code before it is deployed.
//
// Every recorded value and error goes through package durable, which says what
// can be stored.
package flow
