package protocol

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
)

// MessageKind is a way of talking to a workflow.
type MessageKind string

// The kinds.
const (
	SignalMessage MessageKind = "signal"
	QueryMessage  MessageKind = "query"
	UpdateMessage MessageKind = "update"
	StreamMessage MessageKind = "stream"
)

// A Contract is what one worker's code for a workflow takes.
type Contract struct {
	Workflow string        `cbor:"1,keyasint"`
	Handlers []Handler     `cbor:"2,keyasint,omitempty"`
	Complete []MessageKind `cbor:"3,keyasint,omitempty"` // of these kinds it takes no other name
}

// A Handler is one name in a [Contract].
type Handler struct {
	Kind       MessageKind `cbor:"1,keyasint"`
	Name       string      `cbor:"2,keyasint"`
	Parameters []Parameter `cbor:"3,keyasint,omitempty"`
	Validated  bool        `cbor:"4,keyasint,omitempty"` // whether the code must approve such an update
}

// A Parameter is one of a [Handler]'s.
type Parameter struct {
	Kinds    []avro.Kind `cbor:"1,keyasint,omitempty"` // any, if empty
	Optional bool        `cbor:"2,keyasint,omitempty"`
	Variadic bool        `cbor:"3,keyasint,omitempty"`
}

// AnyArguments are the parameters of a handler that did not say.
var AnyArguments = []Parameter{{Optional: true, Variadic: true}}

// Check refuses a malformed contract.
func (c Contract) Check() error {
	err := CheckName("workflow name", c.Workflow)
	for _, h := range c.Handlers {
		err = cmp.Or(err, CheckName(string(h.Kind)+" name", h.Name))
		for _, p := range h.Parameters {
			if slices.ContainsFunc(p.Kinds, func(k avro.Kind) bool { return k > avro.Map }) {
				return Invalid.Errorf("a parameter of %q is of no known kind", h.Name)
			}
		}
	}
	return err
}

// Handler returns the one with that name, or nil.
func (c Contract) Handler(kind MessageKind, name string) *Handler {
	for i, h := range c.Handlers {
		if h.Kind == kind && h.Name == name {
			return &c.Handlers[i]
		}
	}
	return nil
}

// Admit refuses a message that the code could not take.
func (c Contract) Admit(kind MessageKind, name string, input history.Payload) error {
	h := c.Handler(kind, name)
	if h != nil && !input.IsReference() { // or else its code finds out
		if complaint := h.misfit(input); complaint != "" {
			return WrongArguments.Errorf("%s %q of workflow %q %s", kind, name, c.Workflow, complaint)
		}
	}
	if h != nil || !slices.Contains(c.Complete, kind) {
		return nil
	}
	var known []string
	for _, h := range c.Handlers {
		if h.Kind == kind {
			known = append(known, strconv.Quote(h.Name))
		}
	}
	return UnknownName.Errorf("workflow %q has no %s %q; it declares %.500s", c.Workflow, kind, name, cmp.Or(strings.Join(known, ", "), "none"))
}

func (h *Handler) misfit(input history.Payload) string {
	rest, given := h.Parameters, argumentKinds(input)
	for i, kind := range given {
		if len(rest) == 0 {
			return fmt.Sprintf("was given too many arguments: %d, where it takes %d", len(given), i)
		}
		if wanted := rest[0].Kinds; len(wanted) > 0 && !slices.Contains(wanted, kind) {
			return fmt.Sprintf("takes %v as argument %d, and was given %v", wanted[0], i+1, kind)
		}
		if !rest[0].Variadic {
			rest = rest[1:]
		}
	}
	if len(rest) > 0 && !rest[0].Optional {
		return fmt.Sprintf("lacks argument %d", len(given)+1)
	}
	return ""
}

func argumentKinds(input history.Payload) (kinds []avro.Kind) {
	r, err := avro.Open(input)
	switch {
	case err != nil:
		return nil
	case r.Peek() != avro.Array: // the SDKs read a lone value as one argument
		return []avro.Kind{r.Peek()}
	}
	for range r.Members() {
		kinds = append(kinds, r.Peek())
		r.Skip()
	}
	return kinds
}

// Registration is what a Go worker says of itself before it polls.
type Registration struct {
	Worker                string
	Queue                 string
	Workflows, Activities []string
	Contracts             []Contract
	Build                 string       `cbor:",omitempty"`
	Definitions           []Definition `cbor:",omitempty"`
	Sessions              int          `cbor:",omitempty"` // how many it holds at once
	Capabilities          []string     `cbor:",omitempty"`
}

// Check refuses a malformed registration.
func (r Registration) Check() error {
	err := cmp.Or(CheckName("worker id", r.Worker), CheckName("queue", r.Queue), checkOptionalName("build id", r.Build), checkCapabilities(r.Capabilities))
	for _, d := range r.Definitions {
		err = cmp.Or(err, CheckName("workflow name", d.Workflow), CheckName("fingerprint", d.Fingerprint))
	}
	for _, name := range slices.Concat(r.Workflows, r.Activities) {
		err = cmp.Or(err, CheckName("name", name))
	}
	for _, c := range r.Contracts {
		err = cmp.Or(err, c.Check())
	}
	return err
}
