package history

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/perdure-dev/perdure/internal/avro"
)

// ReferenceSchema names the public form of a [Reference].
const ReferenceSchema = "durable-workflow.v2.runtime-external-payload-reference.v1"

// A Reference names a value that is stored outside history. What is stored, and so what
// is measured and hashed, is the base64 text of the value's frame.
type Reference struct {
	ID     string `json:"reference_id"`
	Size   int64  `json:"size_bytes"`
	SHA256 string `json:"sha256"`
}

// storedReference cannot match a frame, whose first byte is not ASCII.
var storedReference = regexp.MustCompile(`^(ep_[0-9A-HJKMNP-TV-Z]{26}) (0|[1-9][0-9]{0,17}) ([0-9a-f]{64})$`)

// Payload returns what stands in history for the value.
func (r Reference) Payload() Payload { return fmt.Appendf(nil, "%s %d %s", r.ID, r.Size, r.SHA256) }

// Reference reports false if p is the value itself.
func (p Payload) Reference() (Reference, bool) {
	if !bytes.HasPrefix(p, []byte("ep_")) {
		return Reference{}, false
	}
	match := storedReference.FindSubmatch(p)
	if match == nil {
		return Reference{}, false
	}
	size, _ := strconv.ParseInt(string(match[2]), 10, 64) // 18 digits fit
	return Reference{string(match[1]), size, string(match[3])}, true
}

// IsReference reports whether the value is stored outside history.
func (p Payload) IsReference() bool {
	_, is := p.Reference()
	return is
}

// Text returns a value as it is stored outside history, and a reference that lacks only its id.
func (p Payload) Text() ([]byte, Reference) {
	text := base64.StdEncoding.AppendEncode(nil, p)
	sum := sha256.Sum256(text)
	return text, Reference{Size: int64(len(text)), SHA256: hex.EncodeToString(sum[:])}
}

// Equal reports whether two payloads are the same value. One that is stored outside history
// is known only by its bytes, so it may differ for the order of its keys.
func (p Payload) Equal(q Payload) bool {
	if q.IsReference() {
		p, q = q, p
	}
	r, stored := p.Reference()
	if !stored {
		return avro.Equal(p, q)
	}
	_, asItIs := q.Text()
	return r.SHA256 == asItIs.SHA256 || r.SHA256 == q.fingerprint()
}

func (p Payload) fingerprint() string {
	r, stored := p.Reference()
	if !stored {
		canonical, _ := avro.Canonical(p) // an invalid value is refused whatever its fingerprint
		_, r = Payload(canonical).Text()
	}
	return r.SHA256
}

type referenceFields Reference

type publicReference struct {
	Schema string `json:"schema"`
	Codec  string `json:"codec"`
	referenceFields
}

// MarshalJSON implements [json.Marshaler].
func (r Reference) MarshalJSON() ([]byte, error) {
	return json.Marshal(publicReference{ReferenceSchema, Codec, referenceFields(r)})
}

// UnmarshalJSON takes the public form and nothing else.
func (r *Reference) UnmarshalJSON(text []byte) error {
	given := publicReference{referenceFields: referenceFields{Size: -1}}
	exact := json.NewDecoder(bytes.NewReader(text))
	exact.DisallowUnknownFields()
	err := exact.Decode(&given)
	*r = Reference{given.ID, given.Size, strings.ToLower(given.SHA256)}
	if err != nil || given.Schema != ReferenceSchema || given.Codec != Codec || !r.Payload().IsReference() {
		return errors.New("a reference has exactly the schema " + ReferenceSchema + ", the codec avro, a reference_id, size_bytes and sha256")
	}
	return nil
}
