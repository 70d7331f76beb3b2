package server_test

import (
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/server"
)

const imports = "/workflows/import/embedded-v2"

// export leaves out nothing that the server sent.
func (r run) export() document {
	r.w.Helper()
	return r.get(r.runPath() + "/history/export").ok()
}

// relocate swaps the database for an empty one.
func (w *world) relocate() {
	w.close()
	w.db = &database{real: w.db.real.(dbtest.DB).New(w.T)}
	w.open()
}

func TestOfficialWorkersRunGoesOnInAnotherDatabase(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a", obj{"memo": obj{"note": "<é\u2028>", "rate": 1.5}}), w.register("k")
		k.take("workflow").decide(schedule("card"))
		r.operate("pause").ok()
		bundle, before := r.export(), r.history()

		w.relocate()
		w.writesNothing(func() {
			w.post(imports+"?dry_run=true", bundle).ok().has(obj{"status": "dry_run"})
			w.post(imports, obj{"bundle": bundle, "dry_run": true}).ok().has(obj{"status": "dry_run"})
		})
		w.post(imports, obj{"bundle": bundle, "requested_by": "ana"}).expect(201).has(obj{"status": "imported", "run_id": r.runID, "warnings": list{}})
		w.writesNothing(func() { w.post(imports, "\uFEFF"+bundle.String()).ok().has(obj{"status": "already_imported"}) })
		r.history().has(obj{"0": before.at("0"), "1": before.at("1"), "2": before.at("2"), "3.event_type": "WorkflowImported"})

		k = w.register("k")
		k.findsNo("activity")
		r.operate("resume").ok()
		activity := k.take("activity")
		activity.has(obj{"arguments": avro(list{"card"}), "activity_execution_id": r.runID + "-1"})
		activity.finish("paid")
		k.take("workflow").decide(complete("done"))
		r.describe().has(obj{"status": "completed", "run_id": r.runID})
	})
}

func TestRefusedImportStoresNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		busy, r := w.scene().run.export(), w.start("a")
		text := r.export().String()
		w.writesNothing(func() { w.post(imports, text).refused(422, "import_conflict") })

		w.relocate()
		w.writesNothing(func() {
			for rule, body := range map[string]any{
				"bundle.truncated":            text[:len(text)/2],
				"bundle.unparseable":          "<html>",
				"bundle.schema_unexpected":    obj{"bundle": obj{}},
				"integrity.checksum_mismatch": strings.Replace(text, `"order"`, `"refund"`, 1),
				"integrity.signature_missing": obj{"bundle": verbatim(text), "require_signature": true},
				"tasks.leased":                busy,
			} {
				if said := w.post(imports, body).refused(422, "bundle_refused").text("message"); !strings.HasPrefix(said, rule+":") {
					w.Errorf("want the rule %s, got %q", rule, said)
				}
			}
			w.post(imports+"?signing_key=k", text).refused(422, "signing_key_in_query")
			w.post(imports, obj{"bundle": verbatim(text), "dry_run": "perhaps"}).invalid("dry_run")
		})
		w.start("a")
		w.writesNothing(func() { w.post(imports, text).refused(422, "import_conflict") })
	})
}

func TestServerWithAKeySignsBundlesAndWantsThemSigned(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("a")
		unsigned := r.export()
		w.config.SigningKey, w.config.SigningKeyID = "first", "k1"
		w.restart(0)
		signed := r.export().has(obj{"integrity.signature_algorithm": "hmac-sha256", "integrity.key_id": "k1"})

		w.config.SigningKey = "second"
		w.relocate()
		w.post(imports, unsigned).refused(422, "bundle_refused")
		w.post(imports, signed).refused(422, "bundle_refused")
		w.post(imports, obj{"bundle": signed, "signing_key": "first"}).expect(201)
	})
}

func TestBundleCarriesValuesOverTheRequestLimit(t *testing.T) {
	inWorldWith(t, server.Config{Token: token}, func(w *world) {
		input := strings.Repeat("x", 2<<20)
		_, err := flow.Workflow[string, string]{Name: order}.Start(w.patience(), w.dial(flow.Remote{Token: token}), "a", input)
		w.must(err)
		bundle := run{w.caller, "a", ""}.current().export()
		w.relocate()
		w.post(imports, bundle).expect(201)
		w.equal(strings.Contains(w.register("k").older().post("/worker/workflow-tasks/poll", obj{"worker_id": "k", "task_queue": "default"}).ok().String(), "eHh4eHh4"), true)
	})
}
