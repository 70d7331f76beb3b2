// Package bundle writes a run's history as the Durable Workflow export bundle, and reads it back.
//
// The contract's sections are for other tools. All that an import or a replay needs, side data
// included, is in one more, named perdure. Its form is frozen: docs/history.md describes it.
package bundle

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	schema        = "durable-workflow.v2.history-export"
	schemaVersion = 1
	ownVersion    = 1

	// MaxSize bounds a bundle, in bytes.
	MaxSize = 256 << 20
)

// own is Perdure's section.
type own struct {
	Version int           `json:"version"`
	Rows    protocol.Rows `json:"rows"`
	Leased  bool          `json:"leased"`
	// These are batches in their stored form.
	Events []byte `json:"events"`
	Held   []byte `json:"held,omitempty"`

	Progress map[int]history.Payload `json:"progress,omitempty"` // by step
	Effects  [][]byte                `json:"effects,omitempty"`  // their records, in CBOR
	Values   map[string]string       `json:"values,omitempty"`   // the text of each large one, by SHA-256
}

// A Bundle is one that has been read and found whole.
type Bundle struct {
	protocol.RunRef
	Workflow, DedupeKey string
	Closed, Leased      bool
	Signature           Signature

	Rows         protocol.Rows
	Events, Held []history.Event
	Progress     map[int]history.Payload
	Effects      []protocol.Effect

	texts map[string]string
}

// Foreign reports whether the run's code is not Go.
func (b *Bundle) Foreign() bool { return kernel.Profile(b.Rows.Profile) != kernel.Native }

// values points to all that may be references.
func (b *Bundle) values() (values []*history.Payload) {
	for _, e := range slices.Concat(b.Events, b.Held) {
		if carrier, ok := e.Body.(history.Carrier); ok {
			values = append(values, carrier.Values().All()...)
		}
	}
	for i := range b.Effects {
		values = append(values, b.Effects[i].AllValues()...)
	}
	return values
}

// Load returns the payload itself, unless it is a reference.
func (b *Bundle) Load(value history.Payload) (history.Payload, error) {
	if r, stored := value.Reference(); stored {
		return r.Read(strings.NewReader(b.texts[r.SHA256]))
	}
	return value, nil
}

// Relocate has store keep each large value, and refers to it by the id that it is given.
func (b *Bundle) Relocate(store func(history.Reference, io.Reader) (history.Reference, error)) (err error) {
	moved := map[string]history.Reference{}
	for _, value := range b.values() {
		r, stored := value.Reference()
		if !stored {
			continue
		}
		if _, done := moved[r.SHA256]; !done {
			if moved[r.SHA256], err = store(r, strings.NewReader(b.texts[r.SHA256])); err != nil {
				return err
			}
		}
		*value = moved[r.SHA256].Payload()
	}
	return nil
}

// Warnings names what an open run shares with others, and so is not in its bundle.
func (b *Bundle) Warnings() (warnings []string) {
	if b.Closed {
		return nil
	}
	if !b.isPaused() {
		warnings = append(warnings, "it was not paused when it was exported, so the original may have gone on; terminate that")
	}
	if parent := b.Events[0].Body.(*history.WorkflowStarted).Parent; parent != nil {
		warnings = append(warnings, fmt.Sprintf("it is a child of workflow %q; import that too", parent.WorkflowID))
	}
	for _, step := range kernel.PastSteps(b.Events) {
		switch {
		case step.Kind == protocol.KindStore:
			warnings = append(warnings, "it uses store "+step.Name+", whose state is not in the bundle")
		case step.Outcome == "open" && step.Kind == protocol.KindStep:
			warnings = append(warnings, fmt.Sprintf("step %q has no outcome and runs again, even if it is transactional and had committed", step.Name))
		case step.Outcome == "open" && (step.Kind == protocol.KindChild || step.Kind == protocol.KindJoin):
			warnings = append(warnings, fmt.Sprintf("it waits for workflow %q; import that too", step.Name))
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

func (b *Bundle) isPaused() bool {
	for _, e := range slices.Backward(b.Events) {
		switch e.Body.(type) {
		case *history.WorkflowPaused:
			return true
		case *history.WorkflowResumed, *history.ForkStarted, *history.CooperativeCancellationRequested:
			return false
		}
	}
	return false
}
