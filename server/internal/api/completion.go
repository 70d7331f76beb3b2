package api

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	completionHeader = "X-Durable-Workflow-Payload-Completion"
	completionSchema = "durable-workflow.v2.payload-completion-context.v1"
	preparedSchema   = "durable-workflow.v2.payload-completion-context.v2"
	maxCompletion    = 4096
)

// completionSlots has the fields that each operation may upload for.
var completionSlots = map[string]*regexp.Regexp{
	"activity complete": regexp.MustCompile(`^\["result"]$`),
	"activity fail":     regexp.MustCompile(`^\["failure","details"]$`),
	"query complete":    regexp.MustCompile(`^\["result_envelope"]$`),
	"workflow complete": commandSlots,

	"workflow local_activity_checkpoint": commandSlots,
	"workflow local_activity_prepare":    regexp.MustCompile(`^\["descriptor","arguments"]$`),
	"workflow local_activity_outcome":    regexp.MustCompile(`^\["report","result"]$`),
}

var commandSlots = regexp.MustCompile(`^\["commands",\d{1,4},` +
	`("arguments"|"result"|"entries"|"request_payload"|"exception","details"|"workflow_stream","items",\d{1,4},"payload")]$`)

// A preparedScope tells apart the requests of one kind that a workflow task makes. Only version 2 has it.
type preparedScope struct {
	Step       uint32 `json:"sequence"`
	Attempt    string `json:"activity_attempt_id"`
	Checkpoint string `json:"checkpoint_id"`
}

// of returns the one key that an operation has, and whether there is just that.
func (s preparedScope) of(schema, operation string) (key string, exact bool) {
	switch operation {
	case "local_activity_prepare":
		key, exact = strconv.Itoa(int(s.Step)), s.Step > 0 && s == preparedScope{Step: s.Step}
	case "local_activity_outcome":
		key, exact = s.Attempt, s == preparedScope{Attempt: s.Attempt}
	case "local_activity_checkpoint":
		key, exact = s.Checkpoint, s == preparedScope{Checkpoint: s.Checkpoint}
	default:
		return "", schema == completionSchema && s == preparedScope{}
	}
	return " " + operation + " " + key, exact && schema == preparedSchema && protocol.CheckName("", key) == nil
}

// An activity's attempt is named, and any other's is counted.
var attemptID, attemptNumber = regexp.MustCompile(`^".+"$`), regexp.MustCompile(`^[1-9]\d*$`)

var errCompletion = payloadRefusal(payload.CompletionInvalid, completionHeader+" is not a "+completionSchema+" or .v2")

// readCompletion returns nil if the request has no such header.
func readCompletion(headers []string) (*engine.Completion, error) {
	if len(headers) == 0 {
		return nil, nil
	}
	var given struct {
		Schema    string          `json:"schema"`
		Kind      string          `json:"kind"`
		TaskID    string          `json:"task_id"`
		Attempt   json.RawMessage `json:"attempt"`
		Owner     string          `json:"lease_owner"`
		Operation string          `json:"operation"`
		Slot      json.RawMessage `json:"slot"`
		preparedScope
	}
	var text bytes.Buffer
	if len(headers) > 1 || len(headers[0]) > maxCompletion || json.Compact(&text, []byte(headers[0])) != nil {
		return nil, errCompletion
	}
	exact := json.NewDecoder(&text)
	exact.DisallowUnknownFields()
	if exact.Decode(&given) != nil || given.TaskID == "" || protocol.CheckName("", given.Owner) != nil {
		return nil, errCompletion
	}
	slots, attempts := completionSlots[given.Kind+" "+given.Operation], attemptNumber
	if given.Kind == "activity" {
		attempts = attemptID
	}
	scope, scoped := given.of(given.Schema, given.Operation)
	if !scoped || slots == nil || !slots.Match(given.Slot) || !attempts.Match(given.Attempt) {
		return nil, errCompletion
	}

	c := &engine.Completion{Hold: engine.Hold{Worker: given.Owner}, Slot: string(given.Slot) + scope}
	lease, known := parseTaskID(given.TaskID)
	switch attempt := string(given.Attempt); given.Kind {
	case "query":
		c.Question, known = given.TaskID, attempt == "1" && protocol.CheckName("", given.TaskID) == nil
	case "workflow":
		c.Lease, known = lease, known && lease.Step == 0 && attempt == strconv.FormatInt(lease.Fence, 10)
	default:
		c.Lease, known = lease, known && strings.HasPrefix(attempt, `"`+lease.RunID.StepID(lease.Step)+"-")
	}
	if !known {
		return nil, payloadRefusal(payload.CompletionNotLeased, "there is no such task and attempt")
	}
	return c, nil
}
