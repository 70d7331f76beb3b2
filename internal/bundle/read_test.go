package bundle_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/perdure-dev/perdure/internal/bundle"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

type object = map[string]any

func read(text []byte) (*bundle.Bundle, error) {
	return bundle.Read(bytes.NewReader(text), bundle.Trust{})
}

func resealed(t testing.TB, signer bundle.Signer, change func(object)) []byte {
	t.Helper()
	text, err := bundle.Reseal(frozen, signer, change)
	must(t, err)
	return text
}

// ruleOf returns the name of the rule that a refusal is about.
func ruleOf(err error) string {
	if refusal, ok := errors.AsType[*protocol.Error](err); ok && refusal.Code == protocol.BadBundle {
		if rule, _, named := strings.Cut(refusal.Detail, ": "); named && !strings.Contains(rule, " ") {
			return rule
		}
	}
	return ""
}

func wantRule(t *testing.T, what any, err error, want string) {
	t.Helper()
	if ruleOf(err) != want || (err == nil) != (want == "") {
		t.Errorf("%v: got %v, want the rule %q", what, err, want)
	}
}

func TestABundleReadsTheSameHoweverItWasSaved(t *testing.T) {
	want, err := read(frozen)
	must(t, err)
	var pretty bytes.Buffer
	must(t, json.Indent(&pretty, frozen, "", "\t"))
	utf16 := func(order unicode.Endianness) []byte {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(frozen)
		must(t, err)
		return text
	}
	for name, text := range map[string][]byte{
		"pretty": pretty.Bytes(), "CRLF": bytes.ReplaceAll(pretty.Bytes(), []byte("\n"), []byte("\r\n")),
		"marked": slices.Concat([]byte("\uFEFF"), frozen), "UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"escaped": bytes.ReplaceAll(frozen, []byte("/"), []byte(`\/`)),
	} {
		if got, err := read(text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: read as %+v (%v)", name, got, err)
		}
	}
}

func TestABundleThatIsCutShortSaysSo(t *testing.T) {
	for size := len(bytes.TrimSpace(frozen)) - 1; size >= 0; size -= min(7, 1+size/10) {
		_, err := read(frozen[:size])
		wantRule(t, size, err, "bundle.truncated")
	}
}

func TestDamageIsNamed(t *testing.T) {
	edited := func(from, to string) string { return strings.Replace(string(frozen), from, to, 1) }
	for _, c := range []struct{ name, text, rule string }{
		{"a page", "<html>", "bundle.unparseable"},
		{"a list", "[]", "bundle.unparseable"},
		{"two bundles", string(frozen) + string(frozen), "bundle.unparseable"},
		{"null", "null", "bundle.schema_unexpected"},
		{"other JSON", `{"schema":[]}`, "bundle.schema_unexpected"},
		{"no checksum", edited(`"integrity"`, `"other"`), "integrity.missing"},
		{"another id", edited("order-42", "order-43"), "integrity.checksum_mismatch"},
		{"another row", edited(`"number":1`, `"number":2`), "integrity.checksum_mismatch"},
		{"a new key", edited("{", `{"note":1,`), "integrity.checksum_mismatch"},
	} {
		_, err := read([]byte(c.text))
		wantRule(t, c.name, err, c.rule)
	}
}

// endless fills nothing in, as only its length matters.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAnEndlessFileIsOversized(t *testing.T) {
	t.Parallel()
	_, err := bundle.Read(io.MultiReader(bytes.NewReader(frozen), endless{}), bundle.Trust{})
	wantRule(t, "endless", err, "bundle.oversized")
}

func TestSignatures(t *testing.T) {
	unsigned := resealed(t, bundle.Signer{}, func(object) {})
	resigned := resealed(t, bundle.Signer{Key: "another"}, func(object) {})
	for i, c := range []struct {
		text  []byte
		trust bundle.Trust
		want  bundle.Signature
		rule  string
	}{
		{frozen, bundle.Trust{Key: key}, bundle.Verified, ""},
		{frozen, bundle.Trust{}, bundle.Unverified, ""},
		{unsigned, bundle.Trust{}, bundle.Unsigned, ""},
		{unsigned, bundle.Trust{Key: key}, "", "integrity.signature_missing"},
		{unsigned, bundle.Trust{RequireSignature: true}, "", "integrity.signature_missing"},
		{frozen, bundle.Trust{RequireSignature: true}, "", "integrity.signature_key_unavailable"},
		{resigned, bundle.Trust{Key: key}, "", "integrity.signature_mismatch"},
	} {
		b, err := bundle.Read(bytes.NewReader(c.text), c.trust)
		if wantRule(t, i, err, c.rule); err == nil && b.Signature != c.want {
			t.Errorf("%d: the signature is %q, want %q", i, b.Signature, c.want)
		}
	}
}

// set changes the value at a path such as "perdure.rows.seen".
func set(path string, value any) func(object) {
	return func(o object) {
		keys := strings.Split(path, ".")
		for _, key := range keys[:len(keys)-1] {
			o = o[key].(object)
		}
		o[keys[len(keys)-1]] = value
	}
}

func batchOf(bodies ...history.Body) []byte {
	var batch history.Batch
	for i, body := range bodies {
		batch.Append(history.Event{Seq: int64(i + 1), Time: 1, Body: body})
	}
	return batch.Bytes()
}

func holding(events []byte, types ...string) func(object) {
	return func(o object) {
		shown := []object{}
		for i, name := range types {
			shown = append(shown, object{"sequence": i + 1, "type": name})
		}
		o["history_events"], o["perdure"].(object)["events"] = shown, events
	}
}

func TestAGoodChecksumDoesNotExcuseBadContent(t *testing.T) {
	for i, c := range []struct {
		change func(object)
		rule   string
	}{
		{set("perdure", nil), "bundle.foreign"},
		{set("perdure", "text"), "bundle.section_invalid"},
		{set("perdure.version", 2), "bundle.schema_version_unsupported"},
		{set("schema_version", 2), "bundle.schema_version_unsupported"},
		{set("workflow.run_id", "short"), "workflow.invalid"},
		{set("workflow.instance_id", ""), "workflow.invalid"},
		{set("dedupe_key", ""), "workflow.invalid"},
		{set("perdure.rows.number", 0), "workflow.invalid"},
		{set("perdure.rows.seen", 99), "workflow.invalid"},
		{set("perdure.rows.successor", "7"), "workflow.invalid"},
		{set("perdure.rows.profile", 99), "workflow.invalid"},
		{func(o object) { o["history_events"] = o["history_events"].([]any)[1:] }, "history_events.invalid"},
		{holding(nil), "history_events.invalid"},
		{holding([]byte{1}), "history_events.invalid"},
		{holding(batchOf(&history.WorkflowPaused{}), "WorkflowPaused"), "history_events.invalid"},
		{holding(batchOf(&history.WorkflowStarted{}), "WorkflowStarted"), "history_events.invalid"},
		{set("perdure.held", batchOf(&history.WorkflowPaused{})), "history_events.invalid"},
		{set("perdure.effects", [][]byte{{0xff}}), "history_events.invalid"},
		{set("perdure.values", nil), "payloads.invalid"},
		{set("perdure.progress", object{"1": []byte("not avro")}), "payloads.invalid"},
		{func(o object) {
			values := o["perdure"].(object)["values"].(object)
			for hash, text := range values {
				values[hash] = strings.ToLower(text.(string))
			}
		}, "payloads.invalid"},
	} {
		_, err := read(resealed(t, bundle.Signer{}, c.change))
		wantRule(t, i, err, c.rule)
	}
}

// FuzzRead seals its batches into a bundle too, or the checksum would stop every input.
func FuzzRead(f *testing.F) {
	var parts struct{ Perdure struct{ Events string } }
	must(f, json.Unmarshal(frozen, &parts))
	events, err := base64.StdEncoding.DecodeString(parts.Perdure.Events)
	must(f, err)
	for _, seed := range [][]byte{frozen, events, batchOf(&history.SignalReceived{Name: "approve"}), {1}, []byte("\xff\xfe{\x00")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given []byte) {
		for _, text := range [][]byte{given, resealed(t, bundle.Signer{}, set("perdure.events", given)), resealed(t, bundle.Signer{}, set("perdure.held", given))} {
			if _, err := read(text); err != nil && ruleOf(err) == "" {
				t.Errorf("the refusal names no rule: %v", err)
			}
		}
	})
}
