package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/board"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

const (
	// maxQueries bounds those that wait for an answer at one engine.
	maxQueries = 1024
	// publishAfter is how long a question waits for a worker at this engine before the
	// other engines are told of it.
	publishAfter = 25 * time.Millisecond
	// askAgainAfter is how long a worker has to answer before another is asked too, and
	// how long a query waits for a first worker to register.
	askAgainAfter = 3 * time.Second
)

// Query implements [protocol.Engine].
func (n *Namespace) Query(ctx context.Context, request protocol.QueryRequest) (reply protocol.QueryReply, err error) {
	q, err := n.Question(ctx, request)
	if err != nil {
		return reply, err
	}
	return n.Ask(ctx, q)
}

// Question returns what a worker must be asked, unless the query is refused at the door.
func (n *Namespace) Question(ctx context.Context, request protocol.QueryRequest) (q protocol.Question, err error) {
	if err := cmp.Or(request.Check(), n.verify(ctx, request.Values())); err != nil {
		return q, err
	}
	var run kernel.Run
	if err := n.inspect(ctx, request.RunRef, func(s *kernel.State) { run, q = s.Run, s.Question(request) }); err != nil {
		return q, err
	}
	refusal, _, err := n.engine.judge(ctx, run, knock{kind: protocol.QueryMessage, name: request.Name, input: request.Input})
	return q, cmp.Or(n.engine.storeError(ctx, err), refusal)
}

// Ask returns the first answer that a worker at any engine gives.
func (n *Namespace) Ask(ctx context.Context, q protocol.Question) (reply protocol.QueryReply, err error) {
	e := n.engine
	defer e.queries.Add(-1)
	if e.queries.Add(1) > maxQueries {
		return reply, protocol.OverLimit.Errorf("%d queries are already waiting for workers", maxQueries)
	}
	asking, done := context.WithCancel(ctx)
	defer done()
	answered, overdue := make(chan protocol.Answer, 1), time.After(protocol.QueryTerm)
	notice, patience := n.offer(asking, q, answered), time.After(askAgainAfter)
	for {
		select {
		case a := <-answered:
			if a.Refusal != "" && a.Failure != nil {
				return reply, a.Refusal.Errorf("%s", a.Failure.Message)
			}
			return protocol.QueryReply{RunID: q.RunID, Result: a.Result, Failure: a.Failure}, nil
		case <-patience:
			if err := n.needAnswerer(ctx, q); err != nil && !e.board.Taken(notice) {
				return reply, err
			}
			notice, patience = n.offer(asking, q, answered), time.After(askAgainAfter)
		case <-overdue:
			return reply, ErrQueryTimeout
		case <-ctx.Done():
			return reply, ctx.Err()
		case <-e.running.Done():
			return reply, protocol.Shutdown
		}
	}
}

// needAnswerer refuses a question only if it is known that no registered worker may be given it.
func (n *Namespace) needAnswerer(ctx context.Context, q protocol.Question) error {
	mayAnswer := func(w store.Worker) bool {
		return slices.Contains(w.Workflows, q.Workflow) && board.Suits(q, w.BuildID, n.engine.rollouts.Draining(n.name, q.Queue, w.BuildID))
	}
	workers, err := n.engine.store.Workers(ctx, n.name, q.Queue, maxContracts)
	if err == nil && !slices.ContainsFunc(workers, mayAnswer) {
		if q.Build != "" {
			return protocol.NoWorker.Errorf("none of build %q is registered for workflow %q on queue %q", q.Build, q.Workflow, q.Queue)
		}
		return protocol.NoWorker.Errorf("none is registered for workflow %q on queue %q", q.Workflow, q.Queue)
	}
	return nil
}

// ErrQueryTimeout means that a query's term has passed.
var ErrQueryTimeout = protocol.Unanswered.Errorf("no worker answered within %v", protocol.QueryTerm)

// offer keeps a question on the board, and if need be in the database, until asking ends.
func (n *Namespace) offer(asking context.Context, q protocol.Question, answered chan protocol.Answer) *board.Notice {
	e := n.engine
	q.ID = rand.Text()
	notice := &board.Notice{Question: q, Namespace: n.name, ExpiresAt: e.now().Add(protocol.QueryTerm), Answered: answered}
	e.board.Post(notice)
	e.spawn(func(ctx context.Context) {
		published := e.wait(asking, nil, time.After(publishAfter)) == nil && !e.board.Taken(notice)
		if published {
			_ = e.store.PutQuestion(ctx, n.name, q, notice.ExpiresAt) // it is offered again
		}
		_ = e.wait(asking, nil, nil)
		if e.board.Withdraw(notice); published {
			_ = e.store.RemoveQuestion(ctx, n.name, q.ID, e.now()) // or else it expires
		}
	})
	return notice
}

// Questions implements [protocol.Engine].
func (n *Namespace) Questions(ctx context.Context, request protocol.QuestionsRequest) (reply protocol.Questions, err error) {
	if request.Slots < 1 {
		return reply, protocol.Invalid.Errorf("a poll needs a free slot")
	}
	reply.Questions, err = n.awaitQuestions(ctx, request)
	return reply, err
}

// AwaitQuestion returns once there is one for the worker, and leaves it.
func (n *Namespace) AwaitQuestion(ctx context.Context, w *store.Worker) error {
	_, err := n.awaitQuestions(ctx, protocol.QuestionsRequest{Queue: w.Queue, Names: w.Workflows, Build: w.BuildID})
	return err
}

func (n *Namespace) awaitQuestions(ctx context.Context, request protocol.QuestionsRequest) ([]protocol.Question, error) {
	e := n.engine
	posted, stop := e.board.Watch(n.name, request.Queue)
	defer stop()
	for {
		draining := e.rollouts.Draining(n.name, request.Queue, request.Build)
		if taken, more := e.board.Take(n.name, request, draining, e.now()); len(taken) > 0 || more {
			return taken, nil
		}
		if err := e.wait(ctx, posted, nil); err != nil {
			return nil, err
		}
	}
}

// Answer implements [protocol.Engine]. One that nobody here waits for may be for another engine.
func (n *Namespace) Answer(ctx context.Context, a protocol.Answer) (protocol.None, error) {
	e := n.engine
	if err := cmp.Or(a.Check(), n.verify(ctx, a.Values())); err != nil || e.passAnswer(n.name, a) {
		return protocol.None{}, err
	}
	e.spawn(func(ctx context.Context) { _ = e.store.RemoveQuestion(ctx, n.name, "", e.now()) }) // earlier answers that came too late
	return protocol.None{}, e.storeError(ctx, e.store.PutAnswer(ctx, n.name, a, e.now().Add(protocol.QueryTerm)))
}

// passAnswer reports whether the question was asked here.
func (e *Engine) passAnswer(namespace string, a protocol.Answer) bool {
	notice := e.board.Find(namespace, a.ID)
	if notice == nil || notice.Answered == nil {
		return false
	}
	select {
	case notice.Answered <- a:
	default:
	}
	return true
}

// readQuestions brings the board up to date with those of the other engines.
func (e *Engine) readQuestions(ctx context.Context) error {
	rows, err := e.store.Questions(ctx, e.now())
	if err != nil {
		return err
	}
	open := map[*board.Notice]bool{}
	for _, row := range rows {
		if err := e.readQuestion(ctx, row); err != nil {
			return err
		}
		open[e.board.Find(row.Namespace, row.ID)] = !row.Answered
	}
	e.board.Remove(func(n *board.Notice) bool { return n.Answered == nil && !open[n] })
	return nil
}

func (e *Engine) readQuestion(ctx context.Context, row store.QuestionRow) error {
	switch notice := e.board.Find(row.Namespace, row.ID); {
	case notice == nil && !row.Answered:
		q, err := e.store.Question(ctx, row)
		if q != nil {
			e.board.Post(&board.Notice{Question: *q, Namespace: row.Namespace, ExpiresAt: row.ExpiresAt})
		}
		return err
	case notice != nil && notice.Answered != nil && row.Answered:
		a, err := e.store.Answer(ctx, row)
		if a == nil {
			return err
		}
		e.passAnswer(row.Namespace, *a)
		return e.store.RemoveQuestion(ctx, row.Namespace, row.ID, e.now())
	}
	return nil
}
