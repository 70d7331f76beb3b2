package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/oklog/ulid/v2"
	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A receipt says what a command did to which run.
type receipt struct {
	Outcome    string `json:"outcome"`
	WorkflowID string `json:"workflow_id"`
	RunID      string `json:"run_id"`
}

func (r receipt) rows() [][]string {
	return [][]string{{fmt.Sprintf("%s: %s (run %s)", r.WorkflowID, r.Outcome, r.RunID)}}
}

func (s *session) acknowledge(outcome, workflowID string, run history.RunID) error {
	return s.print(receipt{outcome, workflowID, run.String()})
}

func (t *target) startCommand() *cobra.Command {
	var request protocol.StartRequest
	var tags tagFlags
	var wait, activity bool
	cmd := &cobra.Command{
		Use:   "start WORKFLOW [ARGUMENT...]",
		Short: "Start a workflow",
		Long: "Start a workflow. With --id it is safe to repeat: the same input gives the same run.\n\n" +
			argumentsHelp,
		Example: `  perdure workflow start place-order '{"Item":"mug"}' --id order-42 --wait`,
		Args:    asInUse,
		RunE: t.run(func(s *session, args []string) (err error) {
			request.Workflow, request.WorkflowID = args[0], cmp.Or(request.WorkflowID, ulid.Make().String())
			if request.Input, err = s.arguments(args[1:]); err != nil {
				return err
			}
			if request.Tags, err = tags.read(s); err != nil {
				return err
			}
			if activity {
				request.Workflow, request.Activity = protocol.ActivityHost, &history.ActivityScheduled{ActivityRef: history.ActivityRef{Name: args[0]}}
			}
			switch run, err := s.engine.Start(s.ctx, request); {
			case err != nil:
				return err
			case wait:
				return s.result(run.RunRef)
			case run.Existed:
				return s.acknowledge("existed", run.WorkflowID, run.RunID)
			default:
				return s.acknowledge("started", run.WorkflowID, run.RunID)
			}
		}),
	}
	cmd.Flags().StringVar(&request.WorkflowID, "id", "", "workflow id (default: a new one)")
	cmd.Flags().StringVar(&request.Queue, "queue", protocol.DefaultQueue, "queue on which the run waits for a worker")
	tags.add(cmd)
	placementFlags(cmd, &request.Placement)
	cmd.Flags().BoolVar(&activity, "activity", false, "take the name for an activity's, and run that by itself")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the result, and print that")
	return cmd
}

const reasonHelp = "why, for the run's history"

func (t *target) cancelCommand() *cobra.Command {
	var request protocol.CancelRequest
	var now bool
	cmd := t.aboutRun("cancel ID", "Ask a run's code to clean up and end", func(s *session, ref protocol.RunRef, _ []string) error {
		if now {
			return s.stop(ref, protocol.Cancelled, request.Reason)
		}
		request.RunRef = ref
		switch reply, err := s.engine.Cancel(s.ctx, request); {
		case errors.Is(err, protocol.Unsupported):
			return fmt.Errorf("%w; use --now", err)
		case err != nil:
			return err
		case reply.Status == protocol.Running:
			return s.acknowledge("cancelling", ref.WorkflowID, reply.RunID)
		default:
			return s.acknowledge(string(reply.Status), ref.WorkflowID, reply.RunID)
		}
	})
	cmd.Flags().StringVar(&request.Reason, "reason", "", reasonHelp)
	cmd.Flags().DurationVar(&request.Cleanup, "cleanup", protocol.DefaultCleanup, "how long the code has before the run is closed regardless")
	cmd.Flags().BoolVar(&now, "now", false, "close it as cancelled at once, without telling its code")
	cmd.MarkFlagsMutuallyExclusive("now", "cleanup")
	return cmd
}

func (t *target) terminateCommand() *cobra.Command {
	var reason string
	cmd := t.aboutRun("terminate ID", "Close a run at once, without telling its code", func(s *session, ref protocol.RunRef, _ []string) error {
		return s.stop(ref, protocol.Terminated, reason)
	})
	cmd.Flags().StringVar(&reason, "reason", "", reasonHelp)
	return cmd
}

func (s *session) stop(ref protocol.RunRef, as protocol.Status, reason string) error {
	reply, err := s.engine.Stop(s.ctx, protocol.StopRequest{RunRef: ref, As: as, Reason: reason})
	if err != nil {
		return err
	}
	return s.acknowledge(string(as), ref.WorkflowID, reply.RunID)
}
