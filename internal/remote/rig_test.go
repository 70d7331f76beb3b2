package remote

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/remote/remotetest"
)

var codes = []protocol.Code{
	protocol.Invalid, protocol.NotFound, protocol.RunClosed, protocol.StartMismatch,
	protocol.LeaseLost, protocol.Denied, protocol.Unavailable, protocol.NoSuchStore, protocol.NoSuchEffect,
}

type rig struct{ *testing.T }

func inBubble(t *testing.T, name string, test func(*rig)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(&rig{t}) }) })
}

func (t *rig) dial(handler http.Handler) protocol.Engine {
	return t.dialWith(Config{URL: remotetest.URL}, handler)
}

func (t *rig) dialWith(config Config, handler http.Handler) protocol.Engine {
	var network remotetest.Network
	t.Cleanup(network.Serve(handler))
	config.HTTPClient = network.Client()
	return must(Dial(config))
}

// post returns the answers to a body, in the order of its calls.
func (t *rig) post(host Host, body []byte) []answer {
	t.Helper()
	w := httptest.NewRecorder()
	t.is(Serve(t.Context(), w, body, host), nil)
	answers := make([]answer, len(must(decodeCalls(body))))
	for rest := w.Body.Bytes(); len(rest) > 0; {
		var a answer
		if rest = must(replyDecoding.UnmarshalFirst(rest, &a)); a.Call > 0 {
			answers[a.Call-1] = a
		}
	}
	return answers
}

func (t *rig) equal(got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func (t *rig) is(err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func (t *rig) refused(err error, code protocol.Code, saying string) {
	t.Helper()
	if refusal, ok := errors.AsType[*protocol.Error](err); !ok || refusal.Code != code || !strings.Contains(refusal.Detail, saying) {
		t.Errorf("got error %v, want %q saying %q", err, code, saying)
	}
}

func encode(value any) []byte { return must(encoding.Marshal(value)) }

func serving(engine protocol.Engine) http.HandlerFunc {
	return hosting(Host{Engine: engine, AsClient: true, AsWorker: true, AsAdmin: true})
}

func hosting(host Host) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxRequestSize))
		if err == nil {
			err = Serve(r.Context(), w, body, host)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	}
}

// A stub is an engine that shows each request to a function, and fails as it does.
type stub struct {
	protocol.Engine
	see func(ctx context.Context, request any) error
}

var echo = stub{see: func(context.Context, any) error { return nil }}

func (s stub) Start(ctx context.Context, r protocol.StartRequest) (protocol.StartReply, error) {
	return protocol.StartReply{}, s.see(ctx, r)
}

func (s stub) Describe(ctx context.Context, r protocol.RunRef) (protocol.Description, error) {
	return protocol.Description{Summary: protocol.Summary{RunRef: r}}, s.see(ctx, r)
}

func (s stub) History(ctx context.Context, r protocol.HistoryRequest) (protocol.Page, error) {
	return protocol.Page{}, s.see(ctx, r)
}

func (s stub) Await(ctx context.Context, r protocol.RunRef) (protocol.Outcome, error) {
	return protocol.Outcome{}, s.see(ctx, r)
}

func (s stub) Poll(ctx context.Context, r protocol.PollRequest) (protocol.PollReply, error) {
	return protocol.PollReply{}, s.see(ctx, r)
}

func (s stub) Advance(ctx context.Context, r protocol.AdvanceRequest) (protocol.AdvanceReply, error) {
	return protocol.AdvanceReply{Held: r.More}, s.see(ctx, r)
}

// blocking is an engine whose calls about the workflow "slow", and whose polls,
// end only with their context. It counts those under way.
func blocking(waits *atomic.Int64) stub {
	return stub{see: func(ctx context.Context, request any) error {
		if ref, ok := request.(protocol.RunRef); ok && ref != slow {
			return nil
		}
		waits.Add(1)
		defer waits.Add(-1)
		<-ctx.Done()
		return ctx.Err()
	}}
}

var slow = protocol.RunRef{WorkflowID: "slow"}

func counting(requests *atomic.Int64, handler http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler.ServeHTTP(w, r)
	}
}
