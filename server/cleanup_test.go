package server_test

import (
	"testing"
	"time"
)

const cleanEvery = 10 * time.Second

func TestEngineDeletesAnUploadThatWasNotUsedOrRenewed(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		w.get(cleanup).ok().has(obj{"namespace": "default", "cleanup.last_pass": nil, "cleanup.bounds": obj{"default_batch_size": 100, "max_batch_size": 1000}})
		dropped, renewed := w.upload(1), w.upload(2)
		w.pass(uploadExpiry - time.Second)
		w.fetch(dropped).ok()
		w.equal(w.upload(2).id, renewed.id)

		w.pass(cleanEvery)
		w.fetch(dropped).typed(404, "not_found")
		w.equal(s.keys(), []string{"default/" + renewed.id})
		w.restart(uploadExpiry)
		w.pass(cleanEvery)
		w.equal(len(s.keys()), 0)
		w.get(cleanup).ok().at("cleanup").has(obj{"totals.deleted_references": 2, "last_pass.deleted_backing_objects": 1, "backlog.expired_unclaimed": 0})
	})
}

func TestPassIsBoundedOldestFirstAndOfOneNamespace(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		w.post("/namespaces", obj{"name": "tenant"}).expect(201)
		foreign := w.in("tenant").upload(0)
		var all []stored
		for i := range 3 {
			w.pass(time.Second)
			all = append(all, w.upload(i))
		}
		w.restart(uploadExpiry) // the engine's first pass is not due yet
		w.fetch(all[0]).typed(410, "expired")
		w.tryStart("a", obj{"input": all[0].envelope()}).typed(410, "expired")
		w.get(cleanup).ok().has(obj{"cleanup.backlog.expired_unclaimed": 3})

		w.post(cleanup+"/pass", obj{"limit": 0}).invalid("limit")
		w.post(cleanup+"/pass", obj{"limit": 1001}).invalid("limit")
		w.post(cleanup+"/pass", obj{"limit": 2}).ok().at("cleanup").
			has(obj{"processed": 2, "deleted_references": 2, "blocked": 0, "scan_limit": 2, "scan_pressure": true, "backlog.expired_unclaimed": 1})
		w.equal(s.keys(), []string{"default/" + all[2].id, "tenant/" + foreign.id})

		s.down.Store(true)
		blocked := w.post(cleanup+"/pass", nil).expect(207).has(obj{"cleanup.blocked": 1, "cleanup.storage_driver_failures": 1, "cleanup.scan_limit": 100})
		status := w.get(cleanup).ok().has(obj{"cleanup.totals.passes": 2, "cleanup.totals.deleted_references": 2, "cleanup.totals.storage_driver_failures": 1})
		w.hides(blocked.String()+status.String(), "ep_", "private-bucket", errShelf.Error())

		w.pass(2 * cleanEvery)
		s.down.Store(false)
		w.pass(2 * cleanEvery)
		w.equal(len(s.keys()), 0)
	})
}
