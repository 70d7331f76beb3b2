package serverless

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sosodev/duration"
)

// A node is a value at a place in a document. Reading it as what it is not notes a
// problem and gives a zero value, so that one pass finds them all. One that is absent
// gives the zero value and no problem.
type node struct {
	at       path
	value    any
	present  bool
	problems *Problems
}

func (n node) problemf(format string, args ...any) {
	*n.problems = append(*n.problems, *problemf(n.at, format, args...))
}

// refuse notes a problem if the node is there at all.
func (n node) refuse(reason string) {
	if n.present {
		n.problemf("%s", reason)
	}
}

func (n node) required() node {
	if !n.present {
		n.problemf("is required")
	}
	return n
}

func (n node) child(at path, value any) node { return node{at, value, true, n.problems} }

func as[T any](n node, want string) T {
	value, ok := n.value.(T)
	if n.present && !ok {
		n.problemf("must be %s, not %s", want, kindOf(n.value))
	}
	return value
}

func is[T any](n node) bool {
	_, ok := n.value.(T)
	return ok
}

func (n node) text() string {
	if kindOf(n.value) == "a number" {
		n.problemf("must be text, not a number; put it in quotes")
		return ""
	}
	return as[string](n, "text")
}

func (n node) flag() bool { return as[bool](n, "true or false") }

// name reads text that the engine would take as a name.
func (n node) name() string {
	const limit = 255
	name := n.text()
	if is[string](n) && (strings.TrimSpace(name) == "" || len(name) > limit || strings.ContainsFunc(name, unicode.IsControl)) {
		n.problemf("must be 1 to %d bytes of text with no control character", limit)
		return ""
	}
	if strings.Contains(name, "${") {
		n.problemf("cannot be an expression")
	}
	return name
}

// oneOf returns the first choice if the node is absent.
func (n node) oneOf(choices ...string) string {
	choice := n.text()
	if slices.Contains(choices, choice) {
		return choice
	}
	if is[string](n) {
		n.problemf("must be %s, not %.40q", strings.Join(choices, " or "), choice)
	}
	return choices[0]
}

// number also takes one in quotes, as the specification does.
func (n node) number(least, most float64) float64 {
	text, quoted := n.value.(string)
	if !quoted {
		text = string(canonical(n.value))
	}
	number, err := strconv.ParseFloat(text, 64)
	if err == nil && least <= number && number <= most {
		return number
	}
	if n.present {
		n.problemf("must be a number from %.0f to %.0f, not %.40s", least, most, canonical(n.value))
	}
	return 0
}

func (n node) count(least, most int) int {
	number := n.number(float64(least), float64(most))
	if number != math.Trunc(number) {
		n.problemf("must be a whole number")
	}
	return int(number)
}

// The parser takes more than ISO 8601 does, such as "PT" for zero.
var isoDuration = regexp.MustCompile(`^P([\d.]+[YMWD])*([\d.]+[YMWD]|T([\d.]+[HMS])+)$`)

const longestWait = 100 * 365 * 24 * time.Hour

func (n node) duration() time.Duration {
	text := n.text()
	if !is[string](n) {
		return 0
	}
	switch d, err := duration.Parse(text); {
	case err != nil || !isoDuration.MatchString(text):
		n.problemf("%.40q is not an ISO 8601 duration, such as PT30S or P2DT12H", text)
	case d.Years != 0 || d.Months != 0:
		n.problemf("%.40q has months or years, whose length varies; give days, or put T before minutes", text)
	case (d.Weeks*7+d.Days)*24+d.Hours+d.Minutes/60+d.Seconds/3600 > longestWait.Hours():
		n.problemf("%.40q is over 100 years", text)
	default:
		return d.ToTimeDuration()
	}
	return 0
}

func (n node) list() (items []node) {
	for i, item := range as[[]any](n, "a list") {
		items = append(items, n.child(n.at.index(i), item))
	}
	return items
}

func (n node) filledList() []node {
	items := n.list()
	if is[[]any](n) && len(items) == 0 {
		n.problemf("must not be empty")
	}
	return items
}

// members returns an object's keys in order, and the node of each.
func (n node) members() (keys []string, values []node) {
	object := as[map[string]any](n, "an object")
	keys = slices.Sorted(maps.Keys(object))
	for _, key := range keys {
		values = append(values, n.child(n.at.key(key), object[key]))
	}
	return keys, values
}

// An object is a node whose keys are taken one by one.
type object struct {
	node
	rest map[string]any
}

// object calls read, and then refuses each key that was not taken.
func (n node) object(read func(object)) {
	o := object{n, maps.Clone(as[map[string]any](n, "an object"))}
	if o.rest == nil {
		return
	}
	read(o)
	for _, key := range slices.Sorted(maps.Keys(o.rest)) {
		o.take(key).problemf("is not a key that Serverless Workflow 0.8 has here")
	}
}

func (o object) take(key string) node {
	value, present := o.rest[key]
	delete(o.rest, key)
	return node{o.at.key(key), value, present, o.problems}
}

// notes takes keys that only describe.
func (o object) notes(keys ...string) {
	for _, key := range keys {
		if key == "metadata" {
			o.take(key).members()
		} else {
			o.take(key).text()
		}
	}
}

// orShort reads an object that may be written as the text of one of its keys.
func (n node) orShort(key string, read func(short node, o object)) {
	if is[string](n) {
		read(n, object{node: n})
		return
	}
	n.object(func(o object) { read(o.take(key).required(), o) })
}
