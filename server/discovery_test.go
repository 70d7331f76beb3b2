package server_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/server"
)

func TestProbesNeedNoHeaders(t *testing.T) {
	inWorld(t, func(w *world) {
		stranger := caller{w: w, header: http.Header{}}
		stranger.get("/health").ok().has(obj{"status": "serving", "checks.database": "ok", "timestamp": fromNow(0)})
		stranger.get("/ready").ok().has(obj{"status": "ready"})

		w.must(w.engine.Close())
		stranger.get("/health").expect(503).has(obj{"status": "degraded", "checks.database": "unavailable"})
		stranger.get("/ready").expect(503).has(obj{"status": "not_ready"})
	})
}

func TestDiscoveryHasWhatClientsInsistOn(t *testing.T) {
	config := server.Config{Token: token, MaxRequestSize: 4096, PollTimeout: 7 * time.Second}
	inWorldWith(t, config, func(w *world) {
		w.with(controlVersion, "").with(workerVersion, "").get("/cluster/info").ok().has(obj{
			"default_namespace":                                     "default",
			"limits.max_payload_bytes":                              4096,
			"control_plane.version":                                 "2",
			"control_plane.request_contract.schema":                 "durable-workflow.v2.control-plane-request.contract",
			"worker_protocol.version":                               "1.20",
			"worker_protocol.server_capabilities.long_poll_timeout": 7,
			"auth_composition_contract.schema":                      "durable-workflow.v2.auth-composition.contract",
		})
	})
}

func TestDiscoveryAdvertisesMessages(t *testing.T) {
	inWorld(t, func(w *world) {
		info := w.get("/cluster/info").ok().has(obj{
			"limits.max_pending_updates": 500, "limits.max_search_attributes": 100,
			"control_plane.request_contract.operations.update.fields.wait_for.canonical_values": list{"accepted", "completed"},
		})
		info.at("worker_protocol.server_capabilities").has(obj{
			"query_tasks": true, "update_validation_tasks": true, "message_streams.supported": true,
			"synchronous_update_validation.supported": true, "synchronous_update_validation.task_poll.strategy": "multiplexed",
		})
	})
}

func TestEveryAdvertisedCommandIsUnderstood(t *testing.T) {
	inWorld(t, func(w *world) {
		commands := w.get("/cluster/info").ok().items("worker_protocol.server_capabilities.supported_workflow_task_commands")
		w.equal(len(commands) > 0, true)
		s := w.scene()
		for _, name := range commands {
			errors := s.workflow.tryDecide(obj{"type": name}, obj{"type": "levitate"}).expect(422).at("errors").value.(obj)
			w.equal(obj{"known": errors["commands.0.type"] == nil, "unknown": errors["commands.1.type"] == nil}, obj{"known": true, "unknown": false})
		}
	})
}

func TestControlPlaneServesOneVersion(t *testing.T) {
	inWorld(t, func(w *world) {
		w.writesNothing(func() {
			w.with(controlVersion, "").tryStart("a").refused(400, "missing_control_plane_version").
				has(obj{"supported_version": "2", "requested_version": nil})
			for _, version := range []string{"1", "3", "2.0"} {
				other := w.with(controlVersion, version)
				other.tryStart("a").refused(400, "unsupported_control_plane_version").has(obj{"requested_version": version})
				other.get("/cluster/info").refused(400, "unsupported_control_plane_version")
			}
		})
		w.with(workerVersion, "9.9").tryStart("a").expect(201) // the path picks the plane
	})
}

func TestWorkerPlaneServesEarlierMinorVersions(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, version := range []string{"1.0", "1.1", "1.3", "1.13", "1.20"} { // as text, 1.3 would follow 1.20
			w.with(workerVersion, version).with(controlVersion, "9").post("/worker/register", registration("a")).expect(201)
		}
		w.writesNothing(func() {
			w.with(workerVersion, "").post("/worker/register", registration("b")).refused(400, "missing_protocol_version")
			for _, version := range []string{"1.21", "1.100", "1.256", "2.0", "0.9", "1", "1.", "1.-1", "1.2.3"} {
				w.with(workerVersion, version).post("/worker/register", registration("b")).refused(400, "unsupported_protocol_version").
					has(obj{"supported_version": "1.20", "requested_version": version})
			}
		})
	})
}

func TestNewSaysWhatIsWrongWithAConfig(t *testing.T) {
	for complaint, config := range map[string]server.Config{
		"default namespace": {DefaultNamespace: "two words"},
		"negative":          {RequestTimeout: -time.Second},
		"limit on commands": {MaxCommands: 10_001},
		"poll timeout":      {PollTimeout: 2 * time.Minute},
		"no spaces":         {WorkerToken: "pasted\n"},
	} {
		if _, err := server.New(nil, config); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("got %v, want a complaint with %q", err, complaint)
		}
	}
}
