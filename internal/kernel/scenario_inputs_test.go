package kernel

import (
	"cmp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

var (
	policies  = map[string]protocol.IfTaken{"": protocol.JoinSame, "join-open": protocol.JoinOpen, "reject": protocol.Reject}
	profiles  = map[string]Profile{"": Native, "official": Official, "stepwise": Stepwise, "receiving": Receiving}
	relations = map[string]history.Relation{"child": history.Child, "detach": history.Detached, "join": history.Joined}

	childRun = history.ChildRun{RunID: history.NewRunID(history.FirstKey(epoch), 7<<4), Number: 1}
)

// input reads one input. The lines after an advance or decide are its commands.
func (s *scenario) input(l *line, rest []*line) Input {
	switch l.verb {
	case "start":
		in := start(l.text("workflow", "order"), l.payload("input"))
		in.IfTaken, in.RunTimeout, in.ExecutionTimeout = oneOf(l, "if-taken", policies), l.duration("run-timeout"), l.duration("execution-timeout")
		in.Delay, in.Retry, in.AgainIfClosed = l.duration("after"), l.retry(), l.text("again", "") == "yes"
		in.Placement, in.By = l.placement(), l.text("by", "")
		return in
	case "standalone":
		in := start(protocol.ActivityHost, l.payload("input"))
		l.verb, in.RunTimeout = "activity", l.duration("run-timeout")
		in.Activity = &l.command().(*protocol.ScheduleActivity).ActivityScheduled
		return in
	case "stop":
		return Stop{StopRequest: protocol.StopRequest{As: protocol.Status(l.text("as", "cancelled")), Reason: l.text("reason", ""), RequestID: l.text("request", "")}}
	case "cancel":
		return Cancel{CancelRequest: protocol.CancelRequest{Reason: l.text("reason", ""), Cleanup: l.duration("cleanup")}}
	case "heartbeat":
		return Heartbeat{protocol.HeartbeatRequest{Lease: s.lease(l), Progress: l.payload("progress")}, protocol.LeaseTerm}
	case "child-started":
		return Message{Link: s.state.link(l.number("step", 0)), Started: &childRun}
	case "child-closed":
		report := &ClosedReport{ChildRun: childRun, Status: protocol.Failed, Failure: l.failure("error")}
		if report.Failure == nil {
			report.Status, report.Result = protocol.Completed, l.payload("value")
		}
		link := s.state.link(l.number("step", 0))
		if l.text("run", "") == "first" {
			link.RunID = testRun
		}
		return Message{Link: link, Closed: report}
	case "grant":
		terms := Terms{Holder: Holder{Worker: "worker"}, Term: protocol.LeaseTerm, Profile: oneOf(l, "profile", profiles), Contracts: validating}
		return Grant{Step: l.number("step", workflowStep), Terms: terms}
	case "advance":
		seen := int64(l.number("seen", int(s.stored.run.Last)))
		request := protocol.AdvanceRequest{Lease: s.lease(l), Seen: seen, Commands: commands(rest), More: l.text("more", "") == "yes"}
		return Advance{request, l.text("stale", "") != "yes"}
	case "rouse":
		return Rouse{Step: l.number("step", 0), Topic: l.topic()}
	case "decide":
		return Decide{Lease: s.lease(l), Commands: commands(rest)}
	case "report":
		return Report{protocol.ReportRequest{Lease: s.lease(l), Result: l.result()}}
	case "renew":
		return Renew{Lease: s.lease(l), Term: protocol.LeaseTerm}
	case "abandon":
		return Abandon{Lease: s.lease(l)}
	case "resume":
		return Resume{}
	case "operator":
		return Intervene{protocol.InterveneRequest{
			Action: protocol.Action(l.text("does", "")), Step: l.number("step", 0), Build: l.text("build", ""),
			Intervention: history.Intervention{By: l.text("by", ""), Reason: l.text("reason", ""), RequestID: l.text("request", "")},
		}}
	case "tick":
		return Tick{}
	}
	return s.messageInput(l)
}

// lease is the latest that was granted for the step, unless fence= names another.
func (s *scenario) lease(l *line) protocol.Lease {
	step := l.number("step", workflowStep)
	return protocol.Lease{RunID: s.stored.run.ID, Step: step, Fence: int64(l.number("fence", int(s.fences[step])))}
}

func commands(lines []*line) (all []protocol.Command) {
	for _, l := range lines {
		all = append(all, l.command())
	}
	return all
}

func (l *line) command() protocol.Command {
	step := l.number("step", 0)
	switch l.verb {
	case "activity", "local":
		c := &protocol.ScheduleActivity{Refusal: l.failure("refusal")}
		c.ActivityRef = history.ActivityRef{Step: step, Name: l.text("name", "charge"), Local: l.verb == "local"}
		if !c.Local {
			c.Queue, c.Input = l.text("queue", ""), l.payload("input")
		}
		c.Retry, c.Topic, c.Placement = l.retry(), l.topic(), l.placement()
		c.Timeouts = history.Timeouts{
			ScheduleToStart: l.duration("to-start"), StartToClose: l.duration("each-attempt"), ScheduleToClose: l.duration("in-all"), Heartbeat: l.duration("heartbeat"),
		}
		return c
	case "child", "detach", "join":
		c := &protocol.StartChild{}
		c.ChildRef = history.ChildRef{Step: step, Workflow: "ship", WorkflowID: l.text("id", "parcel"), Relation: relations[l.verb]}
		c.Input, c.OnClose, c.Wakes = l.payload("input"), history.ClosePolicy(l.text("on-close", "")), true
		c.Terms.Placement = l.placement()
		return c
	case "cancel":
		return &protocol.CancelStep{StepCancelRequested: history.StepCancelRequested{Step: step, Target: l.number("target", 0)}}
	case "handle":
		return &protocol.HandleFailure{Step: step}
	case "cancelled":
		return &protocol.CancelWorkflow{}
	case "finish":
		return &protocol.FinishStep{Step: step, Attempt: l.number("attempt", 1), Result: l.result(), Write: l.write(), Round: int64(l.number("round", 0))}
	case "doze":
		return &protocol.Doze{Watch: protocol.Watch{Step: step, Round: int64(l.number("round", 0))}, Until: l.time("until")}
	case "timer":
		return &protocol.StartTimer{Step: step, Deadline: protocol.Deadline{After: l.duration("after"), At: l.time("until")}}
	case "wait":
		c := &protocol.OpenSignalWait{Step: step, Name: l.text("name", "approve")}
		if timeout := l.duration("timeout"); timeout != 0 {
			c.Deadline = &protocol.Deadline{After: timeout}
		}
		return c
	case "apply":
		return &protocol.ApplySignal{Step: step, Signal: int64(l.number("signal", 0))}
	case "complete":
		return &protocol.CompleteWorkflow{Result: l.payload("value")}
	case "fail":
		return &protocol.FailWorkflow{Failure: *l.failure("error")}
	case "park":
		return &protocol.Park{Fault: protocol.Fault{Reason: l.text("reason", "mismatch")}}
	}
	return l.messageCommand(step)
}

func (l *line) retry() *history.RetryPolicy {
	if attempts := l.number("attempts", 0); attempts != 0 {
		return &history.RetryPolicy{Attempts: attempts, Delay: l.duration("delay"), MaxDelay: time.Minute, Factor: 2}
	}
	return nil
}

func (l *line) placement() history.Placement {
	return history.Placement{Priority: history.Priority(l.number("rank", -1) + 1), Key: l.text("key", ""), Weight: l.number("weight", 0)}
}

// topic is that of store= or effect=, if there is either.
func (l *line) topic() string {
	if id := l.text("store", ""); id != "" {
		return writeTo(id, false).Topic()
	} else if id := l.text("effect", ""); id != "" {
		return protocol.EffectTopic(id)
	}
	return ""
}

// write is to the store of write= or take=, if there is either.
func (l *line) write() *protocol.StoreWrite {
	if plain, taken := l.text("write", ""), l.text("take", ""); plain+taken != "" {
		return writeTo(plain+taken, taken != "")
	}
	return nil
}

func (l *line) limits() protocol.Limits {
	defer l.requireAllRead()
	return protocol.Limits{
		PendingActivities: l.number("activities", 0), PendingTimers: l.number("timers", 0),
		PendingSignals: l.number("signals", 0), PendingUpdates: l.number("updates", 0), HistoryEvents: l.number("events", 0),
	}.WithDefaults()
}

func (l *line) result() protocol.Result {
	if failure := l.failure("error"); failure != nil {
		return protocol.Result{Failure: failure, RetryAfter: l.duration("retry-after")}
	}
	return protocol.Result{Value: l.payload("value")}
}

func (l *line) failure(key string) *history.Failure {
	if message := l.text(key, ""); message != "" {
		return &history.Failure{Message: message, NonRetryable: l.text("retry", "") == "no"}
	}
	return nil
}

// A line is a verb and its key=value arguments.
type line struct {
	t      *testing.T
	verb   string
	unread map[string]string
}

func parseLine(t *testing.T, text string) *line {
	words := strings.Fields(text)
	l := &line{t: t, verb: words[0], unread: map[string]string{}}
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		l.unread[key] = value
	}
	return l
}

// requireAllRead keeps a misspelt argument from passing as its default.
func (l *line) requireAllRead() {
	if len(l.unread) > 0 {
		l.t.Fatalf("%s does not take %v", l.verb, l.unread)
	}
}

func (l *line) text(key, otherwise string) string {
	defer delete(l.unread, key)
	return cmp.Or(l.unread[key], otherwise)
}

func oneOf[T any](l *line, key string, choices map[string]T) T {
	choice, ok := choices[l.text(key, "")]
	if !ok {
		l.t.Fatalf("%s takes one of %v", key, choices)
	}
	return choice
}

func (l *line) number(key string, otherwise int) int {
	n, err := strconv.Atoi(l.text(key, strconv.Itoa(otherwise)))
	if err != nil {
		l.t.Fatal(err)
	}
	return n
}

func (l *line) duration(key string) time.Duration {
	d, err := time.ParseDuration(l.text(key, "0"))
	if err != nil {
		l.t.Fatal(err)
	}
	return d
}

// time reads a duration since the epoch, and is zero if there is none.
func (l *line) time(key string) history.Time {
	if l.unread[key] == "" {
		return 0
	}
	return epoch.Add(l.duration(key))
}

// payload reads a string, or for the word "garbage", bytes that are not Avro.
func (l *line) payload(key string) history.Payload {
	if value := l.text(key, "x"); value != "garbage" {
		return text(value)
	}
	return notAvro
}
