package cli_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/server"
)

func (s *site) effect(args ...string) outcome {
	return run(s.t, slices.Concat([]string{"effect", s.flag}, args)...)
}

func (s *site) value(text string) history.Payload {
	frame, err := avro.FromJSON([]byte(text))
	must(s.t, err)
	return frame
}

// attempt leaves an effect pending with an error, or reports an outcome for it.
func (s *site) attempt(id, unknown string, outcome *protocol.EffectOutcome) {
	s.t.Helper()
	_, err := s.engine.ClaimEffect(s.t.Context(), protocol.ClaimEffectRequest{ID: id, Operation: "charge", Input: s.value("5"), WorkflowID: "order", Holder: "k", Term: time.Hour})
	must(s.t, err)
	_, err = s.engine.SettleEffect(s.t.Context(), protocol.SettleEffectRequest{ID: id, Holder: "k", Unknown: unknown, Outcome: outcome})
	must(s.t, err)
}

func TestEffectCommands(t *testing.T) {
	bothWays(t, func(_ *testing.T, s *site) {
		for _, id := range []string{"a/1", "b", "c"} {
			s.attempt(id, "no answer", nil)
		}
		s.effect("describe", "a/1").prints(
			"ID          a/1", "Operation   charge", "Status      pending", "Input       5", "Workflow    order", "Created     TIME", "Attempts    1", "Last error  no answer",
		)
		for range 2 {
			s.effect("resolve", "a/1", "--result=9007199254740993", "--reason=I asked", "--by=ada", "--json").prints(
				`{"effect_id":"a/1","operation":"charge","status":"settled","workflow_id":"order","created_at":"TIME","attempts":1,"last_error":"no answer",` +
					`"input":5,"outcome":{"result":9007199254740993,"at":"TIME","resolved_by":"ada","reason":"I asked"}}`)
		}
		s.effect("resolve", "a/1", "--failed", "--reason=no").fails(6, "already settled")
		s.effect("resolve", "b", "--failed", "--reason=never arrived", "--by=bob").succeeds()
		s.attempt("b", "", &protocol.EffectOutcome{Result: s.value(`"ch_1"`), WorkflowID: "order"})
		s.effect("describe", "b").prints(
			"ID          b", "Operation   charge", "Status      failed (in conflict)", "Input       5", "Workflow    order", "Created     TIME", "Attempts    1", "Last error  no answer",
			"Outcome     failed, resolved by bob at TIME: never arrived", `Conflict    "ch_1", from workflow order at TIME`,
		)
		s.effect("list").prints(
			"ID   OPERATION  STATUS                ATTEMPTS  CREATED",
			"a/1  charge     settled               1         TIME",
			"b    charge     failed (in conflict)  1         TIME",
			"c    charge     pending               1         TIME",
		)
		s.effect("list", "--json", "--status=pending").has("effect_id", `"c"`)
		s.effect("list", "--json", "--conflicts").has("conflict_count", "1")
		s.effect("list", "--json", "--limit=2").has("effect_id", `"a/1"`, `"b"`)
		s.effect("describe", "d").fails(5, `no effect has the id "d"`)
		s.effect("resolve", "d", "--failed", "--reason=no", "--by=ada").fails(5, `"d"`)
	})
}

func TestAWrongVerdictLeavesAnEffectPending(t *testing.T) {
	s := newSite(t, server.Config{OperatorToken: "operator", WorkerToken: "worker"})
	setenv(t, "DURABLE_WORKFLOW_AUTH_TOKEN=operator")
	s.attempt("a", "no answer", nil)
	for line, reason := range map[string]string{
		"resolve --failed --reason=r":              "ID is missing",
		"resolve a --reason=r":                     "[result failed]",
		"resolve a --reason=r --failed --result=1": "[result failed]",
		"resolve a --reason=r --failed=false":      "--result",
		"resolve a --reason=r --result=paid":       "not JSON",
		"resolve a --failed":                       "reason",
		"resolve a --failed --reason=":             "needs a reason",
		"list --status=done":                       "pending settled failed",
	} {
		s.effect(strings.Fields(line)...).fails(2, reason)
	}
	s.effect("resolve", "a", "--failed", "--reason=r", "--token=worker").fails(4, "role")
	s.effect("list", "--json").has("status", `"pending"`)
}

func TestTextInEffectsAndStoresDoesNotReachTheTerminal(t *testing.T) {
	const id = "a\u202eb"
	text := strings.ReplaceAll(controls, "\x00", "") + "\n"
	s := newSite(t, server.Config{})
	s.attempt(id, text, nil)
	s.effect("resolve", id, `--result="\u001b\u009b"`, "--reason", text, "--by", id).succeeds()
	s.attempt(id, "", &protocol.EffectOutcome{Failure: &history.Failure{Message: text}, WorkflowID: id})
	s.create(id, id, `"\u001b\u009b"`)
	for _, format := range []string{"--json=false", "--json"} {
		for _, o := range []outcome{
			s.effect("list", format), s.effect("describe", id, format), s.store("list", format), s.store("get", id, id, format), s.store("delete", id, id, format), s.store("get", id, id, format),
		} {
			if output := o.stdout + o.stderr; !strings.Contains(output, `\u`) || strings.ContainsAny(output, controls) {
				t.Errorf("%q printed %q", o.args, output)
			}
		}
		s.create(id, id, `"\u001b\u009b"`)
	}
}
