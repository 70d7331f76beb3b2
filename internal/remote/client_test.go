package remote

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/remote/remotetest"
)

func failing(err error) http.HandlerFunc {
	return serving(stub{see: func(context.Context, any) error { return err }})
}

func responding(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if status == http.StatusTemporaryRedirect {
			w.Header().Set("Location", "/elsewhere")
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestRefusalsArriveAsTheyWereMade(t *testing.T) {
	inBubble(t, "", func(t *rig) {
		for _, code := range codes {
			want := code.Errorf("not UTF-8: \xff")
			_, err := t.dial(failing(want)).Poll(t.Context(), protocol.PollRequest{})
			t.equal(err, want)
		}
		_, err := t.dial(failing(protocol.Shutdown)).Poll(t.Context(), protocol.PollRequest{})
		t.refused(err, protocol.Unavailable, "shutting down")
	})
}

func TestOtherResponsesNameTheirCause(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		code   protocol.Code
		saying string
	}{
		{401, `{"reason":"unauthorized","message":"The token is wrong."}`, protocol.Denied, "The token is wrong."},
		{403, "<html>", protocol.Denied, "403 Forbidden"},
		{404, `{"reason":"namespace_not_found","message":"No namespace shop."}`, protocol.Invalid, "No namespace shop."},
		{404, "no such page", protocol.Invalid, "not a Perdure server"},
		{200, "<html>", protocol.Invalid, "not a Perdure server"},
		{307, "", protocol.Invalid, "redirects to /elsewhere"},
		{413, "<html>", protocol.Invalid, "Too Large"},
		{429, "", protocol.Unavailable, "429"},
		{502, "<html>", protocol.Unavailable, "502"},
		{503, `{"reason":"draining"}`, protocol.Unavailable, "draining"},
	} {
		inBubble(t, fmt.Sprint(c.status), func(t *rig) {
			var requests atomic.Int64
			_, err := t.dial(counting(&requests, responding(c.status, c.body))).Describe(t.Context(), protocol.RunRef{})
			t.refused(err, c.code, c.saying)
			t.equal(requests.Load() > 1, c.code == protocol.Unavailable)
		})
	}
}

func TestProxyThatLosesAKnownServerIsAnOutage(t *testing.T) {
	inBubble(t, "", func(t *rig) {
		handler := serving(echo)
		engine := t.dial(&handler)
		must(engine.Poll(t.Context(), protocol.PollRequest{}))
		handler = http.NotFound
		_, err := engine.Poll(t.Context(), protocol.PollRequest{})
		t.is(err, protocol.Unavailable)
	})
}

func TestHowLongCallsAreRepeated(t *testing.T) {
	inBubble(t, "", func(t *rig) {
		engine := t.dial(responding(http.StatusServiceUnavailable, ""))
		lasts := func(least, most time.Duration, call func(context.Context) error) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			began := time.Now()
			t.is(call(ctx), protocol.Unavailable)
			if took := time.Since(began); took < least || took > most {
				t.Errorf("took %v, want %v to %v", took, least, most)
			}
		}
		lasts(0, 0, with(engine.Poll, protocol.PollRequest{}))
		lasts(0, 0, with(engine.Start, protocol.StartRequest{IfTaken: protocol.Reject}))
		lasts(8*time.Second, 10*time.Second, with(engine.Start, protocol.StartRequest{}))
		lasts(8*time.Second, 10*time.Second, with(engine.History, protocol.HistoryRequest{}))
		lasts(time.Minute, time.Minute, with(engine.History, protocol.HistoryRequest{Wait: true}))
		lasts(time.Minute, time.Minute, with(engine.Await, protocol.RunRef{}))
	})
}

func with[Request, Reply any](call func(context.Context, Request) (Reply, error), request Request) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := call(ctx, request)
		return err
	}
}

func TestLargeAdvanceIsSplit(t *testing.T) {
	for name, sent := range map[string][]protocol.Command{
		"by size":  slices.Repeat([]protocol.Command{&protocol.CompleteWorkflow{Result: make([]byte, protocol.MaxInlineSize)}}, 9),
		"by count": slices.Repeat([]protocol.Command{&protocol.ApplySignal{}}, maxElements+1),
	} {
		inBubble(t, name, func(t *rig) {
			left := len(sent)
			engine := t.dial(serving(stub{see: func(_ context.Context, request any) error {
				part := request.(protocol.AdvanceRequest)
				left -= len(part.Commands)
				t.equal(part.More, left > 0)
				return nil
			}}))
			reply, err := engine.Advance(t.Context(), protocol.AdvanceRequest{Commands: sent})
			t.is(err, nil)
			t.equal([]any{left, reply.Held}, []any{0, false})
		})
	}
}

func TestOversizedValueIsRefusedAsInProcess(t *testing.T) {
	inBubble(t, "", func(t *rig) {
		engine, huge := t.dial(http.NotFoundHandler()), make([]byte, MaxRequestSize)
		start := protocol.StartRequest{WorkflowID: "a", Workflow: string(huge), Queue: "c"}
		t.equal(with(engine.Start, start)(t.Context()), start.Check())
		complete := &protocol.CompleteWorkflow{Result: huge}
		t.equal(with(engine.Advance, protocol.AdvanceRequest{Commands: []protocol.Command{complete}})(t.Context()), protocol.CheckPayload("a value", huge))
	})
}

func TestRequestsAreAddressed(t *testing.T) {
	for root, prefix := range map[string]string{"": "", "/": "", "/jobs": "/jobs", "/jobs/": "/jobs"} {
		inBubble(t, root, func(t *rig) {
			config := Config{URL: remotetest.URL + root, Token: "secret", Namespace: "shop"}
			engine := t.dialWith(config, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				t.equal([]string{r.Method, r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("X-Namespace")},
					[]string{"POST", prefix + Path, "Bearer secret", "shop"})
				serving(echo)(w, r)
			}))
			t.is(with(engine.Describe, protocol.RunRef{})(t.Context()), nil)
		})
	}
}

func TestDialRefusesMistakes(t *testing.T) {
	for config, saying := range map[Config]string{
		{}:                                       "needs http://",
		{URL: "localhost:8080"}:                  "needs http://",
		{URL: "http://"}:                         "then a host",
		{URL: "127.0.0.1:8080"}:                  "is not like",
		{URL: "http://me:secret@localhost"}:      "cannot have a user",
		{URL: "http://localhost?a=b"}:            "a query",
		{URL: remotetest.URL, Token: "secret\n"}: "line break",
		{URL: remotetest.URL, Namespace: "\x00"}: "namespace",
	} {
		_, err := Dial(config)
		(&rig{t}).refused(err, protocol.Invalid, saying)
	}
}
