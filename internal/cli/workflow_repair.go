package cli

import (
	"cmp"
	"fmt"
	"os/user"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// noteFlags adds those that say who asks, and why.
func noteFlags(cmd *cobra.Command, i *history.Intervention) {
	cmd.Flags().StringVar(&i.Reason, "reason", "", reasonHelp)
	byFlag(cmd, &i.By)
}

func byFlag(cmd *cobra.Command, by *string) {
	cmd.Flags().StringVar(by, "by", "", "who you are, for the record (default: your login)")
	cmd.PreRun = func(*cobra.Command, []string) {
		if me, err := user.Current(); err == nil {
			*by = cmp.Or(*by, me.Username)
		}
	}
}

// interveneCommand says done if the action changes the run, and otherwise unchanged.
func (t *target) interveneCommand(request *protocol.InterveneRequest, short, done, unchanged string) *cobra.Command {
	cmd := t.aboutRun(string(request.Action)+" ID", short, func(s *session, ref protocol.RunRef, _ []string) error {
		request.RunRef = ref
		reply, err := s.engine.Intervene(s.ctx, *request)
		if err != nil {
			return err
		} else if !reply.Changed {
			return s.acknowledge(unchanged, ref.WorkflowID, reply.RunID)
		}
		return s.acknowledge(done, ref.WorkflowID, reply.RunID)
	})
	noteFlags(cmd, &request.Intervention)
	return cmd
}

func (t *target) repairCommands() []*cobra.Command {
	retry, move := &protocol.InterveneRequest{Action: protocol.Retry}, &protocol.InterveneRequest{Action: protocol.Move}
	retryNow := t.interveneCommand(retry, "Retry now what is backing off, or parked", "retrying", "retrying")
	retryNow.Flags().IntVar(&retry.Step, "step", 0, "only the step with this number")
	moveRun := t.interveneCommand(move, "Pin an open run to another build", "moved", "already there")
	moveRun.Flags().StringVar(&move.Build, "build", "", "build to pin it to")
	moveRun.Flags().Bool("unpin", false, "let any worker take it")
	moveRun.MarkFlagsOneRequired("build", "unpin")
	moveRun.MarkFlagsMutuallyExclusive("build", "unpin")
	return []*cobra.Command{
		t.interveneCommand(&protocol.InterveneRequest{Action: protocol.Pause}, "Keep workers from starting any more of a run's work", "paused", "already paused"),
		t.interveneCommand(&protocol.InterveneRequest{Action: protocol.Resume}, "End a pause", "resumed", "not paused"),
		t.interveneCommand(&protocol.InterveneRequest{Action: protocol.Archive}, "Keep a closed run past its retention", "archived", "already archived"),
		retryNow, moveRun, t.redriveCommand(), t.forkCommand(),
	}
}

func (t *target) redriveCommand() *cobra.Command {
	return t.copyCommand(new(protocol.ForkRequest), "redrive ID", "Start a run that goes on from the step at which the last one failed", "redriven")
}

func (t *target) forkCommand() *cobra.Command {
	request := new(protocol.ForkRequest)
	cmd := t.copyCommand(request, "fork ID", "Start a run that keeps another's steps up to one, and takes the rest afresh", "forked")
	cmd.Example = "  perdure workflow fork order-42 --step 1 --dry-run   # lists every step\n  perdure workflow fork order-42 --step 3 --as order-42-again"
	cmd.Flags().IntVar(&request.Step, "step", 0, "number of the first step to run again")
	cobra.CheckErr(cmd.MarkFlagRequired("step"))
	return cmd
}

func (t *target) copyCommand(request *protocol.ForkRequest, use, short, done string) *cobra.Command {
	cmd := t.aboutRun(use, short, func(s *session, ref protocol.RunRef, _ []string) error {
		if request.RunRef = ref; s.cmd.Flags().Changed("step") && request.Step < 1 {
			return usagef("--step counts from 1")
		}
		reply, err := s.engine.Fork(s.ctx, *request)
		if err != nil {
			return err
		}
		shown := fork{receipt{done, reply.WorkflowID, reply.RunID.Text()}, reply.Original.String(), reply.Step, []pastStep{}, reply.Messages, reply.Caution}
		if request.DryRun && !reply.Repeated {
			shown.Outcome = "dry run"
		}
		for _, step := range reply.Again {
			shown.Again = append(shown.Again, pastStep(step))
		}
		return s.print(shown)
	})
	cmd.Flags().StringVar(&request.As, "as", "", "workflow id for the new run (default: the original's)")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "only show what would run again")
	cmd.Flags().BoolVar(&request.Force, "force", false, "go ahead despite the caution that a dry run shows")
	t.runFlag(cmd)
	noteFlags(cmd, &request.Intervention)
	return cmd
}

type fork struct {
	receipt
	Original string     `json:"original_run_id"`
	Step     int        `json:"step"`
	Again    []pastStep `json:"steps_run_again"`
	Messages int        `json:"messages_delivered_again"`
	Caution  string     `json:"caution,omitempty"`
}

type pastStep struct {
	Step    int               `json:"step"`
	Kind    protocol.StepKind `json:"kind"`
	Name    string            `json:"name,omitempty"`
	Outcome string            `json:"outcome"`
}

func (f fork) rows() [][]string {
	rows := [][]string{{"ID", f.WorkflowID}, {"Outcome", f.Outcome}, {"New run", f.RunID}, {"Original", f.Original}, {"From step", strconv.Itoa(f.Step)}}
	for _, s := range f.Again {
		rows = append(rows, []string{"Not kept", fmt.Sprintf("%v (%s)", pending{Step: s.Step, Kind: s.Kind, Name: s.Name}, s.Outcome)})
	}
	if f.Messages > 0 {
		rows = append(rows, []string{"Messages", fmt.Sprintf("%d delivered again", f.Messages)})
	}
	return filled(append(rows, []string{"Caution", f.Caution}))
}
