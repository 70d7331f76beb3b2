package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// An ending is how a run closed.
type ending struct {
	Result  json.RawMessage `json:"result,omitempty"`
	Failure *failure        `json:"failure,omitempty"`
}

type failure struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

func (f *failure) String() string {
	if f == nil {
		return ""
	}
	return strings.TrimPrefix(f.Type+": "+f.Message, ": ")
}

func endingOf(outcome protocol.Outcome) ending {
	e := ending{Result: plain(outcome.Result)}
	if f := outcome.Failure; f != nil {
		e.Failure = &failure{f.Type, f.Message}
	}
	return e
}

// ending fetches a result that is stored outside history.
func (s *session) ending(result history.Payload, failure *history.Failure) (_ ending, err error) {
	if r, stored := result.Reference(); stored {
		result, err = s.engine.Fetch(s.ctx, r)
	}
	return endingOf(protocol.Outcome{Result: result, Failure: failure}), err
}

type result struct {
	WorkflowID string          `json:"workflow_id"`
	RunID      string          `json:"run_id"`
	Status     protocol.Status `json:"status"`
	ending
}

func (r result) rows() [][]string {
	if r.Result == nil {
		return nil
	}
	return [][]string{{string(r.Result)}}
}

func (t *target) resultCommand() *cobra.Command {
	return t.aboutRun("result ID", "Wait for a run to close, and print its result", func(s *session, ref protocol.RunRef, _ []string) error {
		ref, err := s.pin(ref)
		if err != nil {
			return err
		}
		return s.result(ref)
	})
}

// pin names the current run. A wait outlasts an outage, so this is also what
// reports a server that is not there.
func (s *session) pin(ref protocol.RunRef) (protocol.RunRef, error) {
	page, err := s.engine.History(s.ctx, protocol.HistoryRequest{RunRef: ref, After: math.MaxInt64})
	ref.RunID = page.RunID
	return ref, err
}

func (s *session) result(ref protocol.RunRef) error {
	outcome, err := s.engine.Await(s.ctx, ref)
	for err == nil && !outcome.Next.IsZero() {
		ref.RunID = outcome.Next
		outcome, err = s.engine.Await(s.ctx, ref)
	}
	if err != nil {
		return fmt.Errorf("waiting for workflow %q: %w", ref.WorkflowID, err)
	}
	ending, err := s.ending(outcome.Result, outcome.Failure)
	if err != nil {
		return err
	}
	r := result{ref.WorkflowID, outcome.RunID.String(), outcome.Status, ending}
	if r.Failure != nil {
		err = fmt.Errorf("%w: the status of workflow %q is %s: %v", errUnfinished, ref.WorkflowID, r.Status, r.Failure)
	}
	return errors.Join(s.print(r), err)
}
