package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

type queryRequest struct {
	Input json.RawMessage `json:"input"`
}

// A shownResult has both forms, since only some clients read Avro.
type shownResult struct {
	Result         plain    `json:"result"`
	ResultEnvelope envelope `json:"result_envelope"`
	Omitted        bool     `json:"payload_preview_omitted,omitempty"`
}

func (c *call) showResult(result history.Payload) shownResult {
	out := shownResult{ResultEnvelope: c.envelope(result)}
	if r, stored := result.Reference(); stored && r.Size > c.previewUpTo {
		out.Omitted = true
	} else {
		out.Result = plain(out.ResultEnvelope)
	}
	return out
}

type queryReply struct {
	WorkflowID string `json:"workflow_id"`
	RunID      string `json:"run_id"`
	QueryName  string `json:"query_name"`
	shownResult
}

func query(c *call, in *queryRequest) (out queryReply, err error) {
	request := protocol.QueryRequest{Name: c.name("query_name", c.block.Name), Input: c.arguments("input", in.Input)}
	if request.RunRef, err = c.run(); err != nil {
		return out, err
	}
	q, err := c.namespace.Question(c.ctx, request)
	if err != nil {
		return out, err
	}
	if q.Status != protocol.Running && wireStatus(q.Status) != "completed" {
		return out, protocol.RunClosed.Errorf("the status of workflow %q is %s", q.WorkflowID, q.Status)
	}
	c.block.RunID = q.RunID.String()
	switch answer, err := c.namespace.Ask(c.ctx, q); {
	case errors.Is(err, engine.ErrQueryTimeout):
		return out, refuse(http.StatusGatewayTimeout, "query_worker_timeout", "%v", err)
	case errors.Is(err, protocol.OverLimit):
		return out, refuse(http.StatusTooManyRequests, "query_task_queue_full", "%v", err)
	case err != nil:
		return out, err
	case answer.Failure != nil:
		return out, refuse(http.StatusConflict, "query_rejected", "%s", answer.Failure.Message)
	default:
		return queryReply{q.WorkflowID, c.block.RunID, q.Name, c.showResult(answer.Result)}, nil
	}
}

// A replayTask is what a worker needs to rebuild a run's state, besides its history.
type replayTask struct {
	WorkflowType string   `json:"workflow_type"`
	Arguments    envelope `json:"workflow_arguments"`
	RunStatus    string   `json:"run_status"`
}

type queryTask struct {
	taskTerms
	replayTask
	ID        string   `json:"query_task_id"`
	Attempt   int      `json:"query_task_attempt"`
	Name      string   `json:"query_name"`
	Arguments envelope `json:"query_arguments"`
}

// pollQueryTask does not keep a worker waiting that has other polls to make.
func (a *API) pollQueryTask(c *call, in *pollRequest) (reply, error) {
	w, wait, err := a.poller(c, in)
	if err != nil {
		return nil, err
	}
	if pollsInTurn(w) {
		wait = 0
	}
	until, cancel := a.longPoll(c.ctx, wait)
	defer cancel()
	found, _ := c.namespace.Questions(until, protocol.QuestionsRequest{Queue: w.Queue, Names: w.Workflows, Slots: 1, Build: w.BuildID}) // it fails only by ending
	if len(found.Questions) == 0 {
		return replyOf(noTask{PollStatus: "empty"}), nil
	}
	q := found.Questions[0]
	events, err := c.span(q.RunRef, 0, unpaged, q.Through)
	if err != nil {
		return nil, err
	}
	events.held = q.Held.Events
	return leased(replyFunc(func(o *objectWriter) {
		o.fields(queryTask{
			taskTerms:  termsOf(q.RunRef, in, history.TimeOf(time.Now().Add(protocol.QueryTerm))).replaying(events),
			replayTask: replayTask{q.Workflow, c.envelope(events.started().Input), wireStatus(q.Status)},
			ID:         q.ID, Attempt: 1, Name: q.Name, Arguments: c.envelope(q.Input),
		})
		events.writeList(o.key("history_events"), workerEvent)
	})), nil
}

type answered struct {
	ID      string `json:"query_task_id"`
	Outcome string `json:"outcome"`
}

// answer takes one that is late or repeated too, as a PHP worker would exit on a refusal.
func answer(c *call, outcome string, a protocol.Answer) (out answered, err error) {
	a.ID = c.name("query_task_id", c.r.PathValue("task"))
	if err := c.err(); err != nil {
		return out, err
	}
	_, err = c.namespace.Answer(c.ctx, a)
	return answered{a.ID, outcome}, err
}

type completeQueryRequest struct {
	Result   json.RawMessage `json:"result"`
	Envelope json.RawMessage `json:"result_envelope"`
}

func completeQueryTask(c *call, in *completeQueryRequest) (answered, error) {
	result := c.payload("result_envelope", in.Envelope, nullValue)
	if isEmpty(in.Envelope) && in.Result != nil {
		result = c.value("result", in.Result)
	}
	return answer(c, "completed", protocol.Answer{Result: result})
}

// A reasonedFailure is why a worker could not answer, or would not approve.
type reasonedFailure struct {
	Failure object[struct {
		failure
		Reason string `json:"reason"`
	}] `json:"failure"`
}

var queryRefusals = map[string]protocol.Code{
	"rejected_unknown_query": protocol.UnknownName, "query_payload_decode_failed": protocol.WrongArguments,
	"query_workflow_state_unavailable": protocol.Unanswered, "query_workflow_type_not_registered": protocol.Unanswered,
}

func failQueryTask(c *call, in *reasonedFailure) (answered, error) {
	given := in.Failure.orZero()
	f := given.read(&c.problems, "failure")
	f.Message = cmp.Or(f.Message, given.Reason, "the worker gave no reason")
	return answer(c, "failed", protocol.Answer{Failure: &f, Refusal: queryRefusals[given.Reason]})
}
