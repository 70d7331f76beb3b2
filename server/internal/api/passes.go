package api

import (
	"cmp"
	"slices"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// The engine does all that these passes do by itself. They let an operator see a backlog, and hurry it.

// scanLimit bounds one pass, as the contract does.
const scanLimit = 100

type scan struct {
	Limit    int  `json:"scan_limit"`
	Pressure bool `json:"scan_pressure"`
}

func scanOf(found int) scan { return scan{scanLimit, found == scanLimit} }

type systemPass struct {
	Limit        *int64       `json:"limit"`
	RunIDs       list[string] `json:"run_ids"`
	ExecutionIDs list[string] `json:"execution_ids"`
	WorkflowID   string       `json:"instance_id"`
}

func (in *systemPass) limit(p *problems) int {
	if max(len(in.RunIDs), len(in.ExecutionIDs)) > scanLimit {
		p.add("request", "may name at most %d ids", scanLimit)
	}
	return int(p.between("limit", in.Limit, 1, scanLimit, scanLimit))
}

type passReply struct {
	Processed int          `json:"processed"`
	Pruned    *int         `json:"pruned,omitempty"`
	Enforced  *int         `json:"enforced,omitempty"`
	Skipped   int          `json:"skipped"`
	Failed    int          `json:"failed"` // a failure refuses the whole request
	Results   []passResult `json:"results"`
}

type passResult struct {
	RunID       string `json:"run_id,omitempty"`
	ExecutionID string `json:"execution_id,omitempty"`
	Outcome     string `json:"outcome"`
	Reason      string `json:"reason,omitempty"`
}

// passOf reports each that was asked for and not done as skipped.
func passOf(asked, done []string, outcome, whyNot string, about func(id string) passResult) passReply {
	out := passReply{Results: each(done, about)}
	for i := range out.Results {
		out.Results[i].Outcome = outcome
	}
	for _, id := range asked {
		if !slices.Contains(done, id) {
			skipped := about(id)
			skipped.Outcome, skipped.Reason = "skipped", whyNot
			out.Results, out.Skipped = append(out.Results, skipped), out.Skipped+1
		}
	}
	out.Processed = len(out.Results)
	return out
}

func runIDOf(ref protocol.RunRef) string { return ref.RunID.String() }

type retentionReply struct {
	Namespace string `json:"namespace"`
	retention
	Cutoff optional `json:"cutoff"`
	Count  int      `json:"expired_run_count"`
	RunIDs []string `json:"expired_run_ids"`
	scan
}

func retentionStatus(c *call) (retentionReply, error) {
	found, err := c.namespace.Prune(c.ctx, protocol.PruneRequest{Limit: scanLimit, DryRun: true})
	return retentionReply{c.namespaceName, retentionOf(found.Retention), wholeSecond(found.Cutoff), len(found.Runs), each(found.Runs, runIDOf), scanOf(len(found.Runs))}, err
}

func retentionPass(c *call, in *systemPass) (passReply, error) {
	request := protocol.PruneRequest{Limit: in.limit(&c.problems), Only: each(in.RunIDs, func(text string) history.RunID {
		id, _ := history.ParseRunID(text) // any other text is the id of no run
		return id
	})}
	if err := c.err(); err != nil {
		return passReply{}, err
	}
	pruned, err := c.namespace.Prune(c.ctx, request)
	out := passOf(in.RunIDs, each(pruned.Runs, runIDOf), "pruned", "run_not_expired", func(id string) passResult { return passResult{RunID: id} })
	out.Pruned = new(len(pruned.Runs))
	return out, err
}

func timedOutIn(run engine.Overdue) []string { return each(run.TimedOut, run.RunID.StepID) }

type timeoutReply struct {
	Count int      `json:"expired_count"`
	IDs   []string `json:"expired_execution_ids"`
	scan
}

func timeoutStatus(c *call) (timeoutReply, error) {
	overdue, err := c.namespace.Overdue(c.ctx, scanLimit)
	ids := append([]string{}, slices.Concat(each(overdue, timedOutIn)...)...)
	return timeoutReply{len(ids), ids, scanOf(len(overdue))}, err
}

func timeoutPass(c *call, in *systemPass) (passReply, error) {
	woken, err := c.wake(in, func(run engine.Overdue) bool {
		return slices.ContainsFunc(timedOutIn(run), func(id string) bool { return len(in.ExecutionIDs) == 0 || slices.Contains(in.ExecutionIDs, id) })
	})
	enforced := slices.Concat(each(woken, timedOutIn)...)
	out := passOf(in.ExecutionIDs, enforced, "enforced", "no_deadline_expired", func(id string) passResult { return passResult{ExecutionID: id} })
	out.Enforced = new(len(enforced))
	return out, err
}

// wake returns those of the wanted runs that it changed.
func (c *call) wake(in *systemPass, wanted func(engine.Overdue) bool) (woken []engine.Overdue, _ error) {
	limit := in.limit(&c.problems)
	if err := c.err(); err != nil {
		return nil, err
	}
	overdue, err := c.namespace.Overdue(c.ctx, scanLimit)
	for _, run := range overdue {
		if len(woken) == limit || !wanted(run) {
			continue
		} else if changed, err := c.namespace.Wake(c.ctx, run.WorkflowID); err != nil {
			return woken, err
		} else if changed {
			woken = append(woken, run)
		}
	}
	return woken, err
}

// A run's tasks are committed with its state, so none is ever missing.
type repairReply struct {
	Policy struct {
		Limit    int    `json:"scan_limit"`
		Strategy string `json:"scan_strategy"`
	} `json:"policy"`
	Candidates struct {
		Total    int      `json:"total_candidates"`
		Existing int      `json:"existing_task_candidates"`
		Missing  int      `json:"missing_task_candidates"`
		Oldest   optional `json:"oldest_task_candidate_created_at"`
		scan
	} `json:"candidates"`
}

func repairStatus(c *call) (out repairReply, _ error) {
	overdue, err := c.namespace.Overdue(c.ctx, scanLimit)
	out.Policy.Limit, out.Policy.Strategy = scanLimit, "longest_overdue_first"
	if out.Candidates.Total, out.Candidates.Existing, out.Candidates.scan = len(overdue), len(overdue), scanOf(len(overdue)); len(overdue) > 0 {
		out.Candidates.Oldest = timeOf(overdue[0].Since)
	}
	return out, err
}

type repairPassReply struct {
	Throttled        bool        `json:"throttled"`
	Selected         int         `json:"selected_existing_task_candidates"`
	SelectedMissing  int         `json:"selected_missing_task_candidates"`
	Repaired         int         `json:"repaired_existing_tasks"`
	RepairedMissing  int         `json:"repaired_missing_tasks"`
	Dispatched       int         `json:"dispatched_tasks"`
	ExistingFailures [0]struct{} `json:"existing_task_failures"`
	MissingFailures  [0]struct{} `json:"missing_run_failures"`
}

func repairPass(c *call, in *systemPass) (repairPassReply, error) {
	woken, err := c.wake(in, func(run engine.Overdue) bool {
		return cmp.Or(in.WorkflowID, run.WorkflowID) == run.WorkflowID && (len(in.RunIDs) == 0 || slices.Contains(in.RunIDs, run.RunID.String()))
	})
	return repairPassReply{Selected: len(woken), Repaired: len(woken), Dispatched: len(woken)}, err
}
