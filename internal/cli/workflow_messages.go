package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// messageCommand returns one that takes a workflow id, a name and arguments.
func (t *target) messageCommand(use, short, long string, body func(s *session, ref protocol.RunRef, name string, input history.Payload) error) *cobra.Command {
	cmd := t.aboutRun(use, short, func(s *session, ref protocol.RunRef, args []string) error {
		input, err := s.arguments(args[1:])
		if err != nil {
			return err
		}
		return body(s, ref, args[0], input)
	})
	cmd.Long = short + long + "\n\n" + argumentsHelp
	return cmd
}

func (t *target) signalCommand() *cobra.Command {
	var key string
	var start protocol.StartRequest
	var startInput []string
	cmd := t.messageCommand("signal ID SIGNAL [ARGUMENT...]", "Send a signal", ", and return once it is on disk.",
		func(s *session, ref protocol.RunRef, name string, input history.Payload) (err error) {
			request := protocol.SignalRequest{RunRef: ref, Name: name, Input: input, RequestID: key}
			if start.Workflow != "" {
				start.WorkflowID, request.Start = ref.WorkflowID, &start
				if start.Input, err = s.arguments(startInput); err != nil {
					return err
				}
			} else if startInput != nil || start.AgainIfClosed || s.cmd.Flags().Changed("queue") {
				return usagef("--input, --queue and --again need --start")
			}
			reply, err := s.engine.Signal(s.ctx, request)
			if err != nil {
				return err
			}
			return s.acknowledge("signalled", ref.WorkflowID, reply.RunID)
		})
	cmd.Flags().StringVar(&key, "key", "", "makes it safe to repeat: a workflow drops a signal whose key it has seen")
	cmd.Flags().StringVar(&start.Workflow, "start", "", "first start this workflow, if none has the id")
	cmd.Flags().StringArrayVar(&startInput, "input", nil, "an ARGUMENT for that start; may be repeated")
	cmd.Flags().StringVar(&start.Queue, "queue", protocol.DefaultQueue, "queue for that start")
	cmd.Flags().BoolVar(&start.AgainIfClosed, "again", false, "start it also if the id's last run has closed")
	return cmd
}

// A reply is what a query or an update came to.
type reply struct {
	WorkflowID string `json:"workflow_id"`
	RunID      string `json:"run_id"`
	UpdateID   string `json:"update_id,omitempty"`
	Status     string `json:"status"`
	ending
}

func (r reply) rows() [][]string {
	switch {
	case r.Result != nil:
		return [][]string{{string(r.Result)}}
	case r.Failure == nil:
		return [][]string{{fmt.Sprintf("%s: update %s is %s", r.WorkflowID, r.UpdateID, r.Status)}}
	}
	return nil
}

var errHandler = errors.New("the workflow's code did not succeed")

func (s *session) showReply(r reply, what string) (err error) {
	if r.Failure != nil {
		err = fmt.Errorf("%w: %s %s: %v", errHandler, what, r.Status, r.Failure)
	}
	return errors.Join(s.print(r), err)
}

func (t *target) queryCommand() *cobra.Command {
	return t.messageCommand("query ID QUERY [ARGUMENT...]", "Ask a workflow about its state", ". A worker that has its code answers.",
		func(s *session, ref protocol.RunRef, name string, input history.Payload) error {
			answer, err := s.engine.Query(s.ctx, protocol.QueryRequest{RunRef: ref, Name: name, Input: input})
			if err != nil {
				return err
			}
			ending, err := s.ending(answer.Result, answer.Failure)
			if err != nil {
				return err
			}
			r := reply{WorkflowID: ref.WorkflowID, RunID: answer.RunID.String(), Status: "completed", ending: ending}
			if r.Failure != nil {
				r.Status = "failed"
			}
			return s.showReply(r, "the query")
		})
}

// stageFlag is how far an update must come before a command returns.
type stageFlag protocol.UpdateStage

var stageNames = []string{"requested", "accepted", "completed"}

func addStageFlag(cmd *cobra.Command) *stageFlag {
	stage := new(stageFlag(protocol.UpdateClosed))
	cmd.Flags().Var(stage, "wait", "return once it is "+strings.Join(stageNames, ", or "))
	completeFrom(cmd, "wait", stageNames...)
	return stage
}

func (*stageFlag) Type() string     { return "stage" }
func (f *stageFlag) String() string { return stageNames[*f] }

func (f *stageFlag) Set(text string) error {
	stage := slices.Index(stageNames, text)
	if stage < 0 {
		return fmt.Errorf("want one of %s", strings.Join(stageNames, ", "))
	}
	*f = stageFlag(stage)
	return nil
}

func (t *target) updateCommand() *cobra.Command {
	var id string
	var until *stageFlag
	cmd := t.messageCommand("update ID UPDATE [ARGUMENT...]", "Send an update", ", and print what its handler returns.",
		func(s *session, ref protocol.RunRef, name string, input history.Payload) error {
			id = cmp.Or(id, ulid.Make().String())
			if _, err := s.engine.Update(s.ctx, protocol.UpdateRequest{RunRef: ref, ID: id, Name: name, Input: input}); err != nil {
				return err
			}
			return s.updateResult(protocol.UpdateWait{WorkflowID: ref.WorkflowID, ID: id, Until: protocol.UpdateStage(*until)})
		})
	cmd.Flags().StringVar(&id, "update-id", "", "makes it safe to repeat, and names it for update-result (default: a new one)")
	until = addStageFlag(cmd)
	return cmd
}

func (t *target) updateResultCommand() *cobra.Command {
	var until *stageFlag
	cmd := t.aboutRun("update-result ID UPDATE-ID", "Wait for an update that was sent before, and print its result", func(s *session, ref protocol.RunRef, args []string) error {
		if _, err := s.pin(ref); err != nil {
			return err
		}
		return s.updateResult(protocol.UpdateWait{WorkflowID: ref.WorkflowID, ID: args[0], Until: protocol.UpdateStage(*until)})
	})
	until = addStageFlag(cmd)
	return cmd
}

func (s *session) updateResult(wait protocol.UpdateWait) error {
	status, err := s.engine.AwaitUpdate(s.ctx, wait)
	if err != nil {
		return fmt.Errorf("waiting for update %s: %w", wait.ID, err)
	}
	ending, err := s.ending(status.Result, status.Failure)
	if err != nil {
		return err
	}
	r := reply{wait.WorkflowID, status.RunID.String(), wait.ID, stageNames[min(status.Stage, protocol.UpdateClosed)], ending}
	if status.Rejected {
		r.Status = "rejected"
	} else if r.Failure != nil {
		r.Status = "failed"
	}
	return s.showReply(r, "update "+wait.ID)
}

type appended struct {
	receipt
	Position int64 `json:"position"`
}

func (a appended) rows() [][]string {
	return [][]string{{fmt.Sprintf("%s: %s at position %d (run %s)", a.WorkflowID, a.Outcome, a.Position, a.RunID)}}
}

func (t *target) appendCommand() *cobra.Command {
	var envelope history.Envelope
	var lifetime time.Duration
	cmd := t.messageCommand("append ID STREAM [ARGUMENT...]", "Add a message to a workflow's stream", ", and return once it is on disk.",
		func(s *session, ref protocol.RunRef, name string, input history.Payload) error {
			if lifetime != 0 {
				envelope.ExpiresAt = history.TimeOf(time.Now().Add(lifetime))
			}
			added, err := s.engine.Append(s.ctx, protocol.AppendRequest{WorkflowID: ref.WorkflowID, Stream: name, Input: input, Envelope: envelope})
			if err != nil {
				return err
			}
			a := appended{receipt{"appended", ref.WorkflowID, added.RunID.String()}, added.Position}
			if added.Repeated && envelope.ID != "" {
				a.Outcome = "existed"
			}
			return s.print(a)
		})
	cmd.Flags().StringVar(&envelope.ID, "key", "", "makes it safe to repeat")
	cmd.Flags().StringVar(&envelope.Correlation, "correlation-id", "", "ties it to another message")
	cmd.Flags().StringVar(&envelope.Reference, "reference", "", "names contents that are kept elsewhere")
	secondsVar(cmd.Flags(), &lifetime, "expires-in", 0, "it is passed over if it has not been received by then (default: never)")
	return cmd
}
