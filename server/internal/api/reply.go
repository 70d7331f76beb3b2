package api

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
)

// flushFrom is how much of a reply is gathered before any is sent.
const flushFrom = 64 << 10

// A reply writes the members of a JSON object.
type reply interface {
	writeTo(*objectWriter)
}

type replyFunc func(*objectWriter)

func (f replyFunc) writeTo(o *objectWriter) { f(o) }

// replyOf takes a reply, or a struct whose fields are one.
func replyOf(v any) reply {
	if r, ok := v.(reply); ok {
		return r
	}
	return replyFunc(func(o *objectWriter) { o.fields(v) })
}

// send adds to a reply what its plane's clients need. If it fails once the call is
// answering, part of the reply has gone.
func (a *API) send(route *route, c *call, out reply) error {
	c.w.Header().Set("Content-Type", "application/json")
	c.w.Header().Set("X-Content-Type-Options", "nosniff")
	o := objectWriter{to: replyWriter{c, a.config.RequestTimeout}}
	o.enclose('{', '}', func() {
		out.writeTo(&o)
		if route.plane == workerPlane {
			o.field("protocol_version", workerVersion)
			o.field("server_capabilities", a.capabilities())
		}
		if route.operation != "" {
			o.field("control_plane", c.block)
		}
	})
	o.flush()
	return o.err
}

// A replyWriter keeps the status back until there is something to send with it.
type replyWriter struct {
	call     *call
	patience time.Duration
}

func (w replyWriter) Write(p []byte) (int, error) {
	if c := w.call; !c.answering {
		c.answering = true
		c.w.WriteHeader(c.status)
	}
	return patientWriter{w.call.w, w.patience}.Write(p)
}

// A patientWriter gives up on a caller that stops reading.
type patientWriter struct {
	http.ResponseWriter
	patience time.Duration
}

func (w patientWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.patience))
	return w.ResponseWriter.Write(p)
}

// Unwrap lets an [http.ResponseController] flush.
func (w patientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// An objectWriter writes JSON piece by piece, so that a history need not fit in
// memory. It keeps its first error and then sends nothing.
type objectWriter struct {
	to      io.Writer
	pending []byte
	follows bool // whether the next member needs a comma
	err     error
}

func (o *objectWriter) Write(p []byte) (int, error) {
	if o.pending = append(o.pending, p...); len(o.pending) >= flushFrom {
		o.flush()
	}
	return len(p), o.err
}

func (o *objectWriter) flush() {
	if o.err == nil {
		_, o.err = o.to.Write(o.pending)
	}
	o.pending = o.pending[:0]
}

func (o *objectWriter) fail(err error) { o.err = cmp.Or(o.err, err) }

// member writes the next member of an array, or key and value of an object.
func (o *objectWriter) member(text []byte) {
	if o.follows {
		o.pending = append(o.pending, ',')
	}
	o.follows = true
	_, _ = o.Write(text)
}

// key must be followed by a value.
func (o *objectWriter) key(name string) *objectWriter {
	o.member(append(strconv.AppendQuote(nil, name), ':'))
	return o
}

func (o *objectWriter) enclose(opening, closing byte, fill func()) {
	o.pending, o.follows = append(o.pending, opening), false
	fill()
	o.pending, o.follows = append(o.pending, closing), true
}

func (o *objectWriter) field(name string, value any) {
	_, _ = o.key(name).Write(o.marshal(value))
}

// fields writes those of a struct.
func (o *objectWriter) fields(of any) {
	if text := o.marshal(of); len(text) > len("{}") {
		o.member(text[1 : len(text)-1])
	}
}

func (o *objectWriter) marshal(value any) []byte {
	text, err := json.Marshal(value)
	o.fail(err)
	return text
}

// optional is text that is null when it is empty.
type optional string

func (s optional) MarshalJSON() ([]byte, error) {
	if s == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(s))
}

func timeOf(t history.Time) optional {
	if t == 0 {
		return ""
	}
	return optional(t.String())
}

// seconds rounds up, as the wire has only whole ones.
func seconds(d time.Duration) int64 { return int64(d/time.Second + min(d%time.Second, 1)) }

// each never returns nil, which would be sent as null where clients need a list.
func each[T, U any](items []T, convert func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}
