package server_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/s3"
)

func (c caller) storageInfo() document {
	c.w.Helper()
	return c.get("/cluster/info").ok().at("namespace.external_payload_storage")
}

func TestPolicyPlacesANamespacesValues(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		w.post("/namespaces", obj{"name": "tenant"}).expect(201)
		tenant := w.in("tenant")
		w.setPolicy("tenant", obj{"driver": "s3", "threshold_bytes": 4096, "config": obj{"prefix": "tenants/a", "bucket": "private-bucket"}}).ok().has(obj{
			"name":                     "tenant",
			"external_payload_storage": obj{"driver": "s3", "enabled": true, "threshold_bytes": 4096, "config": obj{"prefix": "tenants/a/", "bucket": "private-bucket"}},
		})
		tenant.storageInfo().has(obj{"threshold_bytes": 4096})
		w.storageInfo().has(obj{"threshold_bytes": threshold})
		tenant.start("a", obj{"input": large("under the threshold")})
		first := tenant.upload(1)
		w.equal(s.keys(), []string{"tenants/a/tenant/" + first.id})

		w.setPolicy("tenant", obj{"driver": "local", "threshold_bytes": 1 << 30, "config": obj{"uri": "file://" + w.storage.Folder + "/inner"}}).ok()
		tenant.storageInfo().has(obj{"threshold_bytes": largestValue})
		files, err := filepath.Glob(filepath.Join(w.storage.Folder, "inner", "tenant", tenant.upload(2).id))
		w.must(err)
		w.equal(len(files), 1)

		w.setPolicy("tenant", obj{"driver": "local", "enabled": false}).ok()
		w.restart(0)
		tenant.storageInfo().has(obj{"status": "disabled"})
		tenant.tryUpload(3).typed(422, "unsupported")
		tenant.post("/storage/test", nil).refused(422, "external_storage_disabled")
		tenant.start("b", obj{"input": large("a")}).describe().has(obj{"input": large("a")})
		tenant.fetch(first).ok()
	}, func(w *world) { w.storage.Folder = w.TempDir() })
}

func TestBadPolicyChangesNothing(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		w.writesNothing(func() {
			set := func(driver string, config obj) reply {
				return w.setPolicy("default", obj{"driver": driver, "config": config})
			}
			set("", nil).invalid("driver")
			set("gcs", nil).invalid("driver")
			set("s3", obj{"disk": "another"}).invalid("config.disk")
			set("s3", obj{"endpoint": "http://127.0.0.1:1"}).invalid("config")
			set("s3", obj{"uri": w.storage.Folder}).invalid("request")
			for _, prefix := range []string{"../up", "a/../../b", "a//b", `a\b`, strings.Repeat("a", 201)} {
				set("local", obj{"prefix": prefix}).invalid("request")
			}
			for _, uri := range []string{w.TempDir(), w.storage.Folder + "/../beside", w.storage.Folder + "-twin", "s3://bucket/a"} {
				refused := set("local", obj{"uri": uri})
				refused.invalid("request")
				w.hides(refused.String(), w.storage.Folder)
			}
			w.setPolicy("default", obj{"driver": "local", "threshold_bytes": 0}).invalid("threshold_bytes")
			w.setPolicy("nowhere", obj{"driver": "local"}).refused(404, "namespace_not_found")
		})
	}, func(w *world) { w.storage.Folder = w.TempDir() })
}

func TestStorageTestLeavesNothing(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		sizes := obj{"small_payload_bytes": 3, "large_payload_bytes": 5000}
		w.post("/storage/test", sizes).ok().has(obj{
			"status": "passed", "namespace": "default", "driver": "s3", "large_payload.status": "passed", "large_payload.bytes": 5000,
			"small_payload.bytes": 3, "small_payload.sha256": stored{text: "AAA"}.hash(),
		})
		w.equal(s.reads.Load(), int64(2))
		w.equal(len(s.keys()), 0)

		w.post("/storage/test", obj{"small_payload_bytes": 1<<20 + 1}).invalid("small_payload_bytes")
		w.post("/storage/test", obj{"large_payload_bytes": 16<<20 + 1}).invalid("large_payload_bytes")
		w.post("/storage/test", obj{"driver": "local"}).refused(422, "external_storage_not_configured")
		s.down.Store(true)
		w.post("/storage/test", sizes).typed(503, "unavailable", 1)
	})
}

func TestConfigurationErrorRevealsNoSetting(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		isBroken := func(problem string) {
			w.Helper()
			info := w.storageInfo().has(obj{"status": "driver_unavailable", "configuration_error": problem})
			tested, uploaded := w.post("/storage/test", nil).refused(422, "storage_driver_unavailable"), w.tryUpload(1)
			uploaded.typed(503, "unavailable", 1)
			w.hides(info.String()+tested.String()+uploaded.String(), "private-", "127.0.0.1")
			w.start(problem, obj{"input": large("stays in history")})
		}
		w.setPolicy("default", obj{"driver": "s3", "config": obj{"bucket": "private-other"}}).ok()
		isBroken("s3_bucket_mismatch")
		for problem, bucket := range map[string]s3.Bucket{
			"s3_bucket_missing":         {Endpoint: "http://127.0.0.1:1", AccessKeyID: "private-key", SecretAccessKey: "private-secret"},
			"s3_credentials_incomplete": {Name: "private-other", Endpoint: "http://127.0.0.1:1", SecretAccessKey: "private-secret"},
			"s3_endpoint_invalid":       {Name: "private-other", Endpoint: "127.0.0.1:1", AccessKeyID: "private-key", SecretAccessKey: "private-secret"},
		} {
			w.storage.S3 = bucket
			w.restart(0)
			isBroken(problem)
		}
	})
}
