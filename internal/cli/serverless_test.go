package cli_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/perdure-dev/perdure/serverless"
)

const (
	oldGreeting = `{"id": "greet", "version": "1.9", "states": [{"name": "Hi", "type": "inject", "data": {}, "end": true}]}`
	newGreeting = `
id: greet
version: "1.10"
functions: [{name: wave}, {name: mail, metadata: {queue: php}}]
states: [{name: Hi, type: operation, actions: [{functionRef: wave}, {functionRef: mail}, {subFlowRef: follow-up}], end: true}]`
)

func amongDocuments(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("flows", 0o700))
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join("flows", name), []byte(content), 0o600))
	}
}

func TestServerlessCheckPrintsEachVersionAndItsSteps(t *testing.T) {
	amongDocuments(t, map[string]string{"old.json": oldGreeting, "new.yaml": newGreeting})
	older, err := serverless.Compile([]byte(oldGreeting))
	must(t, err)
	newer, err := serverless.Compile([]byte(newGreeting))
	must(t, err)

	run(t, "serverless", "check", "flows").prints(
		"flows/old.json: greet 1.9 "+older.Fingerprint,
		`  states[0]  inject "Hi"  `+older.Steps[0].ID,
		"flows/new.yaml: greet 1.10 (newest) "+newer.Fingerprint,
		`  states[0]             operation "Hi"                  `+newer.Steps[0].ID,
		`  states[0].actions[0]  activity "wave"                 `+newer.Steps[1].ID,
		`  states[0].actions[1]  activity "mail" on queue "php"  `+newer.Steps[2].ID,
		`  states[0].actions[2]  workflow "follow-up"            `+newer.Steps[3].ID,
	)
	run(t, "serverless", "check", "--json", "flows").has("newest", "", "true")
	files := run(t, "serverless", "check", "--json", "flows/new.yaml", "flows/old.json")
	files.has("file", `"flows/new.yaml"`, `"flows/old.json"`)
	files.has("fingerprint", strconv.Quote(newer.Fingerprint), strconv.Quote(older.Fingerprint))
}

func TestServerlessCheckPrintsProblemsAndExitsWith1(t *testing.T) {
	amongDocuments(t, map[string]string{"old.json": oldGreeting, "bad.yaml": "states: [{name: A, type: event}]"})
	run(t, "serverless", "check", "flows").reports(1, "problems: 2").prints(
		"flows/bad.yaml: id: is required",
		"flows/bad.yaml: states[0].type: event states are not supported",
	)
	run(t, "serverless", "check", "--json", "flows/bad.yaml").reports(1, "problems: 2").has("path", `"id"`, `"states[0].type"`)
}

func TestServerlessCheckExitsWith2WithoutADocument(t *testing.T) {
	amongDocuments(t, nil)
	run(t, "serverless", "check").fails(2, "at least 1 arg")
	run(t, "serverless", "check", "absent.yaml").fails(2, "absent.yaml")
	run(t, "serverless", "check", "flows").fails(2, "has no .json, .yaml or .yml file")
}
