package serverless

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

var numbered = regexp.MustCompile(`^v?(\d+(?:\.\d+)*)([-+][0-9A-Za-z.+-]+)?$`)

// compareVersions puts those that are not numbers first, and a pre-release before its release.
func compareVersions(a, b string) int {
	x, y := numbered.FindStringSubmatch(a), numbered.FindStringSubmatch(b)
	if x == nil || y == nil {
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(a, b))
	}
	return cmp.Or(
		slices.CompareFunc(numbersIn(x[1]), numbersIn(y[1]), func(m, n string) int {
			return cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n))
		}),
		semver.Compare("v0.0.0"+x[2], "v0.0.0"+y[2]),
		cmp.Compare(a, b),
	)
}

// numbersIn leaves out the zeros that do not count, so that 1.02.0 is 1.2.
func numbersIn(dotted string) []string {
	numbers := strings.Split(dotted, ".")
	for i, number := range numbers {
		numbers[i] = strings.TrimLeft(number, "0")
	}
	return strings.Split(strings.TrimRight(strings.Join(numbers, "."), "."), ".")
}
