package server_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

const (
	stores = "/perdure/v1/stores"
	box    = stores + "/box/a"
)

func (d document) revision() obj {
	return obj{"instance": d.at("instance"), "version": d.at("version")}
}

func TestStoreIsWrittenOnlyAtItsRevision(t *testing.T) {
	inWorld(t, func(w *world) {
		w.get(box).refused(404, "store_not_found")
		first := w.put(box, obj{"state": nil}).ok()
		first.is(obj{"name": "box", "id": "a", "instance": first.text("instance"), "version": 1, "updated_at": fromNow(0), "state": obj{"value": nil}})
		w.put(box, obj{"state": nil}).ok().is(first)
		w.put(box, obj{"state": 1}).refused(409, "store_changed")

		w.pass(time.Second)
		for range 2 {
			w.put(box, first.revision(), obj{"state": 2, "request_id": "r"}).ok().has(obj{"version": 2, "state.value": 2, "updated_at": fromNow(0)})
		}
		w.put(box, first.revision(), obj{"state": 3}).refused(409, "store_changed")
		w.put(box, obj{"state": 2}).refused(409, "store_changed")

		w.delete(box).ok().is(obj{"deleted": true})
		w.delete(box).ok().is(obj{"deleted": false})
		w.put(box, first.revision(), obj{"state": 3}).refused(409, "store_changed")
		w.put(box, obj{"state": 4}).ok().has(obj{"version": 1})
		w.put(box, first.revision(), obj{"state": 3}).refused(409, "store_changed")
		w.get(box).ok().has(obj{"state.value": 4})
	})
}

func TestWritingAStoreWakesTheRun(t *testing.T) {
	inWorld(t, func(w *world) {
		await, client := flow.Workflow[flow.None, string]{Name: "await"}, w.dial(flow.Remote{Token: token})
		w.serveGo(client, func(worker *flow.Worker) {
			await.Handle(worker, func(ctx *flow.Context, _ flow.None) (string, error) {
				return flow.When(ctx, flow.Store[string]{Name: "box"}, func(s string) (string, bool) { return s, s != "" })
			})
		})
		_, err := await.Start(w.patience(), client, "a", flow.None{})
		w.must(err)
		w.pass(time.Second)
		w.get("/workflows/a").ok().has(obj{"is_terminal": false})
		w.put(box, w.get(box).ok().revision(), obj{"state": "go"}).ok()
		w.pass(time.Second)
		w.get("/workflows/a").ok().has(obj{"status": "completed", "output": "go"})
	})
}

func TestStoresArePagedAndFiltered(t *testing.T) {
	inWorld(t, func(w *world) {
		var keys [][2]string
		for _, name := range oddNames {
			keys = append(keys, [2]string{name, name}, [2]string{name, name + "2"})
		}
		for _, key := range keys {
			w.put(stores+segment(key[0])+segment(key[1]), obj{"state": "secret"}).ok().has(obj{"name": key[0], "id": key[1]})
		}
		query := url.Values{"page_size": {"1"}}
		for i, key := range keys {
			page := w.get(stores + "?" + query.Encode()).ok().has(obj{"stores.*.name": key[:1], "stores.*.id": key[1:], "more": i < len(keys)-1})
			w.hides(page.String(), "secret")
			query["after_name"], query["after_id"] = key[:1], key[1:]
		}
		w.get(stores + "?name=.").ok().has(obj{"stores.*.id": list{".", ".2"}, "more": false})
		w.get(stores + "?name=.&after_id=.").ok().has(obj{"stores.*.id": list{".2"}})
	})
}

func TestBadRequestLeavesAStoreAsItIs(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		before := w.put(box, obj{"state": 1}).ok()
		w.post("/namespaces", obj{"name": "tenant"}).expect(201)
		w.put(box, before.revision()).invalid("state")
		for field, changes := range map[string][]obj{
			"state":   {{"state": verbatim("1e999")}},
			"version": {{"version": 1.5}},
			"request": {{"version": 0}, {"instance": ""}, {"instance": "\x00"}, {"request_id": "\n"}},
		} {
			for _, change := range changes {
				w.put(box, before.revision(), obj{"state": 2}, change).invalid(field)
			}
		}
		w.put(box, before.revision(), obj{"state": huge("")}).refused(413, "payload_too_large")
		for _, path := range []string{stores + "/box/%00", stores + "/%FF/a", box + strings.Repeat("a", 255)} {
			w.get(path).invalid("request")
			w.put(path, obj{"state": 2}).invalid("request")
			w.delete(path).invalid("request")
		}
		w.get(stores + "?page_size=x").invalid("page_size")
		w.get(stores + "?after_id=%00").invalid("request")

		tenant := w.in("tenant")
		tenant.get(box).refused(404, "store_not_found")
		tenant.put(box, before.revision(), obj{"state": 2}).refused(409, "store_changed")
		tenant.delete(box).ok().has(obj{"deleted": false})
		tenant.get(stores).ok().has(obj{"stores": list{}})
		w.get(box).ok().is(before)
	})
}

func TestLargeStateIsKeptOnlyWhileItIsCurrent(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		first := w.put(box, obj{"state": large("a")}).ok().has(obj{"state.value": large("a")})
		w.put(box, obj{"state": large("a")}).ok().is(first)
		w.put(box, first.revision(), obj{"state": large("b")}).ok()
		w.put(box, first.revision(), obj{"state": large("c")}).refused(409, "store_changed")
		w.pass(2 * time.Hour)
		w.equal(len(s.keys()), 1)
		w.get(box).ok().has(obj{"state": obj{"value": large("b")}})

		s.down.Store(true)
		w.equal(len(w.get(box).ok().at("state").value.(obj)), 1) // a reference, and no null that might pass for the value
		s.down.Store(false)
		w.delete(box).ok()
		w.pass(2 * time.Hour)
		w.equal(len(s.keys()), 0)
	})
}

func TestStoreIsOnlyDeletedWhileStorageDrains(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		first := w.put(box, obj{"state": 1}).ok()
		w.observe("fenced")
		w.delete(box).pressed("storage_pressure", "fenced")
		w.get(box).ok().is(first)
		w.observe("draining")
		w.put(box, first.revision(), obj{"state": 2}).pressed("storage_pressure", "draining")
		w.put(stores+"/box/b", obj{"state": 2}).pressed("storage_pressure", "draining")
		w.delete(box).ok().has(obj{"deleted": true})
	}, monitored)
}
