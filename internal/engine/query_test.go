package engine_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

func (f *fixture) beginQuery(id string) (wait func() (protocol.QueryReply, error)) {
	return begin(func() (protocol.QueryReply, error) {
		return f.Query(f.ctx, protocol.QueryRequest{RunRef: ref(id), Name: "total", Input: text("net")})
	})
}

// question waits for one.
func (f *fixture) question() protocol.Question {
	f.t.Helper()
	found, err := f.Questions(f.ctx, protocol.QuestionsRequest{Queue: "default", Names: []string{"order"}, Slots: 1})
	must(f.t, err)
	return found.Questions[0]
}

func (f *fixture) answer(q protocol.Question, result string) {
	f.t.Helper()
	_, err := f.Answer(f.ctx, protocol.Answer{ID: q.ID, Result: text(result)})
	must(f.t, err)
	synctest.Wait()
}

func (f *fixture) wantAnswer(wait func() (protocol.QueryReply, error), want string) {
	f.t.Helper()
	reply, err := wait()
	must(f.t, err)
	equal(f.t, "the answer", text(want), reply.Result)
	synctest.Wait()
	rows, err := store.New(f.db).Questions(f.ctx, 0)
	must(f.t, err)
	equal(f.t, "rows left", 0, len(rows))
}

var aboutQuestions = store.News{Questions: true}

func TestAQueryAtOneEngineNeedsNoWrite(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start(order("a"))
		before := f.db.execs.Load()
		asked := f.beginQuery("a")
		f.answer(f.question(), "here")
		f.wantAnswer(asked, "here")
		equal(t, "statements", before, f.db.execs.Load())
	})
}

func TestAQueryIsAnsweredByAWorkerAtAnotherEngine(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start(order("a"))
		f.take(forWorkflow("w"))
		f.signal("a", "held")
		other, asked := open(t, f.where), f.beginQuery("a")
		time.Sleep(time.Second)
		other.db.hint(aboutQuestions)

		q := other.question()
		equal(t, "the input", text("net"), q.Input)
		equal(t, "events, stored and held", [2]int{1, 1}, [2]int{int(q.Through), len(q.Held.Events)})
		other.answer(q, "first")
		other.answer(q, "second")
		f.db.hint(aboutQuestions)
		f.wantAnswer(asked, "first")
	})
}

// A balancer may send a worker's two requests to different servers.
func TestAQueryIsPolledAtOneEngineAndAnsweredAtAnother(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start(order("a"))
		other, asked := open(t, f.where), f.beginQuery("a")
		other.answer(f.question(), "there")
		f.db.hint(aboutQuestions)
		f.wantAnswer(asked, "there")
	})
}

func TestAQueryEndsWithItsEngine(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start(order("a"))
		asked := f.beginQuery("a")
		must(t, f.engine.Close())
		_, err := asked()
		wantError(t, protocol.Shutdown, err)
	})
}
