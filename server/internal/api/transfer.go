package api

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/remote"
	"github.com/perdure-dev/perdure/server/internal/auth"
)

var sha256Text = regexp.MustCompile(`^[0-9a-f]{64}$`)

// declared reads the headers that say which bytes a request is about.
func (c *call) declared() (history.Reference, error) {
	h := c.r.Header
	size, err := strconv.ParseUint(h.Get(remote.SizeHeader), 10, 62)
	r := history.Reference{ID: c.r.PathValue("reference"), Size: int64(size), SHA256: strings.ToLower(h.Get(remote.SHA256Header))}
	switch {
	case h.Get(remote.CodecHeader) != history.Codec:
		return r, payloadRefusal(payload.Unsupported, "send the header "+remote.CodecHeader+": "+history.Codec)
	case err != nil || !sha256Text.MatchString(r.SHA256):
		return r, payloadRefusal(payload.Unsupported, "send the number of bytes in "+remote.SizeHeader+", and their hash in hexadecimal in "+remote.SHA256Header)
	}
	return r, nil
}

type uploadReply struct {
	Schema    string            `json:"schema"`
	Version   int               `json:"transport_version"`
	Reference history.Reference `json:"reference"`
}

func (a *API) upload(c *call) (out uploadReply, err error) {
	if media, _, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type")); media != remote.PayloadType {
		return out, payloadRefusalAs(http.StatusUnsupportedMediaType, payload.Unsupported, "send the header Content-Type: "+remote.PayloadType)
	}
	declared, err := c.declared()
	completion, badCompletion := readCompletion(c.r.Header.Values(completionHeader))
	if err := cmp.Or(err, badCompletion); err != nil {
		return out, err
	}
	if completion != nil && !c.caller.Has(auth.Worker) {
		return out, payloadRefusalAs(http.StatusForbidden, payload.Unauthorized, "only a worker may send "+completionHeader)
	}
	text := patientReader{c, a.config.TransferTimeout}
	r, err := c.namespace.Upload(c.ctx, declared, text, completion)
	if errors.As(err, new(*admission.Refusal)) && c.r.Header.Get("Expect") == "" {
		// A worker must see this refusal to try again, and one that is still sending may see only a reset.
		_, _ = io.CopyN(io.Discard, text, min(declared.Size, a.engine.Payloads().Config().MaxSize))
	}
	c.status = http.StatusCreated
	return uploadReply{transportSchema + "upload.v1", 1, r}, err
}

// A patientReader gives up on a caller that stops sending.
type patientReader struct {
	call     *call
	patience time.Duration
}

func (r patientReader) Read(p []byte) (int, error) {
	connection := http.NewResponseController(r.call.w)
	_ = connection.SetReadDeadline(time.Now().Add(r.patience))
	n, err := r.call.r.Body.Read(p)
	if errors.Is(err, io.EOF) {
		_ = connection.SetReadDeadline(time.Time{}) // or it would end the request while the bytes are stored
	}
	return n, err
}

const payloadCaching = "immutable, max-age=60, private"

func (a *API) fetch(c *call) (reply, error) {
	r, err := c.declared()
	if err != nil {
		return nil, err
	}
	spool, err := a.engine.Payloads().Open(c.ctx, c.namespaceName, r)
	if err != nil {
		return nil, err
	}
	defer spool.Close()
	h := c.w.Header()
	remote.DescribePayload(h, r)
	h.Set("Content-Length", h.Get(remote.SizeHeader))
	h.Set("Cache-Control", payloadCaching)
	h.Set("Vary", "Authorization, X-Namespace")
	h.Set("X-Content-Type-Options", "nosniff")
	_, _ = io.Copy(patientWriter{c.w, a.config.TransferTimeout}, spool.Content()) // a caller sees that it is short
	return nil, nil
}
