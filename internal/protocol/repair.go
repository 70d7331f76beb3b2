package protocol

import (
	"cmp"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
)

// An Action is something that an operator does to a run.
type Action string

// The actions.
const (
	Pause  Action = "pause"
	Resume Action = "resume"
	// Retry cuts short the backoff of one step, or else of all and of parked code.
	Retry Action = "retry"
	// Repair does whatever is overdue.
	Repair Action = "repair"
	// Move pins the run to another build, or to none.
	Move Action = "move"
	// Archive keeps a closed run past its retention.
	Archive Action = "archive"
)

// InterveneRequest asks for one. It is safe to repeat.
type InterveneRequest struct {
	RunRef
	history.Intervention `cbor:"Intervention"`
	Action               Action
	Step                 int    // to retry
	Build                string // to move to
}

// Check refuses a malformed request.
func (r InterveneRequest) Check() error {
	if !slices.Contains([]Action{Pause, Resume, Retry, Repair, Move, Archive}, r.Action) || r.Step < 0 {
		return Invalid.Errorf("there is no action %.40q on step %d", r.Action, r.Step)
	}
	return cmp.Or(checkIntervention(r.Intervention), checkOptionalName("build id", r.Build))
}

func checkIntervention(i history.Intervention) error {
	return cmp.Or(checkText("the reason", i.Reason), CheckActor(i.By), checkOptionalName("request id", i.RequestID))
}

// InterveneReply names the run.
type InterveneReply struct {
	RunID   history.RunID
	Changed bool // or else it was already so
}

// ForkRequest starts a run from a copy of another's history, up to a step.
type ForkRequest struct {
	RunRef
	history.Intervention `cbor:"Intervention"`
	// Step is the first to run again. Zero asks for a redrive, from whatever made the run fail.
	Step int
	// As is the copy's workflow id. If empty, it follows the original under the same one.
	As string
	// Force lets the copy terminate an original that is open, or a redrive pass over work
	// that followed the failure.
	Force  bool
	DryRun bool
}

// Check refuses a malformed request.
func (r ForkRequest) Check() error {
	switch {
	case r.Step < 0:
		return Invalid.Errorf("steps count from 1")
	case r.As != "" && r.As == r.WorkflowID:
		return Invalid.Errorf("the fork's id is the original's; leave it out to follow the original")
	}
	return cmp.Or(checkIntervention(r.Intervention), checkOptionalName("the fork's id", r.As))
}

// ForkReply says what the copy does again. A repeat of a request has only the run.
type ForkReply struct {
	RunRef   // of the copy; a dry run has no run id
	Original history.RunID
	Repeated bool
	Step     int
	Again    []PastStep // the original's steps whose outcomes it does not keep
	Messages int        // how many that came after the step it is given again
	// Caution is why a dry run's request would be refused without Force.
	Caution string
}

// A PastStep is one that a run has taken.
type PastStep struct {
	Step    int
	Kind    StepKind
	Name    string
	Outcome string // "open", "completed", "failed" or "cancelled"
}

// A Snapshot is what a run's rows hold that its history does not say.
type Snapshot struct {
	Description
	Namespace string
	Rows      Rows
	Held      Page // the accepted messages that have yet to enter history
}

// Rows is the part of a [Snapshot] that an import needs. It is in bundles, so its form is frozen.
type Rows struct {
	Number    int    `json:"number"`
	Successor int64  `json:"successor,string"`
	Seen      int64  `json:"seen"`
	Profile   uint8  `json:"profile"`
	Build     string `json:"build"`
	Due       bool   `json:"due"` // whether its code is
}

// ImportRequest brings in the run of a bundle, whole or not at all. It is safe to repeat.
type ImportRequest struct {
	Bundle []byte
	DryRun bool
	By     string
	// SigningKey checks the bundle's signature, in place of the server's own key.
	SigningKey       string
	RequireSignature bool
}

// ImportReply says what became of it.
type ImportReply struct {
	RunRef
	Status   ImportStatus
	Warnings []string // about what the run needs and a bundle does not hold
}

// ImportStatus is the contract's word for that.
type ImportStatus string

// The statuses.
const (
	Imported        ImportStatus = "imported"
	AlreadyImported ImportStatus = "already_imported"
	Importable      ImportStatus = "dry_run"
)

// CheckActor refuses what cannot stand for who did something.
func CheckActor(by string) error { return checkOptionalName("operator", by) }
