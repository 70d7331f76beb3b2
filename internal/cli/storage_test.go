package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// bulky is an argument over the threshold that smallValues sets.
var bulky = `"` + strings.Repeat("x", 2000) + `"`

func smallValues(t *testing.T) {
	setenv(t, "DW_EXTERNAL_PAYLOAD_THRESHOLD_BYTES=1000", "DW_EXTERNAL_PAYLOAD_MAX_BYTES=4194304")
}

func TestWorkflowCommandsWithALargeValue(t *testing.T) {
	large := `"` + strings.Repeat("x", 1<<20) + `"`
	bothWays(t, func(t *testing.T, s *site) {
		s.work()
		s.workflow("start", "echo", save(t, large), "--id=a").succeeds()
		if got := s.workflow("result", "a").succeeds(); got != large+"\n" {
			t.Errorf("the result is %d bytes: %.100s", len(got), got)
		}

		// Only the result needs the objects.
		for _, file := range wantObjects(t, s.db+"-payloads", 2) {
			must(t, os.WriteFile(file, []byte("damaged"), 0o600))
		}
		for command, want := range map[string]string{
			"describe a": "stored outside history", "describe a --json": `"result_reference":{`, "history a": "WorkflowCompleted", "history a --json": `"external_payload":{`,
		} {
			if got := s.workflow(strings.Fields(command)...).succeeds(); !strings.Contains(got, want) || len(got) > 4000 {
				t.Errorf("%s: want %q in %.4000s", command, want, got)
			}
		}
		s.workflow("result", "a").fails(1, "has changed in its storage")
	})
}

func TestValueOverTheMaximumIsWrongInput(t *testing.T) {
	smallValues(t)
	d := serve(t)
	d.workflow("start", "echo", save(t, `"`+strings.Repeat("x", 4<<20)+`"`)).fails(2, "over the limit of 4194304")
	d.workflow("list", "--json").prints()
}

func TestDBBackupTakesLargeValuesOrNothing(t *testing.T) {
	smallValues(t)
	folder, to := t.TempDir(), filepath.Join(t.TempDir(), "copy.db")
	d := serve(t, "--payload-folder", folder)
	d.workflow("start", "echo", bulky, "--id=a").succeeds()
	original, err := os.ReadFile(wantObjects(t, folder, 1)[0])
	must(t, err)

	run(t, "db", "backup", "--db", d.db, "--to", to).fails(3, "folder for large values is missing")
	wantNoFile(t, to)
	run(t, "db", "backup", "--db", d.db, "--to", to, "--payload-folder", folder).succeeds()
	if copied, err := os.ReadFile(wantObjects(t, to+"-payloads", 1)[0]); string(copied) != string(original) {
		t.Errorf("the copy is %.100q (%v)", copied, err)
	}
	run(t, "payloads", "backup-hold", "status", "--db", d.db).has("active", "false")
}

// storageInfo returns that part of discovery, as JSON.
func (d *daemon) storageInfo() string {
	d.t.Helper()
	_, reply := d.send(d.request(d.t.Context(), http.MethodGet, "/api/cluster/info", ""))
	text, err := json.Marshal(reply["namespace"])
	must(d.t, err)
	return string(text)
}

func TestVariablesAndFlagsSetTheLimitsOfStorage(t *testing.T) {
	setenv(t, "DW_EXTERNAL_PAYLOAD_THRESHOLD_BYTES=1", "DW_EXTERNAL_PAYLOAD_MAX_BYTES=2002", "DW_EXTERNAL_PAYLOAD_MAX_BYTES_PER_NAMESPACE=3003",
		"DW_EXTERNAL_PAYLOAD_MAX_OBJECTS_PER_NAMESPACE=44", "DW_EXTERNAL_PAYLOAD_COMPLETION_MAX_BYTES=505",
		"DW_EXTERNAL_PAYLOAD_UPLOAD_EXPIRY=66", "DW_EXTERNAL_PAYLOAD_REQUEST_TIMEOUT=7")
	info := serve(t, "--payload-threshold=1001").storageInfo()
	for _, want := range []string{
		`"threshold_bytes":1001`, `"max_payload_bytes":2002`, `"max_bytes_per_namespace":3003`, `"max_objects_per_namespace":44`,
		`"max_bytes_per_lease":505`, `"abandoned_upload_expiry_seconds":66`, `"request_timeout_seconds":7`,
	} {
		if !strings.Contains(info, want) {
			t.Errorf("want %s in %s", want, info)
		}
	}
}

func TestVariablesNameTheBucket(t *testing.T) {
	requests := make(chan string, 10)
	store := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		requests <- fmt.Sprintln(r.Method, r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("X-Amz-Security-Token"))
	}))
	defer store.Close()
	smallValues(t)
	for name, value := range map[string]string{
		"BUCKET": "orders", "REGION": "north-1", "ENDPOINT": store.URL, "USE_PATH_STYLE_ENDPOINT": "true", "ACCESS_KEY_ID": "key", "SESSION_TOKEN": "session",
	} {
		t.Setenv("DW_EXTERNAL_PAYLOAD_S3_"+name, value)
	}
	if info := serve(t).storageInfo(); !strings.Contains(info, "s3_credentials_incomplete") {
		t.Errorf("with no secret, discovery has %s", info)
	}

	t.Setenv("DW_EXTERNAL_PAYLOAD_S3_SECRET_ACCESS_KEY", "xyzzy")
	d := serve(t, "--log-level=debug")
	d.workflow("start", "echo", bulky).succeeds()
	if len(requests) != 1 {
		t.Fatalf("the store had %d requests", len(requests))
	}
	request := <-requests
	for _, want := range []string{"PUT /orders/default/ep_", "Credential=key/", "/north-1/s3/", " session\n"} {
		if !strings.Contains(request, want) {
			t.Errorf("want %q in %s", want, request)
		}
	}
	if log := d.stop().stderr; !strings.Contains(log, "external_payload.claimed") || strings.Contains(log, "xyzzy") || strings.Contains(log, "ep_") {
		t.Errorf("it logged\n%s", log)
	}
}

func TestVariablesTurnOnStorageAdmission(t *testing.T) {
	file := filepath.Join(t.TempDir(), "storage.json")
	setenv(t, "DW_STORAGE_ADMISSION_FILE="+file, "DW_STORAGE_ADMISSION_SOURCE=volume", "DW_STORAGE_ADMISSION_MAX_AGE_SECONDS=3600")
	d := serve(t)
	d.workflow("start", "echo").fails(3, "admission file cannot be found")
	seen := `{"schema":"durable-workflow.storage-pressure.v1","source":"volume","state":"normal","observed_at":%d}`
	must(t, os.WriteFile(file, fmt.Appendf(nil, seen, time.Now().Unix()-60), 0o600))
	d.workflow("start", "echo").succeeds()
}

func TestServeRefusesWrongStorageFlags(t *testing.T) {
	refuses(t, "cannot be negative", "--payload-max-size=-1")
	refuses(t, "positive", "--payload-upload-expiry=0")
	refuses(t, "both a file and a source", "--admission-file=storage.json")
}
