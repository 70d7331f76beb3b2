package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A value that is too large for a call goes by the routes that the official SDKs use.
const (
	PayloadPath = "/api/external-payloads/v1"
	PayloadType = "application/octet-stream"

	CodecHeader  = "X-Durable-Workflow-Payload-Codec"
	SizeHeader   = "X-Durable-Workflow-Payload-Size"
	SHA256Header = "X-Durable-Workflow-Payload-SHA256"
)

// DescribePayload sets the headers that go with one, either way.
func DescribePayload(header http.Header, r history.Reference) {
	header.Set("Content-Type", PayloadType)
	header.Set(CodecHeader, history.Codec)
	header.Set(SizeHeader, strconv.FormatInt(r.Size, 10))
	header.Set(SHA256Header, r.SHA256)
}

// keep returns a function that undoes an upload's changes, so that a later try has the
// values even if that upload has expired.
func keep(values []*history.Payload) (restore func()) {
	large := map[*history.Payload]history.Payload{}
	for _, value := range values {
		if len(*value) > protocol.MaxInlineSize {
			large[value] = *value
		}
	}
	return func() {
		for value, was := range large {
			*value = was
		}
	}
}

// upload puts a reference in place of each value that history could not hold. The server
// sees to any smaller one that is over its threshold.
func (s *server) upload(ctx context.Context, values []*history.Payload) error {
	for _, value := range values {
		if len(*value) <= protocol.MaxInlineSize {
			continue
		}
		if err := protocol.CheckPayload("a value", *value); err != nil {
			return err
		}
		text, r := value.Text()
		err := s.transfer(ctx, r, text, func(body io.Reader) error {
			var reply struct{ Reference history.Reference }
			err := json.NewDecoder(io.LimitReader(body, 64<<10)).Decode(&reply)
			if r.ID = reply.Reference.ID; err == nil && r != reply.Reference {
				err = errors.New("its reference is for other bytes")
			}
			return err
		})
		if err != nil {
			return err
		}
		*value = r.Payload()
	}
	return nil
}

func (c *client) Fetch(ctx context.Context, r history.Reference) (history.Payload, error) {
	return repeat(ctx, c.retryFor, func() (value history.Payload, err error) {
		err = c.server.transfer(ctx, r, nil, func(body io.Reader) (err error) {
			value, err = r.Read(body) // the server has verified it, so a mismatch is the network's doing
			return err
		})
		return value, err
	})
}

// transfer uploads text or, if there is none, fetches r.
func (s *server) transfer(ctx context.Context, r history.Reference, text []byte, read func(io.Reader) error) error {
	sending, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(timeToSend(int(r.Size)), func() { cancel(errSilent) })
	defer silence.Stop()

	method, url := http.MethodPost, s.payloads
	if text == nil {
		method, url = http.MethodGet, url+"/"+r.ID
	}
	request, err := http.NewRequestWithContext(sending, method, url, bytes.NewReader(text))
	if err != nil {
		return protocol.Invalid.Errorf("%v", err)
	}
	request.Header = s.header.Clone()
	if DescribePayload(request.Header, r); text != nil {
		request.Header.Set("Expect", "100-continue") // or a refusal could be lost with the connection
	}
	response, err := s.http.Do(request)
	if err == nil {
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusCreated {
			return s.explain(response)
		}
		err = read(watched{response.Body, silence})
	}
	if err != nil {
		return cmp.Or(ctx.Err(), protocol.Unavailable.Errorf("transferring a large value: %v", err))
	}
	return nil
}
