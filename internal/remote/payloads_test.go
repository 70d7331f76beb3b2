package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func stored(size int) (value history.Payload, text []byte, r history.Reference) {
	value = must(durable.Encode(make([]byte, size)))
	text, r = value.Text()
	r.ID = "ep_" + strings.Repeat("0", 26)
	return value, text, r
}

func TestFetchThatIsSpoiledOnTheWayIsRepeated(t *testing.T) {
	inBubble(t, "", func(t *rig) {
		value, text, r := stored(100)
		bodies := [][]byte{text[:50], bytes.ToLower(text), bytes.Repeat(text, 2), text}
		engine := t.dial(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			t.equal([]string{request.URL.Path, request.Header.Get(SHA256Header)}, []string{PayloadPath + "/" + r.ID, r.SHA256})
			_, _ = w.Write(bodies[0])
			bodies = bodies[1:]
		}))
		t.equal([]any{must(engine.Fetch(t.Context(), r)), len(bodies)}, []any{value, 0})
	})
}

func TestUploadIsSentOnOnlyIfItsReferenceMatches(t *testing.T) {
	value, text, right := stored(protocol.MaxInlineSize)
	wrong := right
	wrong.Size++
	for r, want := range map[history.Reference]error{right: nil, wrong: protocol.Unavailable} {
		inBubble(t, fmt.Sprint(want), func(t *rig) {
			mux := http.NewServeMux()
			mux.HandleFunc(PayloadPath, func(w http.ResponseWriter, request *http.Request) {
				t.equal(bytes.Equal(must(io.ReadAll(request.Body)), text), true)
				t.is(json.NewEncoder(w).Encode(map[string]any{"reference": r}), nil)
			})
			mux.Handle(Path, serving(stub{see: func(_ context.Context, request any) error {
				t.equal(request.(protocol.StartRequest).Input, right.Payload())
				return nil
			}}))
			t.is(with(t.dial(mux).Start, protocol.StartRequest{Input: value})(t.Context()), want)
		})
	}
}

func TestRefusedTransferHasTheEmbeddedCode(t *testing.T) {
	for reason, c := range map[string]struct {
		status int
		want   protocol.Code
	}{
		"not_found":                 {http.StatusNotFound, protocol.Damaged},
		"expired":                   {http.StatusGone, protocol.Damaged},
		"integrity_mismatch":        {http.StatusUnprocessableEntity, protocol.Damaged},
		"oversized":                 {http.StatusRequestEntityTooLarge, protocol.TooLarge},
		"unauthorized":              {http.StatusForbidden, protocol.Denied},
		"namespace_bytes_exhausted": {http.StatusTooManyRequests, protocol.Unavailable},
		"unavailable":               {http.StatusServiceUnavailable, protocol.Unavailable},
	} {
		inBubble(t, reason, func(t *rig) {
			_, _, r := stored(1)
			_, err := t.dial(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(c.status)
				fmt.Fprintf(w, `{"reason": "external_payload_%s"}`, reason)
			})).Fetch(t.Context(), r)
			t.refused(err, c.want, reason)
		})
	}
}
