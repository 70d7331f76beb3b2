package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

// A server is where a client's requests go.
type server struct {
	imports                  string
	root, endpoint, payloads string
	header                   http.Header
	http                     *http.Client
	proven                   atomic.Bool // whether it has ever answered as Perdure does
}

var errSilent = fmt.Errorf("the connection was silent for %v", silenceLimit)

// exchange sends a batch, and gives each of its calls an answer. It calls
// accepted once the server has the request.
func (s *server) exchange(batch []*pending, accepted func()) {
	err := s.post(batch, accepted)
	if errors.Is(err, errSilent) {
		s.http.CloseIdleConnections() // they are probably dead too
	}
	for _, p := range batch {
		if p != nil {
			p.answered <- refusal(err)
		}
	}
}

// post sets to nil each call that it answers, and returns why any are left.
func (s *server) post(batch []*pending, accepted func()) error {
	body := encodeCalls(batch)
	ctx, cancel := context.WithCancelCause(context.Background()) // no one caller may end the request
	defer cancel(nil)
	silence := time.AfterFunc(timeToSend(len(body)), func() { cancel(errSilent) })
	defer silence.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.endpoint, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = s.header.Clone()
	response, err := s.http.Do(request)
	accepted()
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != contentType {
		return s.explain(response)
	}
	s.proven.Store(true)
	return fmt.Errorf("reading from %s: %w", s.root, deliver(watched{response.Body, silence}, batch))
}

func encodeCalls(batch []*pending) []byte {
	const envelope = 32
	size := 0
	for _, p := range batch {
		size += envelope + len(p.Request)
	}
	body := bytes.NewBuffer(make([]byte, 0, size))
	for _, p := range batch {
		_ = encoding.MarshalToBuffer(&p.call, body) // text and bytes always encode
	}
	return body.Bytes()
}

// deliver hands out answers, and returns why there are no more.
//
// Hanging up ends the waits on the server, but costs the connection. So when no
// caller is left it holds on until a heartbeat, as most waits end sooner.
func deliver(answers io.Reader, batch []*pending) error {
	decoder := replyDecoding.NewDecoder(answers)
	for a := new(answer); ; *a = (answer{}) {
		if err := decoder.Decode(a); err != nil {
			return err
		}
		switch i := a.Call - 1; {
		case a.Call == 0:
			if !slices.ContainsFunc(batch, (*pending).awaited) {
				return context.Canceled
			}
		case i < 0 || i >= len(batch) || batch[i] == nil:
			return fmt.Errorf("call %d was not due an answer", a.Call)
		default:
			batch[i].answered <- *a
			batch[i] = nil
		}
	}
}

// watched is a body that puts off a timer for as long as it keeps arriving.
type watched struct {
	body    io.Reader
	silence *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.silence.Reset(silenceLimit)
	return w.body.Read(p)
}
