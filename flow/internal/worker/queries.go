package worker

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	// maxQueries is how many are answered at once.
	maxQueries = 64
	// maxReaders is how many runs are kept ready for their next query.
	maxReaders = 100
	// recordWithin is how long a reader waits for the run's own worker to record a decision.
	recordWithin = 2 * time.Second
)

// A reader answers the queries of one run. It has an execution of its own, so a handler
// that is at fault can change nothing that is recorded.
type reader struct {
	turn  chan struct{} // held while using what follows
	users int           // guarded by the lock of readers

	execution *replay.Execution
	known     int64 // the position of the last event that it has been told of
}

type readers struct {
	mu    sync.Mutex
	inUse map[history.RunID]*reader
	idle  *simplelru.LRU[history.RunID, *reader]
}

// answerQueries keeps asking for as many questions as there are free slots.
func (w *worker) answerQueries(ctx context.Context, workflows []string) {
	if len(workflows) == 0 {
		return
	}
	rs := readers{inUse: map[history.RunID]*reader{}}
	rs.idle, _ = simplelru.NewLRU[history.RunID, *reader](maxReaders+1, nil) // fails only for no size
	defer rs.trim(w, 0)
	for busy := make(chan struct{}, maxQueries); awaitSlot(ctx, busy); {
		reply, err := persist(ctx, w, ctx.Done(), w.Engine.Questions, protocol.QuestionsRequest{Queue: w.Queue, Names: workflows, Slots: maxQueries - len(busy), Build: w.Build})
		if err != nil {
			return // the polls for tasks report any refusal
		}
		for _, q := range reply.Questions {
			busy <- struct{}{}
			asking, done := context.WithTimeout(w.working, protocol.QueryTerm)
			context.AfterFunc(asking, func() { <-busy }) // even if the handler never returns
			w.runs.busy.Go(func() {
				defer done()
				r := rs.acquire(q.RunID)
				defer rs.release(ctx, w, q.RunID, r)
				defer context.AfterFunc(asking, func() { rs.abandon(q.RunID, r) })()
				if answer, err := r.answer(asking, w, q); err == nil { // or else it is asked again
					answer.ID = q.ID
					if _, err := persist(asking, w, asking.Done(), w.Engine.Answer, answer); errors.Is(err, protocol.TooLarge) {
						_, _ = w.Engine.Answer(asking, protocol.Answer{ID: q.ID, Failure: w.Failed(err).Failure})
					}
				}
			})
		}
	}
}

func (rs *readers) acquire(id history.RunID) *reader {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := rs.inUse[id]
	if r == nil {
		r, _ = rs.idle.Peek(id)
		rs.idle.Remove(id)
	}
	if r == nil {
		r = &reader{turn: make(chan struct{}, 1)}
	}
	rs.inUse[id] = r
	r.users++
	return r
}

// abandon gives later queries a new reader, as this one's handler may never return.
func (rs *readers) abandon(id history.RunID, r *reader) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.inUse[id] == r {
		delete(rs.inUse, id)
	}
}

func (rs *readers) release(polling context.Context, w *worker, id history.RunID, r *reader) {
	rs.mu.Lock()
	if r.users--; r.users == 0 && rs.inUse[id] == r {
		delete(rs.inUse, id)
		rs.idle.Add(id, r)
	} else if r.users == 0 {
		w.runs.discard(r.execution)
	}
	rs.mu.Unlock()
	if polling.Err() != nil {
		rs.trim(w, 0)
	} else {
		rs.trim(w, min(w.CacheSize, maxReaders))
	}
}

func (rs *readers) trim(w *worker, size int) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for rs.idle.Len() > size {
		_, oldest, _ := rs.idle.RemoveOldest()
		w.runs.discard(oldest.execution)
	}
}

var errNotYet = errors.New("the query cannot be answered yet")

func (r *reader) answer(ctx context.Context, w *worker, q protocol.Question) (answer protocol.Answer, err error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-time.After(recordWithin): // one run must not take every slot
		return answer, errNotYet
	}
	for {
		fresh := r.execution == nil
		if fresh {
			r.execution, r.known = replay.New(q.Workflow, w.Workflows[q.Workflow], history.Run(q.RunRef)), 0
		}
		x := r.execution
		var interrupted error // as for a conversation, only damage is the run's fault
		x.Load = func(payload history.Payload) (history.Payload, error) {
			value, err := w.load(ctx, payload)
			if err != nil && !errors.Is(err, protocol.Damaged) {
				interrupted = err
			}
			return value, err
		}
		if err = r.catchUp(ctx, w, q); err == nil && x.Stalled() && q.Status == protocol.Running {
			err = errNotYet // its answer would lack a message that has been acknowledged
		} else if err == nil {
			answer = x.Query(q.Name, q.Input)
		}
		if err = cmp.Or(err, interrupted); err != nil || x.Fault() != nil || x.Stalled() {
			w.runs.discard(x)
			r.execution = nil
		}
		// One that was kept may have guessed wrong at the end of what it then knew.
		if fresh || x.Fault() == nil {
			return answer, err
		}
	}
}

func (r *reader) catchUp(ctx context.Context, w *worker, q protocol.Question) error {
	x := r.execution
	if x.Fed() >= q.Through {
		return nil
	}
	fetch := func(after int64) (protocol.Page, error) {
		return persist(ctx, w, ctx.Done(), w.Engine.History, protocol.HistoryRequest{RunRef: q.RunRef, After: after})
	}
	foresee := func(page protocol.Page) error {
		from := r.known
		r.known = page.Last
		return readHistory(from, page, x.Foresee, fetch)
	}
	x.ReadAhead = func() bool {
		patient, cancel := context.WithTimeout(ctx, recordWithin)
		defer cancel()
		page, err := w.Engine.History(patient, protocol.HistoryRequest{RunRef: q.RunRef, After: r.known, Wait: true})
		return err == nil && page.Last > r.known && foresee(page) == nil
	}
	page, err := fetch(x.Fed())
	if err == nil {
		err = foresee(page)
	}
	if page.Last = q.Through; err != nil {
		return err
	}
	return readHistory(x.Fed(), page, func(events []history.Event) {
		for _, e := range events {
			x.Feed(e, true)
		}
	}, fetch)
}
