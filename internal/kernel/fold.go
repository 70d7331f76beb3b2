package kernel

import (
	"cmp"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// folded is what history alone says about a run. It holds only what is still
// open, so a transition costs the same at any length of history.
type folded struct {
	started  *history.WorkflowStarted
	outcome  history.Body // the event that closed the run
	tags     history.Tags
	budget   history.Budget
	lastTime history.Time
	lastStep int
	lastNews int64 // the position of the last event that workflow code must be woken for

	activities       map[int]*activity
	queuedActivities int          // how many of them are not Steps
	stepsUnderWay    int          // attempts of local activities that have started and not ended, but for watchers
	effects, stores  int          // how many of them watch one
	troubled         map[int]bool // those that have had a failed attempt
	lastTroubled     int
	timers           map[int]*history.TimerRef
	waits            map[int]*history.SignalWaitOpened
	conditions       map[int]condition
	stopRequest      string

	unhandled      map[int64]history.Message // by position
	unhandledBytes int
	backlogs       map[string]*backlog // by signal name
	updates        map[string]update   // by id
	streams        map[string]stream
	requests       map[Request]Receipt
	sends          map[int]string // to whom, by step
	lastMessage    int64          // the position of the last that can have changed an official worker's state
	lastUpdateEnd  int64

	children     map[int]child // those that are open, with joins and detached starts
	family       []protocol.Child
	calls        map[int]call
	joiners      []history.Link
	failures     map[int]history.FailureHandled // by step, as each would be recorded
	groups       map[groupKey]int               // how many steps of each have yet to succeed
	cancellation history.Event                  // the cooperative request, if there has been one
	delivery     history.Event                  // of that, to an official worker's code
	prepared     int                            // the step of the prepared local activity that is open
	nonce        string                         // of its last attempt
	interrupting bool                           // whether a delivery has had to wait
	lastMark     int                            // the last step that a checkpoint could have recorded
	messages     int                            // how many have arrived

	pause         *history.WorkflowPaused
	fork          *history.ForkStarted
	importedAs    string
	archived      bool
	interventions []history.Event // the latest; replaced, never changed in place

	payloadBytes int
}

func (s *State) fold(e history.Event) {
	s.lastTime = e.Time
	s.budget.Add(e)
	if step, groups := history.Opens(e.Body); step != 0 {
		s.lastStep = step
		s.groupsOpened(step, groups)
	}
	if ending := history.Ends(e.Body); ending.Step != 0 && (s.groupsAdvanced(ending) || s.cancellation.Body != nil && s.delivery.Body == nil) {
		s.lastNews = e.Seq
	}
	switch body := e.Body.(type) {
	case *history.WorkflowStarted:
		s.started, s.tags, s.lastNews = body, body.Tags, e.Seq
		s.payloadBytes += len(body.Input) + len(body.Memo)
	case *history.CancelRequested:
		s.stopRequest = body.RequestID
	case *history.TerminateRequested:
		s.stopRequest = body.RequestID
	case *history.WorkflowCompleted, *history.WorkflowFailed, *history.WorkflowContinuedAsNew,
		*history.WorkflowCancelled, *history.WorkflowTerminated, *history.WorkflowTimedOut:
		s.outcome = body
		s.activities, s.stepsUnderWay, s.timers, s.waits, s.calls, s.deadlines = nil, 0, nil, nil, nil, alarms{}
		s.children, s.failures, s.groups, s.timeouts, s.conditions, s.sends = nil, nil, nil, alarms{}, nil, nil
		s.payloadBytes = len(s.started.Input) + len(s.started.Memo) + e.Size()

	case *history.CooperativeCancellationRequested:
		s.cancellation, s.pause, s.lastNews = e, nil, e.Seq
	case *history.CooperativeCancellationDelivered:
		s.delivered(e, body)
	case intervention:
		s.foldIntervention(e)
	case *history.JoinRequested:
		s.joiners = append(s.joiners, body.Link)
	case *history.StepCancelRequested:
		s.stepCancelled(body.Target)
		s.interrupting = s.interrupting || body.Step == 0
	case *history.SideEffectRecorded, *history.VersionMarkerRecorded:
		s.lastMark = s.lastStep
	case *history.FailureHandled:
		delete(s.failures, body.Step)
	case *history.SelectionResolved:
		delete(s.groups, groupKey{body.Group.Base, body.Group.Size, selection})
		s.lastNews = e.Seq
	case *history.SelectionOperationCancelled:
		delete(s.groups, memberKey(body.Group.Member))
		s.lastNews = e.Seq

	case *history.ActivityScheduled:
		put(&s.activities, body.Step, &activity{ActivityScheduled: body, scheduledAt: e.Time, cleansUp: s.delivery.Body != nil})
		if body.Prepared {
			s.prepared = body.Step
		}
		s.payloadBytes += len(body.Input)
		if s.countTopic(body.Topic, 1); !body.Local {
			s.queuedActivities++
		}
	case *history.ActivityStarted:
		s.attemptStarted(s.activities[body.Step], body.Attempt, e.Time)
		if s.nonce = cmp.Or(body.Nonce, s.nonce); body.Local && body.Attempt > 1 && body.Step != s.prepared { // the first started without being told to
			s.lastNews = e.Seq
		}
	case *history.ActivityRetryScheduled:
		a := s.activities[body.Step]
		s.attemptEnded(a)
		a.attempt, a.retryAt, a.lastError, a.progress = body.Attempt, body.RetryAt, excerpt(body.Failure.Message), string(body.Progress)
		s.deadlines.set(body.Step, body.RetryAt)
		put(&s.troubled, body.Step, true)
		s.lastTroubled = body.Step
	case *history.ActivityHeartbeatRecorded:
		s.activities[body.Step].hasBeaten = true
	case *history.ActivityCompleted:
		s.activityClosed(body.Step)
	case *history.ActivityCancelled:
		s.activityClosed(body.Step)
	case *history.ActivityFailed:
		s.activityClosed(body.Step)
		s.failed(e.Seq, body.Step, "activity", body.Failure, nil)
	case *history.ActivityTimedOut:
		s.activityClosed(body.Step)
		s.failed(e.Seq, body.Step, "timeout", body.Kind.Failure(body.Name), nil)

	case *history.ChildWorkflowScheduled:
		s.childScheduled(body)
	case *history.ChildRunStarted:
		s.childStarted(e.Seq, body)
	case *history.ChildRunCompleted:
		s.childClosed(body.Step, body.RunID, protocol.Completed)
	case interface{ Failed() *history.ChildFailure }:
		f := body.Failed()
		s.childClosed(f.Step, f.RunID, protocol.Status(f.Status))
		s.failed(e.Seq, f.Step, "child_workflow", f.Failure, new(f.RunID)) // a copy, so as not to keep the event

	case *history.TimerScheduled:
		put(&s.timers, body.Step, &body.TimerRef)
		s.deadlines.set(body.Step, body.FireAt)
	case *history.TimerFired:
		s.timerClosed(body.Step)
		s.waitTimedOut(e.Seq, body.TimerRef)
		if wait, open := s.conditions[body.Step]; open && !wait.Reported {
			delete(s.conditions, body.Step)
		}
	case *history.TimerCancelled:
		s.timerClosed(body.Step)

	default:
		if !s.foldCall(e) {
			s.foldMessage(e)
		}
	}
}

func (s *State) attemptStarted(a *activity, attempt int, at history.Time) {
	a.attempt, a.underWay, a.retryAt, a.startedAt, a.hasBeaten = attempt, true, 0, at, false
	s.deadlines.remove(a.Step)
	if a.Local && a.Topic == "" {
		s.stepsUnderWay++
	}
}

func (s *State) attemptEnded(a *activity) {
	if a.underWay && a.Local && a.Topic == "" {
		s.stepsUnderWay--
	}
	a.underWay = false
}

func (s *State) activityClosed(step int) {
	a := s.activities[step]
	s.attemptEnded(a)
	s.troubleEnded(step)
	s.payloadBytes -= len(a.Input)
	if s.countTopic(a.Topic, -1); !a.Local {
		s.queuedActivities--
	}
	delete(s.activities, step)
	s.deadlines.remove(step)
}

func (s *State) failed(position int64, step int, category string, f history.Failure, child *history.RunID) {
	put(&s.failures, step, history.FailureHandled{Step: step, Failure: position, Category: category, Class: excerpt(f.Type), Message: excerpt(f.Message), Child: child})
}

func (s *State) timerClosed(step int) {
	delete(s.timers, step)
	s.deadlines.remove(step)
}
