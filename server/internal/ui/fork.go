package ui

import (
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A forkPlan is what a redrive or a fork would do again.
type forkPlan struct {
	protocol.ForkReply
	More int // steps that are not named

	Choosing bool // whether the step and the id can be changed
	From, As string
}

func prepareRedrive(v *visit, d protocol.Description, f *form) error {
	f.About = "A new run keeps the steps before the one that failed, and goes on from that. The original is kept."
	f.Fork = &forkPlan{}
	v.planFork(f, protocol.ForkRequest{RunRef: d.RunRef}, "redrive")
	return nil
}

// prepareFork forks only what has been previewed. If the step or the id has been changed since, it previews that.
func prepareFork(v *visit, d protocol.Description, f *form) error {
	f.About = "A new run keeps the steps before the one that you choose, and takes that one and all after it again."
	f.Fork, f.Submit = &forkPlan{Choosing: true, From: v.param("step"), As: v.param("as")}, ""
	step, err := v.number("step")
	if step != 0 {
		f.Submit = "Fork"
		v.planFork(f, protocol.ForkRequest{RunRef: d.RunRef, Step: step, As: f.Fork.As}, "fork")
	}
	fork := f.submit
	f.submit = func(v *visit) (page, error) {
		if v.field("step") != f.Fork.From || v.field("as") != f.Fork.As {
			return v.redirect(linkAbout("fork", d.RunRef, "step", v.field("step"), "as", v.field("as"), "done", "preview"))
		} else if fork == nil || v.field("preview") != "" {
			return f, nil
		}
		return fork(v)
	}
	return err
}

func (v *visit) planFork(f *form, r protocol.ForkRequest, done string) {
	f.submit = func(v *visit) (page, error) {
		r.Intervention, r.Force = v.note(), v.field("force") != ""
		copied, err := v.namespace.Fork(v.ctx, r)
		return v.backTo(copied.RunRef, done, err)
	}
	preview := r
	preview.DryRun = true
	plan, err := v.namespace.Fork(v.ctx, preview)
	if err != nil {
		f.Submit, f.Problem = "", v.refusalOf(err).message
		return
	} else if plan.Repeated {
		f.Submit, f.About = "Go to the new run", "It has already been redriven."
		return
	}
	shown := min(len(plan.Again), previewSize)
	f.Fork.More, plan.Again = len(plan.Again)-shown, plan.Again[:shown]
	if f.Fork.ForkReply, f.Fields = plan, []field{reasonField}; plan.Caution != "" {
		f.Grave, f.Fields = true, append(f.Fields, field{Name: "force", Label: "Go ahead despite the caution", Kind: checkField, Required: true})
	}
}
