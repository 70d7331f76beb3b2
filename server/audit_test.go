package server_test

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
)

func TestAuditNamesAReferenceOnlyByItsDigest(t *testing.T) {
	logs := func(w *world) {
		w.log = new(bytes.Buffer)
		w.config.Logger = slog.New(slog.NewJSONHandler(w.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		w.storage.Audit = w.config.Logger
	}
	withShelf(t, func(w *world, s *shelf) {
		v := w.upload(large("a"))
		w.fetch(v).ok()
		w.start("a", obj{"input": v.envelope()})
		s.down.Store(true)
		w.fetch(v).expect(503)
		w.as("stranger").fetch(v).expect(401)
		w.tryStart("b", obj{"input": v.envelope(obj{"codec": "json"})}).expect(422)
		w.send("DELETE", uploads+"/"+v.id, nil).wait().expect(405)
		w.get(uploads + "/" + v.id + "/").expect(404)
		w.settle()

		events := list{}
		for line := range strings.Lines(w.log.String()) {
			record := w.parse("the log", []byte(line)).value.(obj)
			if event, ok := strings.CutPrefix(record["msg"].(string), "external_payload."); ok {
				events = append(events, list{event, record["reference_digest"], record["reason"]})
			}
		}
		digest := stored{text: v.id}.hash()
		w.equal(events, list{
			list{"uploaded", digest, nil},
			list{"fetched", digest, nil},
			list{"claimed", digest, nil},
			list{"rejected", digest, "external_payload_unavailable"},
			list{"rejected", nil, "external_payload_unauthorized"},
			list{"rejected", nil, "external_payload_unsupported"},
			list{"rejected", nil, "method_not_allowed"},
			list{"rejected", nil, "not_found"},
		})
		w.equal(strings.Count(w.log.String(), `"path":"/api`+uploads+`/{reference}"`), 4)
		w.hides(w.log.String(), v.id, token, "stranger", "private-bucket")
	}, logs)
}
