package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/session"
	"github.com/perdure-dev/perdure/internal/store"
)

// A placing is one look at a session that has tasks.
type placing struct {
	engine *Engine
	now    history.Time
	tasks  []store.SessionTask
	roll   roll
	// terms and line are those of the first task that waits.
	terms *history.Session
	first store.SessionTask
	line  store.Line

	orders map[int]kernel.Place // by index in tasks
	want   string               // what it needs of a worker, if it found none
	freed  bool                 // whether its worker now has room for another
}

func (p *placing) keep(ctx context.Context, key store.SessionKey, rolls rollCalls) error {
	e, n := p.engine, &Namespace{engine: p.engine, name: key.Namespace}
	read, err := e.store.Session(ctx, key)
	if err == nil {
		p.tasks, err = e.store.SessionTasks(ctx, key, max(read.Terms.Concurrency, 1)+1)
	}
	if i := slices.IndexFunc(p.tasks, func(t store.SessionTask) bool { return !t.Leased }); i >= 0 && err == nil {
		p.first = p.tasks[i]
		err = e.tryUpdate(ctx, kernel.Key{Namespace: n.name, WorkflowID: p.first.WorkflowID}, func(t *turn) error {
			if t.state.Run.ID == p.first.RunID {
				p.terms = t.state.SessionOf(p.first.Step)
			}
			p.line = store.Line{Namespace: n.name, Queue: p.first.Queue, Kind: protocol.ActivityTask, Name: p.first.Name, Build: t.state.Run.BuildOn(p.first.Queue)}
			return nil
		})
		if err == nil {
			p.roll, err = rolls.of(ctx, n, cmp.Or(read.Queue, p.first.Queue))
		}
	}
	if err != nil {
		return err
	}
	p.now = e.now()
	after, err := e.store.ChangeSession(ctx, key, p.now, func(ctx context.Context, tx store.SessionTx, s *session.Session) error {
		if p.orders = map[int]kernel.Place{}; s.Revision != read.Revision { // so its tasks may have changed too
			e.noteSessions(key.Namespace, key.ID)
			return nil
		}
		return p.decide(ctx, tx, s)
	})
	if err != nil {
		return err
	}
	p.freed = read.Held() && !after.Held()
	return together(slices.Sorted(maps.Keys(p.orders)), func(i int) error {
		task, order := p.tasks[i], p.orders[i]
		order.RunID, order.Step, order.ReadyAt = task.RunID, task.Step, task.ReadyAt
		return unlessBusy(e.tryUpdate(ctx, kernel.Key{Namespace: n.name, WorkflowID: task.WorkflowID}, func(t *turn) error {
			if !t.state.Exists() {
				return nil
			}
			return t.apply(order)
		}))
	})
}

// decide leaves a task that is leased to end by itself, since its work may yet be reported.
func (p *placing) decide(ctx context.Context, tx store.SessionTx, s *session.Session) error {
	s.Keep(func(active session.Task) bool {
		return slices.ContainsFunc(p.tasks, func(t store.SessionTask) bool { return t.Task == active })
	}, p.now)
	if p.terms == nil {
		return nil
	}
	s.Review(p.engine.isAlive(s.Holder, p.roll), p.now)
	if !s.Held() && s.Refuses(*p.terms, p.first.Queue, p.now) == "" && (s.Exists() || !p.terms.MustExist) {
		if err := p.acquire(ctx, tx, s); err != nil {
			return err
		}
	}
	for i, task := range p.tasks {
		switch refusal := s.Refuses(*p.terms, task.Queue, p.now); {
		case task.Leased:
		case task.Name == protocol.CloseSession && (len(s.Active) == 0 || refusal != ""):
			s.End(session.Closed, p.now)
			p.orders[i] = kernel.Place{Result: &protocol.Result{Value: history.Payload(avro.NullFrame)}}
		case refusal != "":
			p.orders[i] = kernel.Place{Result: &protocol.Result{Failure: refusal.Failure(p.terms.ID)}}
		case !s.Held() || task.Name == protocol.CloseSession:
			return nil
		case task.Name == protocol.OpenSession:
			p.orders[i] = kernel.Place{Result: &protocol.Result{Value: avro.Text(s.Holder.ID)}}
		case s.Admit(task.Task) && task.Pin != kernel.PinTo(s.Holder.ID):
			p.orders[i] = kernel.Place{Worker: s.Holder.ID}
		}
	}
	return nil
}

// acquire tries the workers in an order of the session's own, which spreads sessions among them.
func (p *placing) acquire(ctx context.Context, tx store.SessionTx, s *session.Session) error {
	requirements := slices.Concat(s.Terms.Requirements, p.terms.Requirements)
	able := slices.DeleteFunc(slices.Clone(p.roll.workers), func(w store.Worker) bool {
		line := p.line
		if line.Name == protocol.OpenSession && len(w.Activities) > 0 {
			line.Name = w.Activities[0]
		}
		return w.Sessions == 0 || !w.Live(p.now) || !p.engine.serves(&w, line) || len(session.Lacks(w.Capabilities, requirements)) > 0
	})
	rank := func(w store.Worker) int64 {
		return history.Digest(p.terms.ID+"\n"+w.ID, history.Payload(avro.NullFrame))
	}
	slices.SortFunc(able, func(a, b store.Worker) int { return cmp.Compare(rank(a), rank(b)) })
	for _, w := range able {
		if room, err := tx.HasRoom(ctx, &w); err != nil {
			return err
		} else if room {
			if s.Acquire(w.Holder(), *p.terms, p.first.Queue, p.now); p.terms.OfRun {
				s.Owner = cmp.Or(s.Owner, p.first.Run)
			}
			return nil
		}
	}
	p.want = fmt.Sprintf("%v %q", p.line, requirements)
	return nil
}
