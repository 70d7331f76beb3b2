package server_test

import (
	"net/http"
	"testing"
	"time"
)

// A carrier readies a request that carries a value, and returns how to send it.
type carrier func(w *world, r run, k worker) func(value obj) reply

func asMessage(path string, fields obj) carrier {
	return func(w *world, r run, _ worker) func(obj) reply {
		return func(value obj) reply { return w.post(r.path()+path, merged(fields, obj{"input": value})) }
	}
}

// inCommand puts another before it, which must not be recorded alone.
func inCommand(command obj, field string) carrier {
	return func(w *world, r run, k worker) func(obj) reply {
		if command["update_id"] != nil {
			k.take("workflow").decide(waitUntil("funded"))
			w.deposit(r.path(), "u", 1).wait().expect(202)
		}
		task := k.take("workflow")
		return func(value obj) reply {
			if field == "exception" {
				value = obj{"details": value}
			}
			return task.tryDecide(upsertMemo(obj{"seen": true}), merged(command, obj{field: value}))
		}
	}
}

func asOutcome(verb string, fields func(value obj) obj) carrier {
	return func(_ *world, _ run, k worker) func(obj) reply {
		k.take("workflow").decide(schedule())
		task := k.take("activity")
		return func(value obj) reply { return task.call(verb, fields(value)) }
	}
}

var carriers = map[string]carrier{
	"start": func(w *world, _ run, _ worker) func(obj) reply {
		return func(value obj) reply { return w.tryStart("another", obj{"input": value, "task_queue": "idle"}) }
	},
	"signal":  asMessage("/signal/go", nil),
	"update":  asMessage("/update/deposit", obj{"request_id": "u"}),
	"message": asMessage(orders+"/messages", obj{"message_id": "m"}),

	"activity":       inCommand(schedule(), "arguments"),
	"child":          inCommand(startChild(), "arguments"),
	"side-effect":    inCommand(obj{"type": "record_side_effect"}, "result"),
	"local-activity": inCommand(local("completed"), "result"),
	"continue":       inCommand(continueAsNew(), "arguments"),
	"complete":       inCommand(complete(nil), "result"),
	"fail":           inCommand(failWith("no"), "exception"),
	"update-result":  inCommand(completeUpdate("u", nil), "result"),
	"update-failure": inCommand(obj{"type": "fail_update", "update_id": "u", "message": "no"}, "exception"),

	"update-rejection": func(w *world, r run, k worker) func(obj) reply {
		k = w.register(k.id, obj{"task_queue": k.queue}, validatesDeposits)
		k.take("workflow").decide(waitUntil("funded"))
		w.deposit(r.path(), "u", 1).isHeld()
		task := k.take("workflow")
		return func(value obj) reply {
			return task.call("reject", obj{"failure": obj{"message": "no", "details": value}})
		}
	},
	"activity-result":  asOutcome("complete", func(value obj) obj { return obj{"result": value} }),
	"activity-failure": asOutcome("fail", func(value obj) obj { return obj{"failure": obj{"message": "no", "details": value}} }),
}

// refusesBadReferences sends what is nearly a reference to v.
func refusesBadReferences(w *world, v stored, send func(obj) reply) {
	w.Helper()
	w.writesNothing(func() {
		send(v.envelope(obj{"reference_id": unknownID})).typed(404, "not_found")
		send(v.envelope(obj{"size_bytes": 7})).typed(422, "integrity_mismatch")
		send(v.envelope(obj{"uri": "file:///value"})).typed(422, "unsupported")
	})
}

func TestEveryRequestClaimsItsReferenceOrLeavesNothing(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		var claimed []stored
		for name, ready := range carriers {
			queue := obj{"task_queue": name}
			send := ready(w, w.start(name, queue), w.register(name, queue, takesDeposits, readsStreams))
			v := w.upload(large(name))
			refusesBadReferences(w, v, send)
			if sent := send(v.envelope()); sent.status >= 300 {
				w.Fatalf("%s: %v", name, sent.document)
			}
			claimed = append(claimed, v)
		}
		w.upload(large("unclaimed"))
		w.pass(uploadExpiry + time.Minute)
		for _, v := range claimed {
			w.fetch(v).ok()
		}
		w.equal(len(s.keys()), len(claimed))
	})
}

func TestOnlyAnExactReferenceToIntactBytesIsTaken(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		v := w.upload(large("a"))
		start := func(input obj) reply { return w.tryStart("a", obj{"input": input}) }
		w.writesNothing(func() {
			for _, input := range []obj{
				v.envelope(obj{"schema": "durable-workflow.v2.external-payload-reference.v1"}),
				v.envelope(obj{"codec": "json"}),
				v.envelope(obj{"reference_id": "ep_short"}),
				v.envelope(obj{"size_bytes": nil}),
				v.envelope(obj{"sha256": "abc"}),
				merged(v.envelope(), obj{"codec": "json"}),
				merged(v.envelope(), avro(list{})),
				{"codec": "avro", "external_payload": "s3://bucket/key"},
				{"codec": "avro", "external_storage": obj{"uri": "file:///value", "sha256": v.hash()}},
			} {
				start(input).typed(422, "unsupported")
			}
			s.down.Store(true)
			start(v.envelope()).typed(503, "unavailable", 1)
			s.down.Store(false)
			s.damage(v)
			start(v.envelope()).typed(422, "integrity_mismatch")
		})
	})
}

func TestRefusedRequestClaimsNothing(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		scene, v := w.scene(), w.upload(large("a"))
		w.tryStart(scene.run.id, obj{"input": v.envelope()}).expect(409)
		w.post("/workflows/absent/signal/go", obj{"input": large("sent inline")}).expect(404)
		scene.workflow.tryDecide(
			merged(schedule(), obj{"arguments": v.envelope()}), merged(schedule(), obj{"arguments": v.envelope(obj{"reference_id": unknownID})}),
		).typed(404, "not_found")
		w.equal(len(s.keys()), 2)
		w.pass(uploadExpiry + time.Minute)
		w.equal(len(s.keys()), 0)
	})
}

func TestQueryAndMemoUseAReferenceWithoutOwningIt(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		r, k := w.start("a"), w.register("k")
		entries, task := w.upload(obj{"note": "kept"}), k.take("workflow")
		upsert := func(value obj) reply { return task.tryDecide(obj{"type": "upsert_memo", "entries": value}) }
		refusesBadReferences(w, entries, upsert)
		upsert(entries.envelope(obj{"size_bytes": 1 << 20})).refused(422, "validation_failed")
		upsert(entries.envelope()).ok()

		input := w.upload(large("asked"))
		ask := func(c caller, value obj) *exchange {
			return c.send(http.MethodPost, r.path()+"/query/total", obj{"input": value})
		}
		refusesBadReferences(w, input, func(value obj) reply { return ask(w.caller, value).wait() })
		small, big := w.upload(large("answer")), w.upload(huge("answer"))
		for _, test := range []struct {
			asker  caller
			answer stored
			want   obj
		}{
			{w.caller, small, obj{"result": large("answer"), "result_envelope": avro(large("answer"))}},
			{w.caller, big, obj{"result": nil, "result_envelope": big.envelope(), "payload_preview_omitted": true}},
			{w.older(), big, obj{"result": nil, "result_envelope": avro(huge("answer")), "payload_preview_omitted": true}},
		} {
			asked := ask(test.asker, input.envelope())
			task := k.take("query")
			task.has(obj{"query_arguments": input.envelope()})
			answer := func(value obj) reply { return task.call("complete", obj{"result_envelope": value}) }
			refusesBadReferences(w, test.answer, answer)
			answer(test.answer.envelope()).ok()
			asked.wait().ok().has(test.want)
		}

		w.pass(uploadExpiry + time.Minute)
		w.equal(len(s.keys()), 0)
		r.describe().has(obj{"memo.note": "kept"})
	})
}
