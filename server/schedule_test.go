package server_test

import (
	"net/url"
	"strings"
	"testing"
	"time"
)

func hourly(id string) obj {
	return obj{"schedule_id": id, "spec": obj{"cron_expressions": list{"0 * * * *"}}, "action": obj{"workflow_type": order}}
}

// schedule returns its path.
func (c caller) schedule(id string, fields ...obj) string {
	c.w.Helper()
	c.post("/schedules", merged(hourly(id), merged(fields...))).expect(201).is(obj{"schedule_id": id, "outcome": "created"})
	return "/schedules/" + id
}

func TestScheduleFiresAndIsDescribedInBothSpellings(t *testing.T) {
	inWorld(t, func(w *world) {
		const first, second = "2000-01-01T01:00:00+00:00", "2000-01-01T02:00:00+00:00"
		path := w.schedule("a", obj{"action": obj{"workflow_type": order, "input": list{7}}, "memo": obj{"team": "eu"}, "max_runs": 2, "overlap_policy": "allow_all"})
		w.get(path).ok().has(obj{"next_fire_at": first, "last_fired_at": nil, "info.recent_actions": list{}, "info.buffered_actions": list{}})
		w.pass(time.Hour)
		shown := w.get(path).ok().has(obj{
			"status": "active", "state.paused": false, "fires_count": 1, "remaining_actions": 1, "action.input": avro(list{7}),
			"last_fired_at": first, "info.last_fire": first, "next_fire_at": second, "info.next_fire": second,
		})
		w.get("/workflows/" + shown.text("latest_workflow_instance_id")).ok().has(obj{"input": list{7}, "memo.team": "eu"})
		w.pass(time.Hour)
		w.get(path).refused(404, "schedule_not_found")
		w.get(path + "/history").ok().has(obj{"events.*.event_type": list{"ScheduleCreated", "ScheduleTriggered", "ScheduleTriggered", "ScheduleDeleted"}})
	})
}

func TestBadScheduleIsRefusedForItsOwnReason(t *testing.T) {
	inWorld(t, func(w *world) {
		path := w.schedule("a")
		w.writesNothing(func() {
			w.post("/schedules", hourly("a")).refused(409, "schedule_already_exists")
			for _, test := range []struct {
				fields obj
				reason string
			}{
				{obj{"spec": obj{"cron_expressions": list{"61 * * * *"}}}, "invalid_cron_expression"},
				{obj{"spec": obj{"cron_expressions": list{"@daily"}, "timezone": "Mars/Olympus"}}, "invalid_schedule_spec"},
				{obj{"spec": obj{"intervals": list{obj{"every": "soon"}}}}, "invalid_schedule_spec"},
				{obj{"spec": obj{"timezone": "UTC"}}, "invalid_schedule_spec"},
				{obj{"memo": obj{"note": strings.Repeat("x", 256<<10)}}, "memo_too_large"},
				{obj{"overlap_policy": "queue"}, "validation_failed"},
				{obj{"jitter_seconds": 3601}, "validation_failed"},
				{obj{"max_runs": 0}, "validation_failed"},
				{obj{"note": strings.Repeat("x", 1001)}, "validation_failed"},
			} {
				w.post("/schedules", merged(hourly("b"), test.fields)).refused(422, test.reason)
				w.put(path, test.fields).refused(422, test.reason)
			}
			w.post("/schedules", merged(hourly("b"), obj{"action": nil})).invalid("action.workflow_type")
			w.post(path+"/backfill", obj{"start_time": "yesterday", "end_time": fromNow(0)}).invalid("start_time")
			w.post(path+"/backfill", obj{"start_time": fromNow(0), "end_time": fromNow(-time.Hour)}).refused(422, "invalid_time_range")
			for _, verb := range []string{"pause", "resume", "trigger"} {
				w.post("/schedules/b/"+verb, nil).refused(404, "schedule_not_found")
			}
			w.put("/schedules/b", nil).refused(404, "schedule_not_found")
			w.get("/schedules/b/history").refused(404, "schedule_not_found")
		})
	})
}

func TestScheduleUpdateReplacesTheSpecAndMergesTheAction(t *testing.T) {
	inWorld(t, func(w *world) {
		path := w.schedule("a", obj{
			"spec": obj{"cron_expressions": list{"0 9 * * *"}, "timezone": "Asia/Tokyo"}, "jitter_seconds": 5, "note": "kept", "paused": true,
			"action": obj{"workflow_type": order, "input": list{7}, "workflow_run_timeout": 60},
		})
		w.put(path, obj{"spec": obj{"intervals": list{obj{"every": "PT30M"}}}, "action": obj{"task_queue": "night"}}).ok().has(obj{"outcome": "updated"})
		w.get(path).ok().has(obj{
			"action":                 obj{"workflow_type": order, "task_queue": "night", "input": avro(list{7}), "run_timeout_seconds": 60},
			"spec.intervals.*.every": list{"PT30M"}, "spec.timezone": "UTC", "jitter_seconds": 5, "note": "kept", "paused": true,
		})
	})
}

func TestTriggerBackfillAndPauseAreInTheScheduleHistory(t *testing.T) {
	inWorld(t, func(w *world) {
		path := w.schedule("a")
		first := w.post(path+"/trigger", nil).ok().has(obj{"outcome": "triggered"})
		w.post(path+"/trigger", nil).ok().has(obj{"outcome": "skipped", "reason": "overlap_policy_skip", "workflow_id": nil})
		w.post(path+"/backfill", obj{"start_time": fromNow(-2 * time.Hour), "end_time": fromNow(0), "overlap_policy": "buffer_all"}).ok().has(obj{
			"fires_attempted": 2, "results.*.outcome": list{"started", "started"}, "results.0.fire_time": "1999-12-31T22:00:00+00:00",
		})
		w.post(path+"/pause", obj{"note": "audit"}).ok().has(obj{"outcome": "paused"})
		w.get(path).ok().has(obj{"state": obj{"status": "paused", "paused": true, "note": "audit"}})
		w.post(path+"/trigger", nil).ok().has(obj{"outcome": "skipped", "reason": "status_not_triggerable"})
		w.post(path+"/resume", nil).ok().has(obj{"outcome": "resumed"})
		w.post(path+"/trigger", obj{"overlap_policy": "buffer_one"}).ok().has(obj{"outcome": "buffered", "buffer_depth": 1})
		w.delete(path).ok().has(obj{"outcome": "deleted"})

		w.get(path + "/history?limit=2").ok().has(obj{"has_more": true, "next_cursor": 2, "events.1.workflow_run_id": first.text("run_id")})
		w.get(path + "/history?after_sequence=5").ok().has(obj{
			"has_more": false, "next_cursor": nil, "events.*.event_type": list{"SchedulePaused", "ScheduleTriggerSkipped", "ScheduleResumed", "ScheduleDeleted"},
		})
	})
}

func TestScheduleListIsFilteredAndPaged(t *testing.T) {
	inWorld(t, func(w *world) {
		w.post("/namespaces", obj{"name": "blue"}).expect(201)
		w.schedule("old", obj{"paused": true})
		w.pass(time.Second)
		w.schedule("b", obj{"action": obj{"workflow_type": "report", "task_queue": "night"}})
		w.pass(time.Second)
		w.schedule("a")
		next := "next_page_token=" + w.get("/schedules?page_size=2").ok().has(obj{"schedules.*.schedule_id": list{"a", "b"}, "schedule_count": 2}).text("next_page_token")
		query := func(text string) string { return "query=" + url.QueryEscape(text) }
		for filter, id := range map[string]string{next: "old", "status=paused": "old", "workflow_type=report": "b", query(`TaskQueue = "night"`): "b"} {
			w.get("/schedules?" + filter).ok().has(obj{"schedules.*.schedule_id": list{id}, "next_page_token": nil})
		}
		for _, test := range []struct {
			query         string
			status        int
			reason, field string
		}{
			{"colour=red", 422, "unsupported_schedule_list_filter", "colour"},
			{query(`Note = "open`), 422, "invalid_schedule_visibility_query", "query"},
			{query(`Note != "a"`), 422, "unsupported_schedule_visibility_predicate", "query"},
			{query(`Colour = "red"`), 422, "unsupported_schedule_visibility_field", "query"},
			{"next_page_token=x", 400, "malformed_schedule_page_token", "next_page_token"},
			{next + "&namespace=blue", 403, "schedule_page_token_namespace_mismatch", "next_page_token"},
			{next + "&status=active", 409, "schedule_page_token_filter_mismatch", "next_page_token"},
		} {
			w.get("/schedules?"+test.query).refused(test.status, test.reason).has(obj{"field": test.field, "last_safe_cursor": nil})
		}
	})
}
