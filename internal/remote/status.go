package remote

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// lastingRefusals are those of the routes for payloads and bundles. We upload only valid values, so unsupported means that storage is off.
var lastingRefusals = map[string]protocol.Code{
	"bundle_refused": protocol.BadBundle, "import_conflict": protocol.StartMismatch,
	"external_payload_oversized": protocol.TooLarge, "external_payload_unsupported": protocol.TooLarge,
	"external_payload_not_found": protocol.Damaged, "external_payload_expired": protocol.Damaged, "external_payload_integrity_mismatch": protocol.Damaged,
}

// explain turns a response that holds no answers into a refusal.
func (s *server) explain(response *http.Response) error {
	var body struct{ Reason, Message string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&body) // a proxy's is not JSON
	said := cmp.Or(body.Message, body.Reason, response.Status)

	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return protocol.Denied.Errorf("%s: %s", s.root, said)
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return protocol.Unavailable.Errorf("%s: %s", s.root, said)
	case lastingRefusals[body.Reason] != "":
		return lastingRefusals[body.Reason].Errorf("%s", said)
	case status >= 400 && body.Reason != "", status == http.StatusRequestEntityTooLarge:
		return protocol.Invalid.Errorf("%s: %s", s.root, said)
	case s.proven.Load(): // as some proxies answer while the server restarts
		return protocol.Unavailable.Errorf("%s: %s", s.root, said)
	case response.Header.Get("Location") != "":
		return protocol.Invalid.Errorf("%s redirects to %s, and redirects are not followed", s.endpoint, response.Header.Get("Location"))
	}
	return protocol.Invalid.Errorf("%s is not a Perdure server: it answered %s with %s", s.root, Path, response.Status)
}
