package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestPrincipalsAreAListAMapOrAFile(t *testing.T) {
	const (
		asList = `[{"token": "hush", "subject": "ada", "roles": ["Operator"], "tenant": "default", "label": "Ada", "claims": {}}]`
		asMap  = "{\n  \"hush\": {\"subject\": \"ada\", \"roles\": [\"operator\"], \"tenant\": \"default\"}\n}\n"
	)
	file := filepath.Join(t.TempDir(), "principals.json")
	must(t, os.WriteFile(file, []byte("\ufeff"+strings.ReplaceAll(asMap, "\n", "\r\n")), 0o600))
	for _, given := range []string{asList, asMap, "@" + file} {
		setenv(t, "DW_PRINCIPAL_TOKENS="+given)
		d := serve(t)
		d.workflow("start", "echo", "--token=hush").succeeds()
		d.workflow("list").fails(4, "token")
		d.workflow("list", "--token=hush", "--namespace=blue").fails(4, "confined")
		d.in("namespace")("list", "--token=hush").fails(4, "Namespaces")
	}
}

func TestBadPrincipalsAreRefusedWithoutATokenBeingShown(t *testing.T) {
	for given, reason := range map[string]string{
		`hush`:                            "want JSON",
		`{"hush": "ada"}`:                 "want JSON",
		`[{"token": "hush",`:              "want JSON",
		`{"hush": {"subject": "ada"}}`:    "principal 1: it needs a token and a role",
		`{"hush": {"roles": ["reader"]}}`: "subject",
		"@" + filepath.Join(t.TempDir(), "missing.json"): "missing.json",
		// A misspelt tenant would leave the token free of any.
		`{"hush": {"subject": "ada", "roles": ["admin"], "namespace": "blue"}}`: "want JSON",
	} {
		refused := launch(t, "--principals", given).stop()
		if refused.fails(2, reason); strings.Contains(refused.stderr, "hush") {
			t.Errorf("the token is shown: %s", refused.stderr)
		}
	}
}

func TestVariablesSetWhatANamespaceHasNot(t *testing.T) {
	setenv(t, "DW_HISTORY_RETENTION_DAYS=7", "DW_WORKFLOW_TASK_MAX_ACTIVE_LEASES_PER_QUEUE=1", "DW_WORKFLOW_TASK_MAX_ACTIVE_LEASES_PER_NAMESPACE=2",
		"DW_WORKFLOW_TASK_MAX_DISPATCHES_PER_MINUTE=3", "DW_ACTIVITY_TASK_MAX_ACTIVE_LEASES_PER_QUEUE=4",
		"DW_ACTIVITY_TASK_MAX_ACTIVE_LEASES_PER_NAMESPACE=5", "DW_ACTIVITY_TASK_MAX_DISPATCHES_PER_MINUTE=6")
	d := serve(t, "--max-open-runs=1")
	get := func(path string) map[string]any {
		request := d.request(t.Context(), http.MethodGet, path, "")
		request.Header.Set("X-Durable-Workflow-Control-Plane-Version", "2")
		_, reply := d.send(request)
		return reply
	}
	if reply := get("/api/system/retention"); reply["retention_days"] != 7.0 {
		t.Errorf("the retention is %v", reply)
	}
	admission := get("/api/task-queues/default")["admission"].(map[string]any)
	for kind, want := range map[string][3]any{"workflow_tasks": {1.0, 2.0, 3.0}, "activity_tasks": {4.0, 5.0, 6.0}} {
		a := admission[kind].(map[string]any)
		if want != [3]any{a["server_max_active_leases_per_queue"], a["server_max_active_leases_per_namespace"], a["server_max_dispatches_per_minute"]} {
			t.Errorf("%s: got %v, want %v", kind, a, want)
		}
	}
	d.workflow("start", "echo").succeeds()
	d.workflow("start", "echo").fails(6, "open")

	refuses(t, "number of days", "--retention=0")
	refuses(t, "negative", "--activity-tasks-per-queue=-1")
	refuses(t, "negative", "--max-open-runs=-1")
}

func TestConfigurationPageHasARowForEachFlagOfServe(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	must(t, err)
	variablesIn := func(text string) []string { return regexp.MustCompile(`\bDW_[A-Z0-9_]+`).FindAllString(text, -1) }
	rows := map[string]string{}
	for _, row := range regexp.MustCompile(`(?m)^\|([^|\n]*)\|.*`).FindAllStringSubmatch(string(page), -1) {
		for _, flag := range regexp.MustCompile("`--([a-z0-9-]+)`").FindAllStringSubmatch(row[1], -1) {
			rows[flag[1]] = row[0]
		}
	}
	for _, help := range regexp.MustCompile(`(?m)^ +--([a-z0-9-]+) .*`).FindAllStringSubmatch(run(t, "serve", "--help").succeeds(), -1) {
		row, listed := rows[help[1]]
		if !listed {
			t.Errorf("--%s has no row", help[1])
		}
		for _, variable := range variablesIn(help[0]) {
			if listed && !slices.Contains(variablesIn(row), variable) {
				t.Errorf("the row of --%s lacks %s", help[1], variable)
			}
		}
		delete(rows, help[1])
	}
	for name := range rows {
		t.Errorf("--%s has a row, but is not a flag", name)
	}
}
