package protocol

import (
	"cmp"

	"github.com/perdure-dev/perdure/internal/history"
)

// UpdateRequest sends an update. It is safe to repeat.
type UpdateRequest struct {
	RunRef
	ID    string
	Name  string
	Input history.Payload
}

// Check refuses a malformed request.
func (r UpdateRequest) Check() error {
	return cmp.Or(CheckName("update id", r.ID), CheckName("update name", r.Name), CheckPayload("update input", r.Input))
}

// UpdateStage is how far an update has come.
type UpdateStage uint8

// The stages, in order.
const (
	// UpdateRequested means that it is on disk, and has yet to be validated.
	UpdateRequested UpdateStage = iota
	// UpdateAccepted means that it can no longer be rejected.
	UpdateAccepted
	// UpdateClosed means that it has its outcome.
	UpdateClosed
)

func (s UpdateStage) String() string {
	return [...]string{"requested", "accepted", "closed"}[min(s, UpdateClosed)]
}

// UpdateWait asks for an update once it has reached a stage.
type UpdateWait struct {
	WorkflowID string
	ID         string
	Until      UpdateStage
}

// UpdateStatus is where an update stands.
type UpdateStatus struct {
	RunID history.RunID // of the run that has it
	Name  string
	Stage UpdateStage

	// Once it is closed:
	Result    history.Payload
	Failure   *history.Failure // instead of a Result
	Rejected  bool             // whether the failure kept its handler from running
	RunStatus Status           // if it failed because its run closed
}

// The types of the failure with which the engine rejects an update.
const (
	UpdateWithdrawn = "UpdateWithdrawn"
	ValidatorBroken = "UpdateValidationFailed"
)

// AcceptUpdate approves an update. Go code calls its handler at once.
type AcceptUpdate struct {
	ID string
	At int64 // the last event that Go code had been shown
}

// RejectUpdate closes an update whose handler has not been called.
type RejectUpdate struct {
	ID      string
	Failure history.Failure
}

// CompleteUpdate closes an update with what its handler returned.
type CompleteUpdate struct {
	ID     string
	Result Result
}

func (*AcceptUpdate) Check() error     { return nil }
func (c *RejectUpdate) Check() error   { return checkFailure(&c.Failure) }
func (c *CompleteUpdate) Check() error { return c.Result.Check() }
