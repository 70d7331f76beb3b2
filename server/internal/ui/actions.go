package ui

import (
	"slices"

	"github.com/perdure-dev/perdure/internal/bundle"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/server/internal/auth"
)

// A runAction is something that can be done to one run.
type runAction struct {
	name, label string
	roles       auth.Role
	applies     func(protocol.Description) bool
	// prepare fills in a form, whose submit acts on the run.
	prepare func(*visit, protocol.Description, *form) error
}

var runActions = []runAction{
	{"redrive", "Redrive", auth.Acting, canRedrive, prepareRedrive},
	{"retry", "Retry now", auth.Acting, canRetry, intervene(protocol.Retry, "Its backoff is cut short. Parked code is given to a worker again.")},
	{"resume", "Resume", auth.Acting, isPaused, intervene(protocol.Resume, "Workers are given its work again.")},
	{"signal", "Signal", auth.Acting, takesMessages, prepareSignal},
	{"update", "Update", auth.Acting, takesMessages, prepareUpdate},
	{"query", "Query", auth.Reading, hasCode, prepareQuery},
	{"pause", "Pause", auth.Acting, canPause, intervene(protocol.Pause, "No worker is given its work until it is resumed. What is under way finishes, and messages still arrive.")},
	{"fork", "Fork", auth.Acting, hasCode, prepareFork},
	{"export", "Export", auth.Reading, func(protocol.Description) bool { return true }, prepareExport},
	{"cancel", "Cancel", auth.Acting, isOpen, prepareCancel},
	{"terminate", "Terminate", auth.Acting, isOpen, prepareTerminate},
}

func isOpen(d protocol.Description) bool        { return d.Status == protocol.Running }
func isPaused(d protocol.Description) bool      { return d.Reason == protocol.Paused }
func canPause(d protocol.Description) bool      { return isOpen(d) && !isPaused(d) }
func hasCode(d protocol.Description) bool       { return d.Activity == "" && d.Call == nil }
func takesMessages(d protocol.Description) bool { return isOpen(d) && hasCode(d) }

func canRedrive(d protocol.Description) bool {
	return d.Current && slices.Contains(protocol.BatchRedrive.Statuses(), d.Status)
}

func canRetry(d protocol.Description) bool {
	backsOff := func(p protocol.PendingStep) bool { return p.LastError != "" }
	return canPause(d) && (d.Parked != nil || slices.ContainsFunc(d.Pending, backsOff))
}

// form leaves it to the engine to refuse an action that no longer applies, as that knows why.
func (a runAction) form(v *visit) (*form, error) {
	d, err := v.describe()
	if err == nil && d.Status == protocol.Continued && !a.applies(d) { // it has handed over since its page was drawn
		d, err = v.namespace.Describe(v.ctx, protocol.RunRef{WorkflowID: d.WorkflowID})
	}
	if err != nil {
		return nil, err
	}
	f := &form{frame: frame{Title: a.label, Section: "runs"}, Subject: anchor{Text: d.WorkflowID, Href: linkAbout("run", d.RunRef)}, Submit: a.label}
	return f, a.prepare(v, d, f)
}

// backTo ends an action at its run's page, unless it failed.
func (v *visit) backTo(run protocol.RunRef, done string, err error) (page, error) {
	if err != nil {
		return nil, err
	}
	return v.redirect(linkAbout("run", run, "done", done))
}

func intervene(action protocol.Action, about string) func(*visit, protocol.Description, *form) error {
	return func(_ *visit, d protocol.Description, f *form) error {
		f.About, f.Fields = about, []field{reasonField}
		f.submit = func(v *visit) (page, error) {
			_, err := v.namespace.Intervene(v.ctx, protocol.InterveneRequest{RunRef: d.RunRef, Intervention: v.note(), Action: action})
			return v.backTo(d.RunRef, string(action), err)
		}
		return nil
	}
}

func prepareCancel(_ *visit, d protocol.Description, f *form) error {
	f.Submit, f.Grave, f.Fields = "Cancel the run", true, []field{reasonField}
	if f.About = "Its code is asked to clean up and end, so its compensations run. It closes regardless after " + duration(protocol.DefaultCleanup) + "."; d.Foreign {
		f.About = "The SDK that runs it cannot be asked to clean up, so it closes at once."
	}
	f.submit = func(v *visit) (page, error) {
		return v.backTo(d.RunRef, "cancel", v.namespace.CancelAnyhow(v.ctx, d.RunRef, v.field("reason")))
	}
	return nil
}

func prepareTerminate(_ *visit, d protocol.Description, f *form) error {
	f.Submit, f.Grave, f.Fields = "Terminate the run", true, []field{reasonField}
	f.About = "It closes at once. Its code is not told, and no compensation runs."
	f.submit = func(v *visit) (page, error) {
		_, err := v.namespace.Stop(v.ctx, protocol.StopRequest{RunRef: d.RunRef, As: protocol.Terminated, Reason: v.field("reason"), RequestID: v.requestID()})
		return v.backTo(d.RunRef, "terminate", err)
	}
	return nil
}

func prepareExport(_ *visit, d protocol.Description, f *form) error {
	f.Submit = "Download the bundle"
	f.About = "The bundle has the run's whole history, with every input, result and error in it. It can be replayed against new code, or imported elsewhere."
	f.submit = func(v *visit) (page, error) {
		text, err := bundle.Export(v.ctx, v.namespace, d.RunRef, v.config.Signer, v.now.Std())
		if err != nil {
			return nil, err
		}
		return v.download(d.RunID.String(), text)
	}
	return nil
}
