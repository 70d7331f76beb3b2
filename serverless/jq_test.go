package serverless

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/itchyny/gojq"
)

// nearlySpent leaves little of the allowance, so that a runaway is quick to find.
func nearlySpent() *meter { return &meter{work: maxWork - 100_000} }

func TestRunawayExpressionsEnd(t *testing.T) {
	for _, source := range []string{
		`[range(1e12)]`,
		`def f: 1 + f; f`,
		`last(repeat(1))`,
		`"x" | until(false; . + .)`,
		`[1] | until(false; . + .)`,
		`{a: "x"} | until(false; .a += .a)`,
		`"x" | until(false; "\(.)\(.)")`,
		`"x" | until(false; [., .] | add)`,
		`"x" | until(false; [., .] | join(""))`,
		`"\"" | until(false; tojson)`,
		`"x" | until(false; @base64)`,
		`"x" | until(false; gsub("^(?<all>.*)$"; .all + .all))`,
		`"x" * 2000000000 | 1`,
		`{a: "x"} | .a *= 2000000000 | 1`,
		`.slots[500000000] = true | 1`,
		`500000000 as $id | .[$id].n += 1 | 1`,
		`setpath([500000000]; 1) | 1`,
		`3 | until(false; . * .)`,
		`reduce range(60) as $i (1; [., .])`,
	} {
		if _, err := (&program{source: source}).run(nearlySpent(), nil, nil); !errors.Is(err, ErrRunaway) {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestAScanPaysForItsInput(t *testing.T) {
	list := make([]any, 10_000)
	for _, source := range []string{`sort | length`, `max`, `index(1)`, `. - [1] | length`} {
		var m meter
		if _, err := (&program{source: source}).run(&m, list, nil); err != nil || m.work < weight(list) {
			t.Errorf("%s: got %v after %d operations", source, err, m.work)
		}
	}
}

func TestDeepResultIsRefused(t *testing.T) {
	_, err := (&program{source: `reduce range(300) as $i (1; [.])`}).run(new(meter), nil, nil)
	if !errors.Is(err, ErrData) {
		t.Errorf("got %v", err)
	}
}

func TestWorkIsTheSameInEveryRun(t *testing.T) {
	p := &program{source: `. + ({kept: {a: 1}, gone: 2} | del(.gone)) | with_entries(.value |= tojson)`}
	meters := make([]meter, 16)
	var runs sync.WaitGroup
	for i := range meters {
		runs.Go(func() {
			for range 200 {
				got, err := p.run(&meters[i], map[string]any{"x": 1, "y": []any{2}}, nil)
				if want := (map[string]any{"x": "1", "y": "[2]", "kept": `{"a":1}`}); err != nil || !cmp.Equal(got, any(want)) {
					t.Errorf("got %v and %v", got, err)
					return
				}
			}
		})
	}
	runs.Wait()
	for _, m := range meters {
		if m.work == 0 || m != meters[0] {
			t.Fatalf("the runs did %+v", meters)
		}
	}
}

func TestTimesCannotDependOnTheWorkersZone(t *testing.T) {
	for format, refused := range map[string]bool{"%H:%M %Z": true, "%+": true, "%H:%M %z": false} {
		data := map[string]any{"format": format}
		got, err := (&program{source: `.format as $f | "10:00 +0100" | strptime($f) | .[3]`}).run(new(meter), data, nil)
		if refused && (err == nil || !strings.Contains(err.Error(), "zone's name")) || !refused && got != 9 {
			t.Errorf("%s: got %v and %v", format, got, err)
		}
	}
}

func TestGuardsChangeNoAnswer(t *testing.T) {
	data := func() any { return map[string]any{"n": 2, "s": "ab", "l": []any{1, 2, 3}, "o": map[string]any{"a": 1}} }
	for _, source := range []string{
		`(1, 2) * (10, 100)`, `.s * .n, .n * .s, .o * {b: 2}`, `.n *= (.n, 3)`, `.l[] *= .n`, `.n += (1, 2)`, `.s *= 2`,
		`def two: 2; two * two + 1`, `.n as $n | $n * 3 | . * 2 * 2`, `.l[.n] = 0`, `.l[-1] |= . + 1`, `.l[1:] = []`, `.o["b"] //= 5`,
		`setpath(["l", 4]; 1)`, `del(.l[0 + 1])`, `"\(.n * 2)" | @json "<\(.)>"`, `.l | add, join(","), (tojson | length)`,
		`.l | reverse[0], sort[1:], . - [2]`, `def max: .l; max[0] = 9`, `.l[1000000000]`, `try ({} * 2) catch .`, `(.l[] | select(. * 2 > 2)) = 0`, `reduce .l[] as $x (1; . * $x)`, `{a: (.n * 2), "k\(.n)": 1}`,
	} {
		source = "[" + source + "]"
		plain, err := gojq.Parse(source)
		if err != nil {
			t.Fatal(err)
		}
		want, _ := plain.Run(data()).Next()
		if got, err := (&program{source: source}).run(new(meter), data(), nil); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: got %v and %v, want %v", source, got, err, want)
		}
	}
}
