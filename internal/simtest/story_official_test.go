package simtest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/remote/remotetest"
)

// foreign is run by workers that speak the official SDKs' protocol. It takes two
// activities and a timer in turn, and returns once it has had two signals.
var foreign = flow.Workflow[flow.None, int]{Name: "foreign", Queue: "foreign"}

type obj = map[string]any

type officialTask struct {
	ID              string `json:"task_id"`
	WorkflowAttempt int    `json:"workflow_task_attempt"`
	ActivityAttempt string `json:"activity_attempt_id"`
	History         []struct {
		Type string `json:"event_type"`
	} `json:"history_events"`
}

type officialWorker struct {
	sim  *sim
	ctx  context.Context
	id   string
	http *http.Client
}

func (s *sim) hireOfficial() (dismiss func()) {
	ctx, stop := context.WithCancel(s.ctx)
	var working sync.WaitGroup
	for n := range 2 {
		w := &officialWorker{s, ctx, fmt.Sprint("official-", n), (&link{sim: s}).client()}
		w.post("register", obj{
			"worker_id": w.id, "task_queue": foreign.Queue, "runtime": "external",
			"supported_workflow_types": []string{foreign.Name}, "supported_activity_types": []string{"work"},
		})
		working.Go(func() { w.poll("workflow", w.decide) })
		working.Go(func() { w.poll("activity", w.perform) })
	}
	return func() { stop(); working.Wait() }
}

// post repeats a request until a server answers it, as the SDKs do.
func (w *officialWorker) post(path string, body obj) (task *officialTask) {
	text, _ := json.Marshal(body)
	for again := true; again; again = sleep(w.ctx, 500*time.Millisecond) {
		request, _ := http.NewRequestWithContext(w.ctx, http.MethodPost, remotetest.URL+"/api/worker/"+path, bytes.NewReader(text))
		request.Header = http.Header{"Content-Type": {"application/json"}, "X-Durable-Workflow-Protocol-Version": {"1.20"}}
		response, err := w.http.Do(request)
		if err != nil {
			continue
		}
		var reply struct {
			Task    *officialTask
			Message string
		}
		err = json.NewDecoder(response.Body).Decode(&reply)
		if response.Body.Close(); err != nil || response.StatusCode == http.StatusServiceUnavailable {
			continue
		}
		if response.StatusCode >= 300 && response.StatusCode != http.StatusConflict {
			w.sim.Errorf("%s was answered %d: %s", path, response.StatusCode, reply.Message)
			continue
		}
		return reply.Task
	}
	return nil
}

func (w *officialWorker) poll(kind string, do func(*officialTask)) {
	for w.ctx.Err() == nil {
		if task := w.post(kind+"-tasks/poll", obj{"worker_id": w.id, "task_queue": foreign.Queue, "poll_request_id": fmt.Sprint(w.sim.tokens.Add(1))}); task != nil {
			if !w.sim.strikes(workerCrash) && sleep(w.ctx, w.sim.upTo(3*time.Second)) {
				do(task)
			}
		} else {
			sleep(w.ctx, 100*time.Millisecond)
		}
	}
}

func envelope[T any](value T) obj {
	frame, _ := durable.Encode(value)
	return obj{"codec": "avro", "blob": frame}
}

func (w *officialWorker) perform(task *officialTask) {
	w.post("activity-tasks/"+task.ID+"/complete", obj{"lease_owner": w.id, "activity_attempt_id": task.ActivityAttempt, "result": envelope(w.sim.token())})
}

func (w *officialWorker) decide(task *officialTask) {
	seen := map[string]int{}
	for _, e := range task.History {
		seen[e.Type]++
	}
	var command obj
	switch {
	case seen["ActivityScheduled"] > seen["ActivityCompleted"], seen["TimerScheduled"] > seen["TimerFired"]:
	case seen["ActivityScheduled"] < 2:
		command = obj{"type": "schedule_activity", "activity_type": "work", "arguments": envelope([]string{})}
	case seen["TimerScheduled"] == 0:
		command = obj{"type": "start_timer", "delay_seconds": 2}
	case seen["SignalReceived"] >= 2:
		command = obj{"type": "complete_workflow", "result": envelope(seen["SignalReceived"])}
	}
	verb, body := "complete", obj{"commands": []obj{command}}
	if command == nil {
		verb, body = "fail", obj{"failure": obj{"type": "WorkflowTaskWaitingForHistory"}}
	}
	body["lease_owner"], body["workflow_task_attempt"] = w.id, task.WorkflowAttempt
	w.post("workflow-tasks/"+task.ID+"/"+verb, body)
}

func (t *teller) official() {
	start(t, foreign, flow.None{})
	for _, key := range []string{"first", "second"} {
		t.pause()
		do(t, func(c *flow.Client) (flow.RunRef, error) { return proceed.SendOnce(t.ctx, c, t.id, key, flow.None{}) })
	}
	t.equal([]int{result(t, foreign), t.count("ActivityScheduled"), t.count("ActivityCompleted"), t.count("TimerFired")}, []int{2, 2, 2, 1})
}
