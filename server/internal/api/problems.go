package api

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	maxProblems = 20
	// maxSeconds is the most that a time.Duration holds.
	maxSeconds = math.MaxInt64 / int64(time.Second)
)

// problems gathers what is wrong with a request, so that one reply names it all.
// Each check returns the value to use if there turns out to be none.
type problems []problem

type problem struct {
	field, complaint string
	ofReference      bool // which the transport has its own refusal for
}

func (p *problems) add(field, format string, args ...any) {
	if len(*p) < maxProblems {
		*p = append(*p, problem{field: field, complaint: fmt.Sprintf(format, args...)})
	}
}

func (p *problems) unsupported(field, complaint string) {
	if len(*p) < maxProblems {
		*p = append(*p, problem{field, complaint, true})
	}
}

func (p problems) hasBadReference() bool {
	return slices.ContainsFunc(p, func(each problem) bool { return each.ofReference })
}

// err returns the refusal, if there is a problem.
func (p problems) err() error {
	if len(p) == 0 {
		return nil
	}
	if i := slices.IndexFunc(p, func(each problem) bool { return each.ofReference }); i >= 0 {
		return payload.Unsupported.Errorf("%s %s", p[i].field, p[i].complaint)
	}
	return p.refusal(p[0].field + " " + p[0].complaint)
}

func (p problems) refusal(message string) *refusal {
	byField := map[string][]string{}
	for _, each := range p {
		byField[each.field] = append(byField[each.field], each.complaint)
	}
	return refuse(http.StatusUnprocessableEntity, "validation_failed", "%s", message).with(struct {
		Errors           map[string][]string `json:"errors"`
		ValidationErrors map[string][]string `json:"validation_errors"`
	}{byField, byField})
}

func (p *problems) name(field, value string) string {
	if refused, ok := errors.AsType[*protocol.Error](protocol.CheckName("", value)); ok {
		p.add(field, "%s", strings.TrimSpace(refused.Detail))
	}
	return value
}

func (p *problems) optionalName(field, value string) string {
	if value == "" {
		return ""
	}
	return p.name(field, value)
}

func (p *problems) names(field string, values []string) []string {
	for _, value := range values {
		p.name(field, value)
	}
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// prose is text for people, which every database must be able to hold.
func (p *problems) prose(field, value string) string {
	const maxLength = 1000
	if length := len([]rune(value)); length > maxLength || strings.ContainsRune(value, 0) {
		p.add(field, "must be at most %d characters, none of them NUL", maxLength)
	}
	return value
}

func (p *problems) oneOf(field, value string, choices ...string) string {
	if !slices.Contains(choices, value) {
		p.add(field, "must be one of %s, not %.40q", strings.Join(choices, ", "), value)
	}
	return value
}

// between returns fallback for a number that is absent.
func (p *problems) between(field string, value *int64, least, most, fallback int64) int64 {
	switch {
	case value == nil:
		return fallback
	case *value < least || *value > most:
		p.add(field, "must be from %d to %d, not %d", least, most, *value)
		return fallback
	}
	return *value
}

func (p *problems) required(field string, value *int64, least, most int) int {
	if value == nil {
		p.add(field, "is required")
	}
	return int(p.between(field, value, int64(least), int64(most), int64(least)))
}

// duration returns zero for one that is absent.
func (p *problems) duration(field string, seconds *int64, least int64) time.Duration {
	return time.Duration(p.between(field, seconds, least, maxSeconds, 0)) * time.Second
}

func (p *problems) unserved(field string, value unserved) {
	if value.given {
		p.add(field, "is not supported by this server")
	}
}

// number reads a query parameter, as between does a field.
func (c *call) number(name string, least, most, fallback int64) int64 {
	text := c.query(name)
	if text == "" {
		return fallback
	}
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		c.add(name, "must be a whole number, not %.40q", text)
		return fallback
	}
	return c.between(name, &value, least, most, fallback)
}

// flag reads a query parameter.
func (c *call) flag(name string) bool {
	text := c.query(name)
	value, err := strconv.ParseBool(text)
	if err != nil && text != "" {
		c.add(name, "must be true or false, not %.40q", text)
	}
	return value
}

// An alphabet is what one kind of id is made of.
type alphabet struct {
	pattern *regexp.Regexp
	demand  string
}

var (
	workflowID    = alphabet{regexp.MustCompile(`^[A-Za-z0-9._:-]+$`), "must be 1 to 128 letters, digits or any of . _ : -, and not only dots"}
	namespaceName = alphabet{regexp.MustCompile(`^[A-Za-z0-9._-]+$`), "must be 1 to 128 letters, digits or any of . _ -, and not only dots"}
)

// matches refuses an id of dots, which no path could name.
func (a alphabet) matches(id string) bool {
	return len(id) <= 128 && strings.Trim(id, ".") != "" && a.pattern.MatchString(id)
}

func (p *problems) id(field, value string, a alphabet) string {
	if !a.matches(value) {
		p.add(field, "%s", a.demand)
	}
	return value
}
