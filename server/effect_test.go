package server_test

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const effects = "/perdure/v1/effects"

// oddNames are those that a URL, a router or a database might mistake. They are in order.
var oddNames = []string{" a b+c", `"'\`, "%2F", ".", "..", "//", "/a//b/", "?x=1&y#z", "A", "a/resolve", "é😀"}

// segment escapes dots too, as a client would otherwise resolve them.
func segment(name string) string { return "/" + strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }

func (w *world) direct() protocol.Engine {
	namespace, err := (*engine.Engine)(w.engine).Served(w.Context(), "default")
	w.must(err)
	return namespace
}

func frame(value any) history.Payload { return avro(value)["blob"].([]byte) }

// claim leaves an effect pending, with an attempt under way.
func (w *world) claim(id string, input any) {
	w.Helper()
	_, err := w.direct().ClaimEffect(w.Context(), protocol.ClaimEffectRequest{ID: id, Operation: "charge", Input: frame(input), WorkflowID: "a", Holder: "k", Term: time.Minute})
	w.must(err)
}

func (w *world) performed(id string, result any) {
	w.Helper()
	_, err := w.direct().SettleEffect(w.Context(), protocol.SettleEffectRequest{ID: id, Outcome: &protocol.EffectOutcome{Result: frame(result), WorkflowID: "a"}})
	w.must(err)
}

func (c caller) resolve(id string, verdict obj) reply {
	c.w.Helper()
	return c.post(effects+segment(id)+"/resolve", merged(obj{"resolved_by": "ada", "reason": "I asked"}, verdict))
}

func TestEffectIsDescribedAndResolvedOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.claim("pay", obj{"cents": 5})
		pending := obj{
			"effect_id": "pay", "operation": "charge", "status": "pending", "input": obj{"value": obj{"cents": 5}}, "workflow_id": "a", "created_at": fromNow(0),
			"attempts": 1, "last_error": nil, "lease_expires_at": fromNow(time.Minute), "outcome": nil, "conflicts": list{},
		}
		w.get(effects + "/pay").ok().is(pending)

		w.pass(time.Second)
		result := obj{"result": verbatim("9007199254740993")}
		settled := merged(pending, obj{"status": "settled", "lease_expires_at": nil, "outcome": obj{
			"result": obj{"value": result["result"]}, "at": fromNow(0), "resolved_by": "admin (ada)", "reason": "I asked",
		}})
		w.resolve("pay", result).ok().is(settled)
		w.pass(time.Second)
		w.resolve("pay", merged(result, obj{"resolved_by": "bob"})).ok().is(settled)
		w.resolve("pay", obj{"failed": true}).refused(409, "effect_resolution_refused")

		w.performed("pay", "late")
		w.get(effects + "/pay").ok().is(merged(settled, obj{"conflicts": list{obj{"result": obj{"value": "late"}, "at": fromNow(0), "workflow_id": "a"}}}))
	})
}

func TestNullIsAResultUnlessTheEffectFailed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.claim("a", nil)
		w.claim("b", nil)
		w.resolve("a", obj{"result": nil, "failed": false}).ok().has(obj{"status": "settled", "outcome.result": obj{"value": nil}})
		w.resolve("b", obj{"failed": true}).refused(409, "effect_resolution_refused") // while it is under way
		w.pass(time.Minute)
		w.resolve("b", obj{"result": nil, "failed": true}).ok().has(obj{"status": "failed", "outcome.failure.message": "I asked"})
	})
}

func TestResolvingWakesTheRun(t *testing.T) {
	inWorld(t, func(w *world) {
		silent := func(context.Context, string, int64) (string, error) { return "", errors.New("no answer") }
		pay, client := flow.Workflow[int64, string]{Name: "pay"}, w.dial(flow.Remote{Token: token})
		w.serveGo(client, func(worker *flow.Worker) {
			pay.Handle(worker, func(ctx *flow.Context, cents int64) (string, error) {
				return flow.Effect[int64, string]{Name: "charge", Perform: silent, Lookup: silent, Interval: time.Hour}.Call(ctx, "pay", cents)
			})
		})
		_, err := pay.Start(w.patience(), client, "a", 5)
		w.must(err)
		w.pass(time.Second)
		w.get(effects + "/pay").ok().has(obj{"status": "pending", "last_error": "no answer"})
		w.resolve("pay", obj{"result": "ch_1"}).ok()
		w.pass(time.Second)
		w.get("/workflows/a").ok().has(obj{"status": "completed", "output": "ch_1"})
		w.resolve("pay", obj{"result": "ch_2"}).refused(409, "effect_resolution_refused")
	})
}

func TestEffectsArePagedAndFiltered(t *testing.T) {
	inWorld(t, func(w *world) {
		w.get(effects).ok().is(obj{"effects": list{}, "more": false})
		for _, id := range oddNames {
			w.claim(id, "secret")
			w.get(effects + segment(id)).ok().has(obj{"effect_id": id})
		}
		after := ""
		for i, id := range oddNames {
			w.get(effects + "?page_size=1&after=" + url.QueryEscape(after)).ok().has(obj{"effects.*.effect_id": list{id}, "more": i < len(oddNames)-1})
			after = id
		}
		w.pass(time.Minute)
		w.resolve("//", obj{"failed": true}).ok()
		w.resolve("a/resolve", obj{"result": "secret"}).ok()
		w.performed("//", "secret")
		for query, ids := range map[string][]string{
			"status=failed": {"//"}, "status=settled": {"a/resolve"}, "conflicts=true": {"//"}, "conflicts=true&status=settled": {}, "status=pending&after=A": {"é😀"},
		} {
			w.hides(w.get(effects+"?"+query).ok().has(obj{"effects.*.effect_id": ids}).String(), "secret")
		}
	})
}

func TestBadRequestLeavesAnEffectPending(t *testing.T) {
	inWorld(t, func(w *world) {
		w.claim("pay", 5)
		w.post("/namespaces", obj{"name": "tenant"}).expect(201)
		for field, verdicts := range map[string][]obj{
			"result":      {{}, {"result": 1, "failed": true}, {"result": verbatim("1e999")}},
			"failed":      {{"failed": "yes"}},
			"resolved_by": {{"result": 1, "resolved_by": ""}, {"result": 1, "resolved_by": "a\n"}},
			"reason":      {{"result": 1, "reason": ""}, {"result": 1, "reason": "\x00"}},
		} {
			for _, verdict := range verdicts {
				w.resolve("pay", verdict).invalid(field)
			}
		}
		for path, field := range map[string]string{
			"?page_size=0": "page_size", "?conflicts=some": "conflicts", "?status=done": "request", "?after=%00": "request", "/%FF": "request", "/" + strings.Repeat("x", 256): "request",
		} {
			w.get(effects + path).invalid(field)
		}
		w.resolve("other", obj{"result": 1}).refused(404, "effect_not_found")
		w.in("tenant").resolve("pay", obj{"result": 1}).refused(404, "effect_not_found")
		w.in("tenant").get(effects+"/pay").refused(404, "effect_not_found")
		w.in("tenant").get(effects).ok().has(obj{"effects": list{}})
		w.in("nowhere").get(effects).refused(404, "namespace_not_found")
		w.get(effects).ok().has(obj{"effects.*.status": list{"pending"}})
	})
}

func TestEffectWithLargeValues(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		w.claim("pay", huge("in"))
		for range 2 {
			shown := w.resolve("pay", obj{"result": large("out")}).ok().has(obj{"outcome.result": obj{"value": large("out")}, "conflicts": list{}})
			input := stored{shown.text("input.reference.reference_id"), textOf(huge("in")).text}
			shown.has(obj{"input": obj{"reference": input.reference()}})
			w.fetch(input).ok().is(input.text)
		}
		w.pass(2 * uploadExpiry)
		w.equal(len(s.keys()), 2)
	})
}

func TestEffectIsResolvedWhileStorageDrains(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		w.claim("pay", 5)
		w.observe("fenced")
		w.resolve("pay", obj{"result": 1}).pressed("storage_pressure", "fenced")
		w.get(effects + "/pay").ok().has(obj{"status": "pending"})
		w.observe("draining")
		w.resolve("pay", obj{"result": 1}).ok()
	}, monitored)
}

func TestEffectsAndStoresAreFoundByDiscovery(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, name := range []string{"effects", "stores"} {
			path := w.get("/cluster/info").ok().text("perdure." + name)
			w.with(controlVersion, "").with(workerVersion, "").get(strings.TrimPrefix(path, "/api")).ok().has(obj{name: list{}})
		}
	})
}
