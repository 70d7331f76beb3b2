package server_test

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/server"
)

func TestDiscoveryDescribesTheTransportAndNotItsStorage(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		info := w.get("/cluster/info").ok()
		storage := info.at("namespace.external_payload_storage").has(obj{"status": "available", "threshold_bytes": threshold, "configuration_error": nil})
		transport := storage.at("transport").has(obj{
			"schema": transportSchema + "transport.v1", "version": 1, "mode": "authenticated_namespace_runtime",
			"reference_schema": transportSchema + "reference.v1",
			"upload.method":    "POST", "upload.path": "/api" + uploads,
			"upload.completion_context": obj{"schema": completionSchema, "header": completionHeader, "max_bytes_per_lease": largestValue, "max_slots_per_lease": 128, "prepared_schema": "durable-workflow.v2.payload-completion-context.v2"},
			"fetch":                     obj{"method": "GET", "path_template": "/api" + uploads + "/{referenceId}", "cache_control": "immutable, max-age=60, private"},
			"limits":                    obj{"max_payload_bytes": largestValue, "request_timeout_seconds": 30, "abandoned_upload_expiry_seconds": 1200},
			"direct_provider_adapters":  obj{"required": false, "default_enabled": false},

			"retention.client_delete_supported": false,
		})
		for outcome, want := range map[string]obj{
			"not_found":                   {"status": 404, "retryable": false},
			"expired":                     {"status": 410, "retryable": false},
			"unauthorized":                {"statuses": list{401, 403}, "retryable": false},
			"unavailable":                 {"status": 503, "retryable": true},
			"oversized":                   {"status": 413, "retryable": false},
			"unsupported":                 {"statuses": list{415, 422}, "retryable": false},
			"integrity_mismatch":          {"status": 422, "retryable": false},
			"namespace_bytes_exhausted":   {"status": 429, "retryable": true},
			"namespace_objects_exhausted": {"status": 429, "retryable": true},
			"namespace_quota_unavailable": {"status": 503, "retryable": true},
		} {
			transport.at("typed_outcomes.external_payload_" + outcome).is(want)
		}
		info.at("worker_protocol.server_capabilities.runtime_external_payload_transport").is(transport)
		w.hides(storage.String(), "private-bucket", `"s3"`, `"driver"`)
	})
}

func TestUploadIsFetchedUnderOneID(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		for _, value := range (list{nil, huge("a")}) { // SDKs also upload what is under the threshold
			v := w.upload(value)
			w.equal(regexp.MustCompile(`^ep_[0-9A-HJKMNP-TV-Z]{26}$`).MatchString(v.id), true)
			unmeasured := io.MultiReader(strings.NewReader(v.text)) // has no Content-Length
			w.about(v).post(uploads, unmeasured).expect(201).is(obj{"schema": transportSchema + "upload.v1", "transport_version": 1, "reference": v.reference()})

			fetched := w.fetch(v)
			fetched.ok().is(v.text)
			for name, want := range map[string]string{
				"Content-Type": "application/octet-stream", codecHeader: "avro", sizeHeader: fmt.Sprint(len(v.text)), hashHeader: v.hash(),
				"Cache-Control": "immutable, max-age=60, private", "Vary": "Authorization, X-Namespace",
			} {
				w.equal(fetched.header.Get(name), want)
			}
			w.send("DELETE", uploads+"/"+v.id, nil).wait().refused(405, "method_not_allowed")
		}
		w.equal(len(s.keys()), 2)
	})
}

func TestValueOverTwoMiBPassesThroughTheDefaultStorage(t *testing.T) {
	inWorldWith(t, server.Config{Token: token}, func(w *world) {
		v := w.upload(list{make([]byte, 1600<<10)})
		w.start("a", obj{"input": v.envelope()})
		w.restart(0)
		w.equal(w.fetch(v).ok().value == v.text, true)
	})
}

func TestBadUploadLeavesNothing(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		v := textOf(large("a"))
		w.writesNothing(func() {
			w.about(v).with("Content-Type", "application/json").post(uploads, v.text).typed(415, "unsupported")
			for name, values := range map[string][]string{codecHeader: {"", "json"}, sizeHeader: {"", "-1", "1e3"}, hashHeader: {"", v.hash()[1:], strings.Repeat("z", 64)}} {
				for _, value := range values {
					w.about(v).with(name, value).post(uploads, v.text).typed(422, "unsupported")
					w.about(v).with(name, value).get(uploads+"/"+v.id).typed(422, "unsupported")
				}
			}
			for _, text := range []string{"", "not base64", "bm90IEF2cm8=", v.text[:len(v.text)-8]} {
				w.about(stored{text: text}).post(uploads, text).typed(422, "unsupported")
			}
			for _, body := range (list{v.text[1:], v.text + "A", textOf(large("b")).text, endless{}}) {
				w.about(v).post(uploads, body).typed(422, "integrity_mismatch")
			}
			w.about(v).with(sizeHeader, fmt.Sprint(largestValue+1)).post(uploads, v.text).typed(413, "oversized")
			w.as("stranger").tryUpload(1).typed(401, "unauthorized")
		})
		w.equal(len(s.keys()), 0)
	})
}

func TestUploadMayBeSlowButNotStandStill(t *testing.T) {
	const timeout = 2 * time.Second
	withShelf(t, func(w *world, _ *shelf) {
		v := textOf(1)
		w.about(v).post(uploads, trickle{strings.NewReader(v.text)}).expect(201)

		stalled, sender := io.Pipe()
		defer sender.Close()
		w.takes(timeout, func() { w.about(v).post(uploads, stalled).typed(503, "unavailable", 1) })
	}, func(w *world) { w.config.TransferTimeout = timeout })
}

func TestFetchIsVerified(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		v := w.upload(large("a"))
		w.fetch(stored{unknownID, v.text}).typed(404, "not_found")
		w.fetch(stored{"nonsense", v.text}).typed(404, "not_found")
		w.fetch(stored{v.id, v.text + "A"}).typed(422, "integrity_mismatch")
		w.fetch(stored{v.id, textOf(large("b")).text}).typed(422, "integrity_mismatch")
		w.as("").fetch(v).typed(401, "unauthorized")

		s.down.Store(true)
		w.fetch(v).typed(503, "unavailable", 1)
		w.tryUpload(large("b")).typed(503, "unavailable", 1)
		s.down.Store(false)

		s.damage(v)
		w.fetch(v).typed(422, "integrity_mismatch")
		s.objects.Clear()
		w.fetch(v).typed(404, "not_found")
		w.equal(w.upload(large("a")).id, v.id)
		w.fetch(v).ok().is(v.text)
	})
}

func TestReferenceMeansNothingInAnotherNamespace(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		w.post("/namespaces", obj{"name": "tenant"}).expect(201)
		v, tenant := w.upload(large("a")), w.in("tenant")
		tenant.fetch(v).typed(404, "not_found")
		tenant.fetch(v).is(tenant.fetch(stored{unknownID, v.text}).document)
		tenant.tryStart("a", obj{"input": v.envelope()}).typed(404, "not_found")
		w.in("nowhere").fetch(v).typed(404, "not_found")

		own := tenant.upload(large("a"))
		w.fetch(own).typed(404, "not_found")
		tenant.fetch(own).ok()
	})
}

func TestQuotasCountEachObjectOnce(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		w.get("/cluster/info").ok().at("namespace.external_payload_storage.transport.limits").
			has(obj{"max_bytes_per_namespace": 4 * threshold, "max_objects_per_namespace": 2})
		w.upload(large("a"))
		w.tryUpload(huge("b")).typed(429, "namespace_bytes_exhausted", 60)

		s.down.Store(true)
		w.tryUpload(large("unfinished")).expect(503)
		s.down.Store(false)
		w.tryUpload(1).typed(429, "namespace_objects_exhausted", 60)
		w.upload(large("a"))
		w.start("a", obj{"input": large("c")}).describe().has(obj{"input": large("c")}) // it stays in history

		w.post("/namespaces", obj{"name": "tenant"}).expect(201)
		w.in("tenant").upload(1)
		w.db.broken.Store(true)
		w.in("tenant").tryUpload(2).typed(503, "namespace_quota_unavailable", 60)
	}, func(w *world) { w.storage.NamespaceBytes, w.storage.NamespaceObjects = 4*threshold, 2 })
}
