package server_test

import (
	"fmt"
	"testing"
	"time"
)

func TestEmptyPollWaitsAsLongAsItAsked(t *testing.T) {
	inWorld(t, func(w *world) {
		k := w.register("k")
		for _, kind := range []string{"workflow", "activity", "query"} {
			w.takes(pollTimeout, func() { k.poll(kind).wait().ok().has(noTask) })
			for _, seconds := range []time.Duration{0, 5, 60} { // the last outlasts the request timeout
				w.takes(seconds*time.Second, func() { k.poll(kind, obj{"timeout_seconds": seconds}).wait().ok().has(noTask) })
			}
			k.poll(kind, obj{"timeout_seconds": 61}).wait().invalid("timeout_seconds")
		}
	})
}

func TestHeldPollIsWokenByItsTask(t *testing.T) {
	inWorld(t, func(w *world) {
		k := w.register("k")
		workflows, activities := k.poll("workflow").isHeld(), k.poll("activity").isHeld()
		w.takes(0, func() {
			w.start("a")
			task := k.taskIn(workflows)
			activities.isHeld()
			task.decide(schedule())
			k.taskIn(activities).has(obj{"workflow_id": "a"})
		})
	})
}

func TestTasksGoByQueueAndTypeOldestFirst(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start("other-type", obj{"workflow_type": "refund"})
		w.start("other-queue", obj{"task_queue": "eu"})
		for _, id := range []string{"c", "a", "b"} {
			w.start(id)
			w.pass(time.Millisecond)
		}
		k, european := w.register("k"), w.register("european", obj{"task_queue": "eu"})
		for _, id := range []string{"c", "a", "b"} {
			k.take("workflow").has(obj{"workflow_id": id})
		}
		k.findsNo("workflow")

		task := european.take("workflow")
		task.has(obj{"workflow_id": "other-queue", "task_queue": "eu"})
		task.decide(schedule("stays"), merged(schedule("moves"), obj{"queue": "default"}))
		k.take("activity").has(obj{"arguments": avro(list{"moves"})})
		european.take("activity").has(obj{"arguments": avro(list{"stays"})})
	})
}

func TestPollMustMatchTheRegistration(t *testing.T) {
	inWorld(t, func(w *world) {
		k := w.register("k", obj{"build_id": "v1"})
		w.start("a")
		w.writesNothing(func() {
			k.poll("workflow", obj{"task_queue": "eu"}).wait().refused(409, "task_queue_mismatch")
			k.poll("workflow", obj{"build_id": "v2"}).wait().refused(409, "build_id_mismatch")
		})
		k.take("workflow", obj{"build_id": "v1"})
	})
}

// Python polls for both kinds whatever it handles, and again at once if it is
// told that there is nothing.
func TestPollThatCanTakeNothingIsStillHeld(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start("a")
		k := w.register("k", obj{"supported_workflow_types": list{}, "supported_activity_types": nil})
		for _, kind := range []string{"workflow", "activity"} {
			w.takes(pollTimeout, func() {
				k.poll(kind).wait().ok().has(obj{"task": nil, "poll_status": "no_" + kind + "_capability"})
			})
		}
	})
}

func TestWorkerThatPollsInTurnIsNotKeptFromOtherWork(t *testing.T) {
	inWorld(t, func(w *world) {
		php := w.register("php", obj{"runtime": "php"})
		php.findsNo("workflow")
		poll := php.poll("activity").isHeld()
		w.takes(0, func() {
			w.start("a")
			poll.wait().ok().has(noTask)
			php.poll("query").wait().ok().has(noTask)
			php.take("workflow")
		})
	})
}

func TestRepeatedPollGetsTheSameLease(t *testing.T) {
	inWorld(t, func(w *world) {
		k, first := w.register("k"), obj{"poll_request_id": "first"}
		w.start("a")
		w.start("b")
		task := k.take("workflow", first)
		w.writesNothing(func() { k.take("workflow", first).is(task.document) })

		task.decide(schedule(1), schedule(2))
		activity := k.take("activity", first)
		w.writesNothing(func() { k.take("activity", first).is(activity.document) })
		k.take("activity", obj{"poll_request_id": "second"}).has(obj{"arguments": avro(list{2})})

		// A finished task is not handed out again.
		w.equal(k.take("workflow", first).text("workflow_id") != task.text("workflow_id"), true)
	})
}

func TestRepeatedPollReplacesOneThatIsStillHeld(t *testing.T) {
	inWorld(t, func(w *world) {
		k, id := w.register("k"), obj{"poll_request_id": "only"}
		abandoned := k.poll("workflow", id).isHeld()
		repeat := k.poll("workflow", id).isHeld()
		w.takes(0, func() {
			abandoned.wait().ok().has(noTask)
			w.start("a")
			k.taskIn(repeat)
		})
	})
}

func TestPollWhoseCallerHasGoneTakesNoTask(t *testing.T) {
	inWorld(t, func(w *world) {
		w.register("gone").poll("workflow").isHeld()
		w.mount(w.server) // cuts the connection
		w.start("a")
		w.register("k").take("workflow").has(obj{"workflow_id": "a"})
	})
}

func TestIdlePollsCostNoQueries(t *testing.T) {
	inWorld(t, func(w *world) {
		const polls, rounds = 1000, 3
		workers := make([]worker, 20)
		for i := range workers {
			runtime := []string{"python", "php", "rust"}[i%3]
			workers[i] = w.register(fmt.Sprint("k", i), obj{"task_queue": fmt.Sprint("q", i%4), "runtime": runtime})
		}
		round := func(n int) {
			held := make([]*exchange, polls)
			for i := range held {
				kind := []string{"workflow", "activity"}[i/len(workers)%2]
				held[i] = workers[i%len(workers)].poll(kind, obj{"poll_request_id": fmt.Sprint(n, "-", i)})
			}
			for _, poll := range held {
				poll.wait().ok().has(noTask)
			}
		}

		// The first round learns who the workers are and that their queues are empty,
		// which also shows that the count sees reads.
		if n := w.queriesDuring(func() { round(0) }); n < int64(len(workers)) {
			w.Fatalf("counted %d queries, too few to have looked up %d workers", n, len(workers))
		}
		round(1) // a PHP worker's polls may all have ended early in that one, so it did not count as idle
		w.equal(w.queriesDuring(func() {
			for n := range rounds {
				w.takes(pollTimeout, func() { round(2 + n) })
			}
		}), int64(0))

		w.start("a", obj{"task_queue": workers[0].queue}) // "empty" is not believed for too long
		workers[0].take("workflow")
	})
}
