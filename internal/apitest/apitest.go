// Package apitest holds the product to the listings in the folder api, which say
// what a program may rely on.
package apitest

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var extend = flag.Bool("extend", false, "add what is new to the listings in api")

// Compare fails the test unless the listing at that path has exactly these lines.
// No flag removes one, since that would break a program.
func Compare(t *testing.T, path string, offered []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range without(listed, offered) {
		t.Errorf("this has been released, and must stay as it is: %s", line)
	}
	added := without(offered, listed)
	if len(added) > 0 && *extend {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(listed, added))))
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range added {
		t.Errorf("this is new; once it is meant to stay for good, run this test with -extend: %s", line)
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
