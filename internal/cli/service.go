package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func serviceCommand() *cobra.Command {
	return targeted("service", "Publish operations for other namespaces, and call them", func(t *target) []*cobra.Command {
		return []*cobra.Command{
			t.command("list", "List the operations, and the endpoints that are linked elsewhere", (*session).listServices),
			t.publishCommand(),
			t.command("link ENDPOINT NAMESPACE", "Send calls of an endpoint to the one in another namespace", func(s *session, args []string) error {
				err := protocol.CheckNamespace(args[1])
				if err == nil {
					_, err = s.engine.PutService(s.ctx, protocol.PutServiceRequest{Entry: protocol.CatalogEntry{Ref: history.OperationRef{Endpoint: args[0]}, Target: args[1]}})
				}
				return s.conclude(args[0], "linked", err)
			}),
			t.command("remove ENDPOINT[/SERVICE[/OPERATION]]", "Remove one that has nothing under it", func(s *session, args []string) error {
				_, err := s.engine.RemoveService(s.ctx, operationRef(args[0]))
				return s.conclude(args[0], "removed", err)
			}),
			t.callCommand(),
		}
	})
}

func operationRef(path string) (ref history.OperationRef) {
	ref.Endpoint, path, _ = strings.Cut(path, "/")
	ref.Service, ref.Operation, _ = strings.Cut(path, "/")
	return ref
}

type catalogRow struct {
	Name    string   `json:"name"`
	Kind    string   `json:"kind"`
	Handler string   `json:"handler"`
	Allow   []string `json:"allow_callers,omitempty"`
}

func (r catalogRow) rows() [][]string {
	return [][]string{{r.Name, r.Kind, r.Handler, strings.Join(r.Allow, ",")}}
}

func (s *session) listServices([]string) error {
	settings, err := s.engine.Settings(s.ctx, protocol.None{})
	if err != nil {
		return err
	}
	rows := s.heading("NAME", "KIND", "SERVED BY", "ALLOWS")
	for _, e := range settings.Catalog {
		if e.Target != "" {
			rows = append(rows, catalogRow{Name: e.Ref.String(), Kind: "link", Handler: e.Target})
		} else if e.Ref.Operation != "" {
			rows = append(rows, catalogRow{e.Ref.String(), string(e.Binding.Kind), e.Binding.Name, e.Boundary.Allow})
		}
	}
	return s.print(rows...)
}

var bindingKinds = map[string]history.BindingKind{
	"workflow": history.BindWorkflow, "activity": history.BindActivity, "signal": history.BindSignal, "update": history.BindUpdate, "query": history.BindQuery,
}

func (t *target) publishCommand() *cobra.Command {
	var e protocol.CatalogEntry
	cmd := t.command("publish ENDPOINT/SERVICE/OPERATION KIND NAME", "Have a workflow, activity, signal, update or query serve an operation", func(s *session, args []string) error {
		if e.Ref, e.Binding.Kind, e.Binding.Name = operationRef(args[0]), bindingKinds[args[1]], args[2]; e.Ref.Operation == "" {
			return usagef("%q is not ENDPOINT/SERVICE/OPERATION", args[0])
		} else if e.Binding.Kind == "" {
			return usagef("KIND is one of %v, not %q", slices.Sorted(maps.Keys(bindingKinds)), args[1])
		}
		_, err := s.engine.PutService(s.ctx, protocol.PutServiceRequest{Entry: e})
		return s.conclude(args[0], "published", err)
	})
	flags := cmd.Flags()
	flags.StringVar(&e.Binding.Queue, "queue", "", "queue of the workflow or activity")
	flags.StringVar(&e.Binding.WorkflowID, "workflow-id", "", "workflow that calls go to (default: each caller chooses)")
	flags.DurationVar(&e.Binding.Timeout, "deadline", 0, "how long a call may take")
	flags.StringSliceVar(&e.Boundary.Allow, "allow", nil, "the only other namespaces that may call")
	flags.StringSliceVar(&e.Boundary.Deny, "deny", nil, "namespaces that may not")
	flags.IntVar(&e.Boundary.PerMinute, "per-minute", 0, "most new calls in a minute, at each server")
	flags.IntVar(&e.Boundary.InFlight, "in-flight", 0, "most calls at once")
	flags.BoolVar(&e.Boundary.Suspended, "suspended", false, "reject every new call")
	return cmd
}

type callResult struct {
	ID      string              `json:"service_call_id,omitempty"`
	Outcome history.CallOutcome `json:"outcome"`
	ending
}

func (r callResult) rows() [][]string { return result{ending: r.ending}.rows() }

func (t *target) callCommand() *cobra.Command {
	var r protocol.CallRequest
	cmd := t.command("call ENDPOINT/SERVICE/OPERATION [ARGUMENT...]", "Call an operation, and print its result", func(s *session, args []string) (err error) {
		r.Operation, r.Key = operationRef(args[0]), cmp.Or(r.Key, rand.Text())
		if r.Input, err = s.arguments(args[1:]); err != nil {
			return err
		}
		call, err := s.engine.Call(s.ctx, r)
		if err == nil && call.Outcome == history.CallAccepted {
			call, err = s.engine.DescribeCall(s.ctx, protocol.CallLookup{Operation: r.Operation, Namespace: r.Namespace, ID: call.ID, Wait: true})
		}
		if err != nil {
			return err
		}
		ending, err := s.ending(call.Result, call.Failure)
		if err == nil && call.Failure != nil {
			err = fmt.Errorf("%w: the call ended as %s: %s", errUnfinished, call.Outcome, call.Failure.Message)
		}
		return errors.Join(s.print(callResult{call.ID, call.Outcome, ending}), err)
	})
	cmd.Long = cmd.Short + ".\n\n" + argumentsHelp
	cmd.Flags().StringVar(&r.Key, "key", "", "makes the call safe to repeat")
	cmd.Flags().StringVar(&r.Namespace, "in", "", "namespace that publishes the operation")
	cmd.Flags().StringVar(&r.Options.WorkflowID, "workflow-id", "", "workflow to start or to send to")
	return cmd
}
