package serverless_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/perdure-dev/perdure/serverless"
)

func sample(name string) string { return string(must(os.ReadFile("testdata/" + name))) }

func fingerprint(t *testing.T, document string) string {
	t.Helper()
	return setOf(t, document).Definitions()[0].Fingerprint
}

func problemsOf(document string) (lines []string) {
	_, err := serverless.Compile([]byte(document))
	problems, _ := errors.AsType[serverless.Problems](err)
	for _, problem := range problems {
		lines = append(lines, problem.String())
	}
	return lines
}

func TestADocumentReadsTheSameHoweverItIsSaved(t *testing.T) {
	// Open runs have recorded fingerprints, so a release that changed this one would park them.
	const want = "sha256:3557fcb564a72b08f29d8c7368785a13f3c15d450428fb1f11fbd62e649567ee"
	for _, name := range []string{"loan.yaml", "loan.json"} {
		text := sample(name)
		windows := strings.ReplaceAll(text, "\n", "\r\n")
		for form, saved := range map[string]string{
			"as it is":     text,
			"CRLF":         windows,
			"BOM":          "\ufeff" + text,
			"BOM and CRLF": "\ufeff\r\n" + windows,
			"UTF-16LE":     must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)),
			"UTF-16BE":     must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)),
		} {
			if got := fingerprint(t, saved); got != want {
				t.Errorf("%s, %s: got %s", name, form, got)
			}
		}
	}
}

func TestAnyChangeOfValueChangesTheFingerprint(t *testing.T) {
	text := sample("loan.yaml")
	for old, edited := range map[string]string{"PT1H": "PT2H", "18446744073709551617": "18446744073709551616", "0.5": "0.25", "2026-01-31": "2026-01-30"} {
		if fingerprint(t, strings.Replace(text, old, edited, 1)) == fingerprint(t, text) {
			t.Errorf("%s for %s made no difference", edited, old)
		}
	}
}

func TestSteps(t *testing.T) {
	d := must(serverless.Compile([]byte(sample("loan.yaml"))))
	var got []string
	for _, s := range d.Steps {
		got = append(got, strings.Join(strings.Fields(fmt.Sprint(s.Path, " ", s.Kind, " ", s.Name, " ", s.Activity, " ", s.Queue, " ", s.Workflow)), " "))
	}
	want := []string{
		"states[0] parallel Gather facts",
		"states[0].branches[0] branch Bureau",
		"states[0].branches[0].actions[0] action score credit-score python",
		"states[0].branches[0].actions[1] action score credit-score python",
		"states[0].branches[1] branch Identity",
		"states[0].branches[1].actions[0] action Verify identity-check",
		"states[1] sleep Cool off",
	}
	if diff := cmp.Diff(want, got); diff != "" || d.ID != "loan" || d.Version != "1.2" {
		t.Errorf("%s %s (-want +got):\n%s", d.ID, d.Version, diff)
	}
	if id := d.Steps[0].ID; id != "state:gather-facts:1b17c2be7a01" {
		t.Errorf("%s is not the id that Durable Workflow gives that state", id)
	}
}

func TestStepIDsAreDistinctAndSurviveOtherEdits(t *testing.T) {
	ids := func(document string) (ids []string) {
		for _, step := range must(serverless.Compile([]byte(document))).Steps {
			ids = append(ids, step.ID)
		}
		return ids
	}
	before := ids(sample("loan.yaml"))
	if distinct := slices.Compact(slices.Sorted(slices.Values(before))); len(distinct) != len(before) {
		t.Errorf("some are equal: %q", before)
	}
	after := ids(strings.NewReplacer(
		"states:\n", "states:\n  - {name: New, type: inject, data: {}, end: true}\n", `"1.2"`, `"2"`, "bureau: first", "bureau: third",
	).Replace(sample("loan.yaml")))
	if diff := cmp.Diff(before, after[1:]); diff != "" {
		t.Errorf("(-before +after):\n%s", diff)
	}
}

func TestTheKeyOrTheNameStandsInForTheID(t *testing.T) {
	for top, want := range map[string]string{"id: a\nname: b": "a", "key: c\nname: b": "c", "name: b": "b"} {
		d := must(serverless.Compile([]byte("---\n" + top + "\nstates: [{name: A, type: inject, data: {}, end: true}]\n---\n")))
		if d.ID != want || d.Version != "unversioned" {
			t.Errorf("%q: got %s %s", top, d.ID, d.Version)
		}
	}
}

// Each line of refused.yaml that is at fault ends in comments with the start of its problems.
func TestEveryProblemIsListedWithItsPath(t *testing.T) {
	for document := range strings.SplitSeq(sample("refused.yaml"), "\n---\n") {
		got := problemsOf(document)
		for line := range strings.Lines(document) {
			for _, want := range strings.Split(strings.TrimSpace(line), " #! ")[1:] {
				if i := slices.IndexFunc(got, func(problem string) bool { return strings.HasPrefix(problem, want) }); i < 0 {
					t.Errorf("missing: %s", want)
				} else {
					got = slices.Delete(got, i, i+1)
				}
			}
		}
		for _, problem := range got {
			t.Errorf("unexpected: %s", problem)
		}
	}
}

func TestUnreadableDocuments(t *testing.T) {
	bomb := func(leaf string, levels int) string {
		text := "a0: &a0 " + leaf + "\n"
		for i := range levels {
			text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
		}
		return text
	}
	for _, c := range []struct{ document, want string }{
		{"", "the document is empty"},
		{"# only a comment\n", "the document is empty"},
		{"[1]", "must be an object, not a list"},
		{"{\n\"id\": \"a\",\n}", "line 3 is not JSON"},
		{`{"id": "a"`, "line 1 is not JSON: unexpected end"},
		{`{"id": "a"} {}`, "line 1 is not JSON"},
		{"id: a\n\tstates: []", "the document is not YAML: line 2"},
		{"id: a\n---\nid: b", "line 2 begins a second document"},
		{"id: caf\xe9", "save it as UTF-8"},
		{"i\x00d\x00:\x00", "save it as UTF-8"},
		{`{"states": [{"end": true, "end": false}]}`, "states[0].end: is given twice"},
		{"a:\n  b c: 1\n  b c: 2", `a["b c"]: is given twice`},
		{"? [a]\n: 1", "the key on line 1 is not text"},
		{"zip: 01234", "zip: 01234 could be octal, decimal or text"},
		{"n: .inf", "n: +Inf is not a number that JSON has"},
		{`{"n": 1e999}`, "n: +Inf is not a number that JSON has"},
		{"n: " + strings.Repeat("9", 1001), "n: a number has more than 1000 digits"},
		{"n: !!int x", `n: "x" is not a !!int`},
		{"a: !include other.yaml", "a: the YAML tag !include is not supported"},
		{"a: !!set {b}", "a: the YAML tag !!set is not supported"},
		{"<<: 1", "<<: must be an object or a list of objects"},
		{"#" + strings.Repeat("x", 1<<20), "over the limit of 1048576 bytes"},
		{`{"a":` + strings.Repeat("[", 70) + strings.Repeat("]", 70) + "}", "is nested more than 64 deep"},
		{"a: " + strings.Repeat("[", 500_000), "the document is not YAML"},
		{"a: &a [*a]", "is nested more than 64 deep"},
		{`{"a": [` + strings.Repeat("1,", 100_000) + "1]}", "more than 100000 keys and values"},
		{bomb("x", 12), "more than 100000 keys and values"},
		{bomb(strings.Repeat("x", 10_000), 3), "more than 4194304 bytes of text"},
		{"id: a\nstates: [{name: A, type: inject, data: {}, end: true, stateDataFilter: {input: " + strings.Repeat("x", 17_000) + "}}]", "over the limit of 16384 bytes"},
	} {
		if got := problemsOf(c.document); len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("%.40q: got %.300q, want %q", c.document, got, c.want)
		}
	}
}

func TestExpressionsCannotReachOutside(t *testing.T) {
	for source, want := range map[string]string{
		`now`: "now", `"\(now)"`: "now", `def f: [now]; 1`: "now", `.[env.X]`: "env", `$ENV.HOME`: "$ENV", `{$ENV}`: "$ENV",
		`$SECRETS.key`: "$SECRETS", `input`: "input", `[inputs]`: "inputs", `input_filename`: "input_filename", `halt`: "halt",
		`0 | localtime`: "localtime", `0 | strflocaltime("%c")`: "strflocaltime", `debug`: "debug", `import "a" as a; 1`: "modules",
	} {
		got := problemsOf("id: a\nstates: [{name: A, type: inject, data: {}, end: true, stateDataFilter: {input: '" + source + "'}}]")
		if len(got) != 1 || !strings.HasPrefix(got[0], "states[0].stateDataFilter.input: jq") || !strings.Contains(got[0], want+" ") {
			t.Errorf("%s: got %q", source, got)
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(sample("loan.yaml"))
	f.Add(sample("loan.json"))
	for document := range strings.SplitSeq(sample("refused.yaml"), "\n---\n") {
		f.Add(document)
	}
	for _, s := range scenarios(f) {
		f.Add(declarations + s.Document)
	}
	f.Fuzz(func(t *testing.T, document string) {
		d, err := serverless.Compile([]byte(document))
		if err != nil {
			if got, again := strings.Split(err.Error(), "\n"), problemsOf(document); err.Error() == "" || err.Error() != strings.Join(again, "\n") {
				t.Fatalf("got %q and then %q", got, again)
			}
			return
		}
		if d.ID == "" || len(d.Steps) == 0 || fingerprint(t, document) != d.Fingerprint {
			t.Fatalf("got %+v", d)
		}
	})
}
