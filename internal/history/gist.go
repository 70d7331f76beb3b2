package history

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

// routine matches the keys that repeat another, or that only a program needs.
var routine = regexp.MustCompile(`(_id|_class|_codec)$|^(exception|service_call|cancellation|local_activity|source_kind|command_type|closed_reason|fired_at|cancelled_at)$`)

// Gist returns the public payload as one line for a person: values as JSON, and
// no routine keys. Its form may change.
func (e Event) Gist(run Run) string {
	p := payloadWriter{run: run, event: e, readable: true}
	members := json.NewDecoder(bytes.NewReader(p.render()))
	_, _ = members.Token() // the text is our own JSON
	var parts []string
	for members.More() {
		var value json.RawMessage
		key, _ := members.Token()
		if _ = members.Decode(&value); !routine.MatchString(key.(string)) {
			parts = append(parts, key.(string)+"="+string(value))
		}
	}
	return strings.Join(parts, " ")
}
