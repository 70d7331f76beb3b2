package server_test

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// documentedEvents returns those in the table of docs/compatibility.md.
func documentedEvents(t *testing.T) (names []string) {
	page, err := os.ReadFile("../docs/compatibility.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "\n## Events\n")
	table, _, _ = strings.Cut(table, "\n## ")
	for _, row := range regexp.MustCompile("(?m)^\\| (`[^|]+)").FindAllStringSubmatch(table, -1) {
		names = append(names, regexp.MustCompile(`\w+`).FindAllString(row[1], -1)...)
	}
	return names
}

func TestEachEventOfTheContractIsDocumentedAndWritten(t *testing.T) {
	const inTheContract = 60
	documented := documentedEvents(t)
	inWorld(t, func(w *world) {
		w.equal(len(slices.Compact(slices.Sorted(slices.Values(documented)))), inTheContract)
		for _, write := range []func(*world){writeActivityEvents, writeMessageEvents, writeCallEvents, writeClosingEvents, writeGoEvents} {
			write(w)
		}
		written := writeScheduleEvents(w)
		for _, row := range w.get("/workflows?page_size=200").ok().items("workflows.*") {
			r := run{w.caller, row.(obj)["workflow_id"].(string), row.(obj)["run_id"].(string)}
			written = append(written, r.history().items("*.event_type")...)
		}
		w.equal(slices.DeleteFunc(slices.Clone(documented), func(name string) bool { return slices.Contains(written, any(name)) }), []string{})
	})
}

// alone starts a run on a queue of its own, with a worker for it.
func (w *world) alone(id string, fields ...obj) (run, worker) {
	queue := obj{"task_queue": id}
	return w.start(id, queue, merged(fields...)), w.register(id, queue, obj{"capabilities": list{"cooperative_cancellation"}})
}

func writeActivityEvents(w *world) {
	r, k := w.alone("activities")
	k.take("workflow").decide(version(1), obj{"type": "record_side_effect", "result": avro(1)}, merged(schedule(), obj{"retry_policy": obj{"max_attempts": 2}}))
	first := k.take("activity")
	first.call("heartbeat").ok()
	first.fail(obj{"message": "busy"})
	k.take("activity").fail(obj{"message": "declined"})
	k.take("workflow").decide(schedule())
	k.take("activity").finish(1)
	k.take("workflow").decide(merged(schedule(), obj{"schedule_to_start_timeout": 1}))
	w.pass(time.Second)
	k.take("workflow").decide(schedule(), sleep(60))
	request := r.askToCancel()
	k.take("workflow").deliver(request, 6, "parallel", obj{"sequence_span": 2}).ok()
}

func writeMessageEvents(w *world) {
	r, k := w.alone("messages")
	k = w.register(k.id, obj{"task_queue": k.queue}, asRust)
	k.take("workflow").decide(obj{"type": "upsert_memo", "entries": avro(obj{"a": 1})}, obj{"type": "upsert_search_attributes", "attributes": obj{"Tier": "gold"}},
		obj{"type": "open_signal_wait", "signal_name": "go"})
	r.signal("go")
	k.take("workflow").decide(continueAsNew())
	w.post(r.path()+"/repair", nil).ok()
}

func writeCallEvents(w *world) {
	_, k := w.alone("calls")
	k.take("workflow").decide(callCharge())
	w.publish(obj{"handler_binding": obj{"activity_type": charge, "queue": k.queue}}).expect(201)
	k.take("workflow").decide(callCharge())
	k.take("activity").finish("paid")
	k.take("workflow").decide(callCharge(obj{"idempotency_key": "k"}))
	id := w.post(chargePath+"/execute", obj{"arguments": list{5}, "idempotency_key": "k", "wait_for": "accepted"}).ok().text("service_call_id")
	w.post(chargePath+"/service-calls/"+id+"/cancel", nil).ok()
}

func writeClosingEvents(w *world) {
	r, k := w.alone("closing", obj{"run_timeout_seconds": 5})
	w.tryStart(r.id).expect(409)
	w.tryStart(r.id, obj{"duplicate_policy": "use-existing"}).ok()
	forChild := w.register("for-child", obj{"task_queue": childQueue})
	k.take("workflow").decide(startChild(), startChild(), startChild(), startChild(), startChild(obj{"parent_close_policy": "terminate"}))
	forChild.take("workflow").decide(complete(1))
	forChild.take("workflow").decide(failWith("no"))
	for _, verb := range []string{"cancel", "terminate"} {
		w.post("/workflows/"+forChild.take("workflow").text("workflow_id")+"/"+verb, nil).ok()
	}
	w.pass(5 * time.Second)
	w.post(r.path()+"/archive", nil).ok()
}

func writeGoEvents(w *world) {
	client, talk := w.dial(flow.Remote{Token: token}), flow.Workflow[flow.None, flow.None]{Name: "talk"}
	amend, notes := flow.Update[bool, bool]{Name: "amend"}, flow.Stream[int]{Name: "notes"}
	w.serveGo(client, func(worker *flow.Worker) {
		talk.Handle(worker, func(ctx *flow.Context, none flow.None) (flow.None, error) {
			amended := false
			amend.HandleIf(ctx, func(valid bool) error { return map[bool]error{false: errors.New("invalid")}[valid] },
				func(*flow.Context, bool) (bool, error) { amended = true; return true, nil })
			_, _ = flow.Step(ctx, "fail", func(context.Context) (int, error) { return 0, errors.New("handled") })
			_ = flow.AwaitWithin(ctx, "never", time.Second, func() bool { return false })
			err := flow.Await(ctx, "amended", func() bool { return amended })
			_, _ = notes.Receive(ctx)
			talk.With(flow.Options{ChildID: "calls", OnParentClose: flow.ParentCloseTerminate}).Go(ctx, none)
			return none, err
		})
	})
	_, err := talk.Start(w.patience(), client, "talk", flow.None{})
	w.must(err)
	w.pass(2 * time.Second)
	w.post("/workflows/talk/update/amend", obj{"input": list{false}}).expect(422)
	w.post("/workflows/talk/update/amend", obj{"input": list{true}, "wait_for": "completed"}).ok()
	_, err = notes.Append(w.patience(), client, "talk", flow.Message[int]{})
	w.must(err)
	w.pass(time.Second)
}

// writeScheduleEvents returns their types, as they are in no run.
func writeScheduleEvents(w *world) list {
	w.schedule("hourly")
	for _, verb := range []string{"trigger", "trigger", "pause", "resume"} {
		w.post("/schedules/hourly/"+verb, nil).ok()
	}
	w.put("/schedules/hourly", obj{"note": "changed"}).ok()
	w.delete("/schedules/hourly").ok()
	return w.get("/schedules/hourly/history").ok().items("events.*.event_type")
}
