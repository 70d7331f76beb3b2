package kernel

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// What a scenario cannot show is tested here.

// started returns a way to give a new run an input, and check what it is refused with.
func started(t *testing.T, limits protocol.Limits) (*State, func(Input, history.Time, protocol.Code)) {
	s, env := New(testKey), newEnv()
	env.Limits = limits.WithDefaults()
	apply := func(in Input, now history.Time, want protocol.Code) {
		t.Helper()
		if _, err := s.Apply(in, now, env); code(err) != want {
			t.Fatalf("%s: got %v, want %q", show(in), err, string(want))
		}
	}
	apply(start("order", text("x")), epoch, "")
	return s, apply
}

func appendTo(stream string, input history.Payload) Append {
	return Append{AppendRequest: protocol.AppendRequest{Stream: stream, Input: input}}
}

func grantTo(profile Profile) Grant {
	return Grant{Terms: Terms{Term: protocol.LeaseTerm, Profile: profile}}
}

func TestStreamsAreLimited(t *testing.T) {
	_, apply := started(t, protocol.Limits{})
	for i := range protocol.MaxStreams {
		if i == protocol.MaxStreams/2 {
			apply(grantTo(Official), epoch, "") // so the rest are known only to the inbox
		}
		apply(appendTo(fmt.Sprint(i), text("x")), epoch, "")
	}
	apply(appendTo("another", text("x")), epoch, protocol.OverLimit)
	apply(appendTo("0", text("x")), epoch, "")
	apply(appendTo(fmt.Sprint(protocol.MaxStreams-1), text("x")), epoch, "")
}

func TestPendingBytesAreLimited(t *testing.T) {
	large := text(strings.Repeat("x", 1<<20))
	for name, prepare := range map[string]func(apply func(Input, history.Time, protocol.Code)){
		"in history":   func(func(Input, history.Time, protocol.Code)) {},
		"in the inbox": func(apply func(Input, history.Time, protocol.Code)) { apply(grantTo(Official), epoch, "") },
		"in an official worker's history": func(apply func(Input, history.Time, protocol.Code)) {
			apply(grantTo(Official), epoch, "")
			apply(Tick{}, epoch.Add(protocol.LeaseTerm), "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, apply := started(t, protocol.Limits{})
			prepare(apply)
			for range protocol.MaxPendingSize >> 20 {
				apply(appendTo("orders", large), epoch, "")
			}
			apply(appendTo("orders", large), epoch, protocol.OverLimit)
		})
	}
}

func TestAnExpiredMessageMakesRoom(t *testing.T) {
	_, apply := started(t, protocol.Limits{PendingSignals: 1})
	in := appendTo("orders", text("x"))
	in.ExpiresAt = epoch.Add(time.Second)
	apply(in, epoch, "")
	apply(in, in.ExpiresAt-1, protocol.OverLimit)
	apply(in, in.ExpiresAt, "")
}

func TestAQuestionHasTheInboxAfterHistory(t *testing.T) {
	s, apply := started(t, protocol.Limits{})
	apply(grantTo(Official), epoch, "")
	apply(appendTo("orders", text("x")), epoch, "")
	q := s.Question(protocol.QueryRequest{})
	want := []history.Event{{Seq: 2, Time: epoch, Body: &history.MessageReceived{Stream: "orders", Position: 1, Input: text("x")}}}
	if err := differ("the held events", want, q.Held.Events); err != nil || q.Through != 1 || q.RunID != testRun {
		t.Errorf("run %v through %d: %v", q.RunID, q.Through, err)
	}
}

// A transaction writes to the inbox without knowing which keys the run has had.
func TestARepeatInTheStoredInboxIsDropped(t *testing.T) {
	signal := func(key string) history.Event {
		return history.Event{Time: epoch, Body: &history.SignalReceived{Name: "approve", Input: text("x"), RequestID: key}}
	}
	in := newInstance()
	for _, input := range []Input{start("order", text("x")), Signal{SignalRequest: protocol.SignalRequest{Name: "approve", Input: text("x"), RequestID: "old"}}} {
		if _, err := in.apply(input, epoch); err != nil {
			t.Fatal(err)
		}
	}
	in.stored.inbox, in.stored.run.Held = []history.Event{signal("old"), signal("new"), signal("new")}, 3
	s := in.stored.restore()
	change, err := s.Apply(Tick{}, epoch, in.env)
	if got := parcelsIn(change.Events); err != nil || len(got) != 1 || got[0].Key != "new" || s.Run.Held != 0 {
		t.Errorf("recorded %+v and held %d: %v", got, s.Run.Held, err)
	}
}
