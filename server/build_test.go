package server_test

import (
	"testing"
	"time"
)

const buildIDs = "/task-queues/default/build-ids"

func ofBuild(id any) obj { return obj{"build_id": id} }

func (c caller) deploy(build, action string) reply {
	c.w.Helper()
	return c.post("/deployments/default/default@"+build+"/"+action, nil)
}

func TestPinnedRunsGoOnlyToTheirBuild(t *testing.T) {
	inWorld(t, func(w *world) {
		v1, v2 := w.register("k1", ofBuild("v1")), w.register("k2", ofBuild("v2"))
		w.post(buildIDs+"/promote", ofBuild("v1")).ok().has(obj{"new_start_selected": true})
		old := w.start("old")
		w.deploy("v2", "promote").ok()
		w.post(buildIDs+"/drain", ofBuild("v1")).ok().has(obj{"rollout_status": "draining", "draining_worker_count": 1})
		w.restart(0)
		v2.findsNo("workflow")
		w.start("new")
		v1.take("workflow").decide(schedule())
		v1.findsNo("workflow")
		v2.findsNo("activity")
		v2.take("workflow").has(obj{"workflow_id": "new"})
		w.get(buildIDs).ok().has(obj{"build_ids.*.build_id": list{"v1", "v2"}, "build_ids.*.open_run_count": list{1, 1}, "build_ids.*.new_start_selected": list{false, true}})
		for _, filter := range []string{"", "&status=running", "&open_reason=working"} {
			w.get("/workflows?build_id=v1" + filter).ok().has(obj{"workflows.*.workflow_id": list{"old"}})
		}

		poll := v2.poll("activity").isHeld()
		old.operate("move", ofBuild("v2")).ok().has(outcome("moved"))
		old.operate("move", ofBuild("v2")).ok().has(outcome("not_moved"))
		w.takes(0, func() { v2.taskIn(poll).has(obj{"workflow_id": "old"}) })
		w.get("/deployments/default/default@v1").ok().has(obj{"state": "drained", "open_run_count": 0})
	})
}

func TestQueueWhoseBuildsAllDrainRefusesStarts(t *testing.T) {
	inWorld(t, func(w *world) {
		k := w.register("k", ofBuild("v1"))
		w.start("unpinned")
		w.post(buildIDs+"/drain", nil).invalid("build_id")
		w.post(buildIDs+"/drain", ofBuild("v1")).ok()
		k.findsNo("workflow")
		w.writesNothing(func() { w.tryStart("a").refused(409, "task_queue_draining") })
		w.start("elsewhere", obj{"task_queue": "other"})

		poll := k.poll("workflow").isHeld()
		w.post(buildIDs+"/resume", ofBuild("v1")).ok().has(obj{"rollout_status": "active"})
		w.takes(0, func() { k.taskIn(poll) })
		w.start("a")
	})
}

func TestDeploymentRoutesSayWhatBlocksAChange(t *testing.T) {
	inWorld(t, func(w *world) {
		code := func(fingerprint string) obj { return obj{"workflow_definition_fingerprints": obj{order: fingerprint}} }
		w.register("silent", ofBuild("v0"))
		w.pass(10 * time.Minute)
		w.register("k1", ofBuild("v1"))
		w.register("k2", ofBuild("v2"), code("one"))
		stray := w.register("k3", ofBuild("v2"), code("another"))
		w.deploy("v9", "promote").refused(409, "unknown_deployment")
		w.deploy("v0", "promote").refused(409, "missing_worker_heartbeat")
		w.deploy("v1", "promote").ok()
		w.deploy("v1", "rollback").refused(409, "incompatible_policy")
		w.deploy("v2", "drain").ok()
		w.deploy("v2", "promote").expect(409).has(obj{"blockages.*.reason": list{"fleet_is_draining", "fingerprint_mismatch"}})
		stray.deregister().ok()
		w.deploy("v2", "resume").ok()
		w.deploy("v2", "promote").ok()
		w.deploy("v1", "drain").ok()
		w.deploy("v2", "rollback").ok()
		w.get("/deployments").ok().has(obj{"deployments.*.new_start_selected": list{false, true, false}, "deployments.*.rollout_status": list{"stale_only", "active", "draining"}})
		w.post("/deployments/default/default@v9/promote", obj{"force": true}).ok()
		w.start("a").describe().has(obj{"compatibility": "v9", "open_reason": "no_worker"})

		w.deploy("v1", "launch").expect(422)
		w.get("/deployments/default/default@v8").refused(404, "deployment_not_found")
		w.get("/deployments/other/default@v1").refused(400, "namespace_mismatch")
		w.get("/deployments/v1").refused(400, "invalid_deployment_name")
	})
}
