// Package protocol is what a Go client or worker may ask of an engine.
package protocol

import (
	"context"

	"github.com/perdure-dev/perdure/internal/history"
)

// Engine is one namespace of an engine. Every call takes one request and gives
// one reply, and every refusal is an [*Error]. Repeating a request whose reply
// was lost never applies it twice.
type Engine interface {
	Sender
	Append(context.Context, AppendRequest) (AppendReply, error)
	Query(context.Context, QueryRequest) (QueryReply, error)
	// Update returns once the update is on disk.
	Update(context.Context, UpdateRequest) (UpdateStatus, error)
	AwaitUpdate(context.Context, UpdateWait) (UpdateStatus, error)
	Stop(context.Context, StopRequest) (StopReply, error)
	Cancel(context.Context, CancelRequest) (CancelReply, error)
	List(context.Context, ListRequest) (ListReply, error)
	Describe(context.Context, RunRef) (Description, error)
	History(context.Context, HistoryRequest) (Page, error)
	// Await returns once the run has closed.
	Await(context.Context, RunRef) (Outcome, error)

	// Fetch returns, verified, a value that is stored outside history. Any value that an
	// engine gives may be a reference to one.
	Fetch(context.Context, history.Reference) (history.Payload, error)

	Intervene(context.Context, InterveneRequest) (InterveneReply, error)
	Fork(context.Context, ForkRequest) (ForkReply, error)
	Snapshot(context.Context, RunRef) (Snapshot, error)
	Import(context.Context, ImportRequest) (ImportReply, error)
	Builds(context.Context, BuildsRequest) (Builds, error)
	RollOut(context.Context, RolloutRequest) (RolloutReply, error)

	// Batch acts on one page of the runs that match.
	Batch(context.Context, BatchRequest) (BatchReply, error)
	Prune(context.Context, PruneRequest) (PruneReply, error)
	Fleet(context.Context, FleetRequest) (Fleet, error)

	// Settings returns those of this namespace.
	Settings(context.Context, None) (Namespace, error)
	SetAttribute(context.Context, AttributeDefinition) (Changed, error)
	SetCap(context.Context, Cap) (Changed, error)
	Namespaces(context.Context, None) (Namespaces, error)
	PutNamespace(context.Context, NamespaceRequest) (Namespace, error)
	// DeleteNamespace returns once its rows are gone.
	DeleteNamespace(context.Context, NamespaceRef) (Deleted, error)

	PutSchedule(context.Context, PutScheduleRequest) (Schedule, error)
	ControlSchedule(context.Context, ControlScheduleRequest) (Schedule, error)
	FireSchedule(context.Context, FireRequest) (Fires, error)
	DescribeSchedule(context.Context, ScheduleRef) (Schedule, error)
	ListSchedules(context.Context, ListSchedulesRequest) (ScheduleList, error)
	ScheduleHistory(context.Context, ScheduleHistoryRequest) (Page, error)

	ReadStore(context.Context, ReadStoreRequest) (StoreState, error)
	WriteStore(context.Context, WriteStoreRequest) (WriteStoreReply, error)
	ListStores(context.Context, ListStoresRequest) (StoreList, error)

	// Emit refuses a stream that has ended as [OutputEnded], and one that is full as [OverLimit].
	Emit(context.Context, EmitRequest) (EmitReply, error)
	ReadOutput(context.Context, ReadOutputRequest) (OutputPage, error)
	ListOutputs(context.Context, RunRef) (Outputs, error)

	PutService(context.Context, PutServiceRequest) (Changed, error)
	// RemoveService refuses an endpoint or service that is not empty as [Inapplicable].
	RemoveService(context.Context, history.OperationRef) (None, error)
	// Call answers one that its operation rejects with that outcome, and no error.
	Call(context.Context, CallRequest) (Call, error)
	DescribeCall(context.Context, CallLookup) (Call, error)
	CancelCall(context.Context, CallLookup) (Call, error)

	// ClaimEffect refuses another operation or input under the id as a [KeyMismatch].
	ClaimEffect(context.Context, ClaimEffectRequest) (EffectClaim, error)
	SettleEffect(context.Context, SettleEffectRequest) (SettleEffectReply, error)
	// ResolveEffect refuses one that has another outcome as a [KeyMismatch].
	ResolveEffect(context.Context, ResolveEffectRequest) (Effect, error)
	DescribeEffect(context.Context, EffectRef) (Effect, error)
	ListEffects(context.Context, ListEffectsRequest) (EffectList, error)

	// Enrol registers a worker until it leaves.
	Enrol(context.Context, Registration) (None, error)
	// Questions returns once there is at least one.
	Questions(context.Context, QuestionsRequest) (Questions, error)
	Answer(context.Context, Answer) (None, error)
	// Poll returns once it has leased at least one task to the worker, or the
	// worker leaves. After one that fails, the worker leaves and takes a new id.
	Poll(context.Context, PollRequest) (PollReply, error)
	// Advance is one exchange of a workflow task.
	Advance(context.Context, AdvanceRequest) (AdvanceReply, error)
	// Report ends an activity task with what its attempt produced.
	Report(context.Context, ReportRequest) (None, error)
	Renew(context.Context, RenewRequest) (RenewReply, error)
	Heartbeat(context.Context, HeartbeatRequest) (None, error)
	// Recalled returns once there are any after the given ones.
	Recalled(context.Context, Recalls) (Recalls, error)
	// Abandon hands a task back unfinished, for any worker to take at once.
	Abandon(context.Context, Lease) (None, error)
	// Leave hands back the tasks that a worker was leased and never heard of, or
	// ends its registration.
	Leave(context.Context, LeaveRequest) (None, error)
}

// A Sender makes the requests that can also be part of a transaction.
type Sender interface {
	Start(context.Context, StartRequest) (StartReply, error)
	Signal(context.Context, SignalRequest) (SignalReply, error)
}

// None is a reply that says nothing.
type None struct{}

// DefaultNamespace and DefaultQueue apply where none is named.
const (
	DefaultNamespace = "default"
	DefaultQueue     = "default"
)

// ParkedMessage is what a Go worker logs when a run is parked.
const ParkedMessage = "run is parked"
