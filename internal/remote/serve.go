package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Host is the engine that a request is for, and what its caller may do there.
type Host struct {
	Engine                                protocol.Engine
	AsWorker, AsClient, AsReader, AsAdmin bool
	// Confined keeps the caller from what concerns other namespaces.
	Confined bool
	// Admit, if set, may refuse a client's call. Unless it does, done follows the call.
	Admit func() (done func(), _ error)
	// Draining is closed to end every wait. It may be nil.
	Draining <-chan struct{}
	// Logger is told of panics. It is slog.Default() if nil.
	Logger *slog.Logger
}

var errDraining = protocol.Unavailable.Errorf("the server is shutting down")

// Serve runs the calls in the body of a request, and returns once all have ended.
// If the body is malformed it writes nothing and returns a [protocol.Invalid],
// for the caller to send with status 400. w should be able to flush.
func Serve(ctx context.Context, w http.ResponseWriter, body []byte, host Host) error {
	calls, err := decodeCalls(body)
	if err != nil {
		return err
	}
	waits, endWaits := context.WithCancelCause(ctx)
	defer endWaits(nil)
	defer time.AfterFunc(maxWait, func() { endWaits(errAgain) }).Stop()

	answers := make(chan answer, len(calls))
	for i, c := range calls {
		go func() {
			a := host.answer(ctx, waits, c)
			a.Call = i + 1
			answers <- a
		}()
	}

	out := newStream(w)
	heartbeat := time.NewTicker(heartbeatEvery)
	defer heartbeat.Stop()
	for left, draining := len(calls), host.Draining; left > 0; {
		if len(answers) == 0 {
			runtime.Gosched() // calls that shared a commit end together, and can share a write
		}
		if len(answers) == 0 {
			out.flush()
		}
		select {
		case a := <-answers:
			out.write(a)
			left--
		case <-heartbeat.C:
			out.write(answer{})
		case <-draining:
			endWaits(errDraining)
			draining = nil
		}
	}
	return nil
}

// answer runs a call under ctx or, if it may wait, under waits.
func (h *Host) answer(ctx, waits context.Context, c call) (a answer) {
	r, known := routes[c.Method]
	switch {
	case !known:
		return refusal(protocol.Invalid.Errorf("this server has no call %.40q; it may be older than the client", c.Method))
	case !h.admits(r.openTo):
		return refusal(protocol.Denied.Errorf("the token's role may not call %s", c.Method))
	case r.waits:
		ctx = waits
	}
	if h.Admit != nil && (r.openTo&workers == 0 || !h.AsWorker) {
		done, err := h.Admit()
		if err != nil {
			return refusal(err)
		} else if r.waits { // which costs nothing meanwhile
			done()
		} else {
			defer done()
		}
	}
	defer func() { // net/http guards only the goroutine of the request
		if value := recover(); value != nil {
			cmp.Or(h.Logger, slog.Default()).Error("a call panicked", "method", c.Method, "panic", value, "stack", string(debug.Stack()))
			a = refusal(errors.New("the server failed; its log says why"))
		}
	}()
	reply, err := r.invoke(ctx, h.Engine, c.Request)
	switch {
	case err == nil:
		return answer{Reply: reply}
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return refusal(context.Cause(ctx))
	}
	return refusal(err)
}

func (h *Host) admits(openTo roles) bool {
	reads := h.AsClient || h.AsReader
	return openTo&workers != 0 && h.AsWorker || openTo&clients != 0 && h.AsClient || openTo&readers != 0 && reads || openTo&admins != 0 && h.AsAdmin ||
		!h.Confined && (openTo&overseers != 0 && reads || openTo&owners != 0 && h.AsAdmin)
}

// A stream writes answers. It ignores errors, because net/http ends the request's
// context when a write fails, and that ends the calls.
type stream struct {
	w       http.ResponseWriter
	control *http.ResponseController
	encoded bytes.Buffer
}

func newStream(w http.ResponseWriter) *stream {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Accel-Buffering", "no")
	return &stream{w: w, control: http.NewResponseController(w)}
}

func (s *stream) write(a answer) {
	s.encoded.Reset()
	_ = encoding.MarshalToBuffer(&a, &s.encoded)
	_ = s.control.SetWriteDeadline(time.Now().Add(timeToSend(s.encoded.Len())))
	_, _ = s.w.Write(s.encoded.Bytes())
}

// flush also sends the header, which tells the client to send its next request.
func (s *stream) flush() { _ = s.control.Flush() }
