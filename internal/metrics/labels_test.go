package metrics

import (
	"fmt"
	"testing"
)

func TestLabelsAreBoundedAndKeepTheirNames(t *testing.T) {
	var l labels
	seen := map[[2]string]bool{}
	for i := range 2 * maxNamespaces {
		for j := range 2 * maxNamesOfOne {
			namespace, name := l.bound(fmt.Sprint(i), fmt.Sprint(j))
			seen[[2]string{namespace, name}] = true
		}
	}
	if want := maxNames + maxNamespaces + 1; len(seen) != want {
		t.Errorf("%d pairs of labels, want %d", len(seen), want)
	}
	if namespace, name := l.bound("1", "7"); namespace != "1" || name != "7" {
		t.Errorf("an early name became %q, %q", namespace, name)
	}
}
