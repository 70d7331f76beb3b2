package protocol

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
)

// A Namespace holds workflows that know nothing of those in any other.
type Namespace struct {
	Name                 string
	CreatedAt, UpdatedAt history.Time // zero for the one that every database starts with
	Settings             `cbor:"Settings"`
}

// Settings are what operators have decided about a namespace. This is also their stored form.
// What is zero is left to the engine's own settings.
type Settings struct {
	Description string                           `cbor:"1,keyasint,omitempty"`
	Retention   time.Duration                    `cbor:"2,keyasint,omitempty"` // or [Forever]
	Quota       Quota                            `cbor:"3,keyasint,omitzero"`
	Caps        []Cap                            `cbor:"4,keyasint,omitempty"`
	Attributes  map[string]history.AttributeType `cbor:"5,keyasint,omitempty"`
	Catalog     []CatalogEntry                   `cbor:"6,keyasint,omitempty"` // by name
}

// Forever is the retention that deletes nothing.
const Forever time.Duration = -1

// CheckRetention allows zero, for none of its own.
func CheckRetention(d time.Duration) error {
	if d < time.Second && d != 0 && d != Forever {
		return Invalid.Errorf("a retention is at least a second, not %v", d)
	}
	return nil
}

// Quota is flow.Quota, which explains it.
type Quota struct {
	OpenRuns           int `cbor:"1,keyasint,omitempty" json:"max_open_runs,omitempty"`
	Schedules          int `cbor:"2,keyasint,omitempty" json:"max_schedules,omitempty"`
	RequestsPerMinute  int `cbor:"3,keyasint,omitempty" json:"max_requests_per_minute,omitempty"`
	ConcurrentRequests int `cbor:"4,keyasint,omitempty" json:"max_concurrent_requests,omitempty"`
}

// Check refuses a malformed quota.
func (q Quota) Check() error {
	if min(q.OpenRuns, q.Schedules, q.RequestsPerMinute, q.ConcurrentRequests) < 0 {
		return Invalid.Errorf("a quota cannot be negative")
	}
	return nil
}

// Or fills in what q leaves zero.
func (q Quota) Or(d Quota) Quota {
	return Quota{
		cmp.Or(q.OpenRuns, d.OpenRuns), cmp.Or(q.Schedules, d.Schedules),
		cmp.Or(q.RequestsPerMinute, d.RequestsPerMinute), cmp.Or(q.ConcurrentRequests, d.ConcurrentRequests),
	}
}

var namespaceName = regexp.MustCompile(`^[a-z0-9._-]{1,128}$`)

// CheckNamespace refuses a name that a path or header could not carry.
func CheckNamespace(name string) error {
	if !namespaceName.MatchString(name) || strings.Trim(name, ".") == "" {
		return Invalid.Errorf("a namespace's name is 1 to 128 lower-case letters, digits or any of . _ -, not %.40q", name)
	}
	return nil
}

// A NamespaceRef names one.
type NamespaceRef struct{ Name string }

// Namespaces holds them all, by name.
type Namespaces struct{ Namespaces []Namespace }

// A PutMode says what a request may do to the thing that it names.
type PutMode uint8

// The modes.
const (
	CreateOrUpdate PutMode = iota
	OnlyCreate
	OnlyUpdate
)

// NamespaceRequest creates or changes one. What is nil stays as it is.
type NamespaceRequest struct {
	Name        string
	Mode        PutMode
	Description *string
	Retention   *time.Duration
	Quota       *Quota
}

// Check refuses a malformed request.
func (r NamespaceRequest) Check() error {
	var s Settings
	r.Apply(&s)
	return cmp.Or(CheckNamespace(r.Name), checkProse("a description", s.Description), CheckRetention(s.Retention), s.Quota.Check())
}

// Apply makes the change.
func (r NamespaceRequest) Apply(s *Settings) {
	s.Description, s.Retention, s.Quota = *cmp.Or(r.Description, &s.Description), *cmp.Or(r.Retention, &s.Retention), *cmp.Or(r.Quota, &s.Quota)
}

func checkProse(what, text string) error {
	const limit = 1000
	if utf8.RuneCountInString(text) > limit || !utf8.ValidString(text) {
		return Invalid.Errorf("%s is at most %d characters of UTF-8", what, limit)
	}
	return nil
}

// Deleted counts what a namespace had, by kind.
type Deleted struct{ Counts map[string]int64 }

// Changed is false if things already stood as was asked.
type Changed struct{ Changed bool }

// An AttributeDefinition registers a search attribute or, with no type, removes it.
type AttributeDefinition struct {
	Name string
	Type history.AttributeType
}

// AttributeTypes lists them all.
var AttributeTypes = []history.AttributeType{
	history.AttributeKeyword, history.AttributeString, history.AttributeKeywordList, history.AttributeInt,
	history.AttributeFloat, history.AttributeBool, history.AttributeDatetime,
}

// Check refuses a malformed definition.
func (d AttributeDefinition) Check() error {
	if d.Type != "" && !slices.Contains(AttributeTypes, d.Type) {
		return Invalid.Errorf("%.40q is not one of the types %v", d.Type, AttributeTypes)
	}
	return checkAttributes(history.Attributes{{Name: d.Name, Value: []byte(avro.NullFrame)}})
}

// Admit refuses attributes that do not fit those which are registered, if any are.
func (s *Settings) Admit(attributes history.Attributes) error {
	for _, a := range attributes {
		if a.Type = s.Attributes[a.Name]; a.Type == "" && len(s.Attributes) > 0 {
			return Invalid.Errorf("search attribute %q is not registered in this namespace", a.Name)
		} else if err := checkAttributes(history.Attributes{a}); err != nil {
			return err
		}
	}
	return nil
}

// MaxPruneSize bounds one pass of retention.
const MaxPruneSize = 1000

// PruneRequest deletes runs that are past their retention, which the engine also does by itself.
type PruneRequest struct {
	Limit  int
	Only   []history.RunID // any, if empty
	DryRun bool
}

// Check refuses a malformed request.
func (r PruneRequest) Check() error {
	if r.Limit < 1 || max(r.Limit, len(r.Only)) > MaxPruneSize {
		return Invalid.Errorf("a pass takes 1 to %d runs", MaxPruneSize)
	}
	return nil
}

// PruneReply names them, the first to have closed first.
type PruneReply struct {
	Retention time.Duration // zero if runs are kept for good
	Cutoff    history.Time
	Runs      []RunRef
}
