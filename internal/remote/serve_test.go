package remote

import (
	"bytes"
	"context"
	"log/slog"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/sqlite"
)

func calling(method string, request any) []byte { return encode(call{method, encode(request)}) }

func TestRolesAreCheckedForEachCall(t *testing.T) {
	inBubble(t, "", func(t *rig) {
		body := slices.Concat(calling("Start", nil), calling("History", nil), calling("Poll", nil))
		for host, want := range map[*Host][]protocol.Code{
			{Engine: echo}:                 {protocol.Denied, protocol.Denied, protocol.Denied},
			{Engine: echo, AsClient: true}: {"", "", protocol.Denied},
			{Engine: echo, AsWorker: true}: {protocol.Denied, "", ""},
		} {
			for i, a := range t.post(*host, body) {
				t.equal(a.Code, want[i])
			}
		}
	})
}

// A worker changes a store only through a Step, and only an operator overrules a provider.
func TestRolesOfEffectsAndStores(t *testing.T) {
	for method, want := range map[string]roles{
		"ReadStore": clients | workers, "WriteStore": clients, "ListStores": clients,
		"ClaimEffect": workers, "SettleEffect": workers, "ResolveEffect": clients, "DescribeEffect": clients, "ListEffects": clients,
	} {
		inBubble(t, method, func(t *rig) {
			for role, host := range map[roles]Host{clients: {AsClient: true}, workers: {AsWorker: true}} {
				host.Engine = t.dial(replying(object{}))
				t.equal(t.post(host, calling(method, nil))[0].Code == protocol.Denied, want&role == 0)
			}
		})
	}
}

func TestBadCallFailsAlone(t *testing.T) {
	advance := func(command any) []byte { return calling("Advance", object{"Commands": []any{command}}) }
	for name, bad := range map[string]struct {
		call   []byte
		saying string
	}{
		"unknown call":     {calling("Later", nil), `no call "Later"`},
		"unknown command":  {advance(cbor.Tag{Number: 49999, Content: object{}}), "no type that this server knows"},
		"untagged command": {advance(object{}), "no type that this server knows"},
		"null command":     {advance(nil), "no type that this server knows"},
		"wrong type":       {calling("Describe", object{"WorkflowID": 1}), "malformed"},
		"no request":       {encode(call{Method: "Describe"}), "malformed"},
		"deep nesting":     {encode(call{"Describe", append(bytes.Repeat([]byte{0x81}, 1000), 0)}), "nested"},
		"long list":        {calling("Poll", object{"Names": make([]string, maxElements+1)}), "elements"},
	} {
		inBubble(t, name, func(t *rig) {
			answers := t.post(Host{Engine: echo, AsClient: true, AsWorker: true}, slices.Concat(bad.call, calling("Describe", nil)))
			t.refused(answers[0].err(), protocol.Invalid, bad.saying)
			t.is(answers[1].err(), nil)
		})
	}
}

func TestMalformedBodyRunsNothing(t *testing.T) {
	inBubble(t, "", func(t *rig) {
		good := calling("Describe", nil)
		for _, body := range [][]byte{[]byte(`{"json":1}`), slices.Concat(good, good[:5]), bytes.Repeat(good, maxCalls+1)} {
			w := httptest.NewRecorder()
			t.is(Serve(t.Context(), w, body, Host{AsClient: true}), protocol.Invalid)
			t.equal(len(w.Header())+w.Body.Len(), 0)
		}
	})
}

func TestPanicFailsOneCall(t *testing.T) {
	inBubble(t, "", func(t *rig) {
		var log strings.Builder
		broken := stub{see: func(context.Context, any) error { panic("broken") }}
		answers := t.post(Host{Engine: broken, AsClient: true, Logger: slog.New(slog.NewTextHandler(&log, nil))}, calling("Start", nil))
		t.is(answers[0].err(), protocol.Unavailable)
		t.equal(strings.Contains(log.String(), "broken"), true)
	})
}

func TestWaitsAreCapped(t *testing.T) {
	inBubble(t, "", func(t *rig) {
		var waits, requests atomic.Int64
		engine, began := t.dial(counting(&requests, serving(blocking(&waits)))), time.Now()
		_, err := engine.Poll(t.Context(), protocol.PollRequest{})
		t.is(err, nil)
		t.equal(time.Since(began), maxWait)

		ctx, cancel := context.WithTimeout(t.Context(), 10*maxWait-time.Second)
		defer cancel()
		_, err = engine.Await(ctx, slow)
		t.is(err, context.DeadlineExceeded)
		t.equal(requests.Load(), int64(1+10))
	})
}

func TestDrainingEndsWaitsAndNothingElse(t *testing.T) {
	inBubble(t, "", func(t *rig) {
		draining := make(chan struct{})
		time.AfterFunc(time.Second, func() { close(draining) })
		busy := stub{see: func(ctx context.Context, _ any) error {
			select {
			case <-ctx.Done():
			case <-time.After(2 * time.Second):
			}
			return ctx.Err()
		}}
		answers := t.post(Host{Engine: busy, AsWorker: true, Draining: draining}, slices.Concat(calling("Poll", nil), calling("Advance", nil)))
		t.refused(answers[0].err(), protocol.Unavailable, "shutting down")
		t.is(answers[1].err(), nil)
	})
}

// FuzzServe puts a real engine behind the decoder, with a run to act on.
func FuzzServe(f *testing.F) {
	for _, m := range calledMethods() {
		request, _ := samples(m)
		f.Add(calling(m.Name, request.Interface()))
	}
	for tag := range commands {
		f.Add(calling("Advance", object{"WorkflowID": "WorkflowID", "Commands": []cbor.Tag{{Number: tag}}}))
	}
	driver := must(sqlite.File(filepath.Join(f.TempDir(), "fuzz.db")).Open(f.Context()))
	e := must(engine.Open(f.Context(), engine.Config{Driver: driver, Logger: slog.New(slog.DiscardHandler), Now: time.Now}))
	defer e.Close()
	namespace := must(e.Served(f.Context(), protocol.DefaultNamespace))
	must(namespace.Start(f.Context(), protocol.StartRequest{WorkflowID: "WorkflowID", Workflow: "Names", Queue: "Queue", Input: must(durable.Encode([]int{}))}))
	drained := make(chan struct{})
	close(drained)

	f.Fuzz(func(t *testing.T, body []byte) {
		var log strings.Builder
		host := Host{Engine: noNilCommands{namespace}, AsClient: true, AsWorker: true, AsAdmin: true, Draining: drained, Logger: slog.New(slog.NewTextHandler(&log, nil))}
		if _ = Serve(t.Context(), httptest.NewRecorder(), body, host); log.Len() > 0 {
			t.Fatal(log.String())
		}
	})
}

// noNilCommands looks at the commands even of a request whose lease is stale.
type noNilCommands struct{ protocol.Engine }

func (e noNilCommands) Advance(ctx context.Context, r protocol.AdvanceRequest) (protocol.AdvanceReply, error) {
	for _, command := range r.Commands {
		_ = reflect.ValueOf(command).Elem().Type()
		_ = command.Check()
	}
	return e.Engine.Advance(ctx, r)
}
