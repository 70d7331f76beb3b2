// Package admission stops an engine from filling its storage. Something outside, which can
// see the disks, keeps a file up to date with how they stand.
package admission

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	schema      = "durable-workflow.storage-pressure.v1"
	maxFileSize = 4 << 10
)

// State is how storage stands.
type State string

// The states.
const (
	Normal   State = "normal"
	Draining State = "draining"
	Fenced   State = "fenced"
)

// Work is what a request would do.
type Work uint8

// The kinds of work.
const (
	// New work starts something, sends a message or takes a task. It needs storage to be normal.
	New Work = iota
	// Finishing work only brings to an end what has begun, and goes on while storage drains.
	Finishing
)

// A Gate is perdure.Admission, which explains it. With no file it admits everything.
type Gate struct {
	File, Source string
	MaxAge       time.Duration
}

// A Refusal is also a [protocol.Unavailable].
type Refusal struct {
	State State
	// Unknown means that the file is missing, stale or not to be trusted.
	Unknown bool
	error
}

func (r *Refusal) Unwrap() error { return r.error }

// Admit returns a [*Refusal], or nil.
func (g *Gate) Admit(work Work, clock func() time.Time) error {
	if g.File == "" {
		return nil
	}
	switch state, problem := g.read(clock); {
	case problem != "":
		return &Refusal{Fenced, true, protocol.Unavailable.Errorf("storage takes no writes, because its admission file %s", problem)}
	case state == Fenced, state == Draining && work == New:
		return &Refusal{state, false, protocol.Unavailable.Errorf("storage is %s", state)}
	}
	return nil
}

func (g *Gate) read(clock func() time.Time) (_ State, problem string) {
	switch info, err := os.Lstat(g.File); {
	case err != nil:
		return "", "cannot be found"
	case !info.Mode().IsRegular() || othersCanWrite(info) || info.Size() > maxFileSize:
		return "", "is not a plain file of at most 4 KiB that only its owner can write"
	}
	var seen struct {
		Schema     string `json:"schema"`
		Source     string `json:"source"`
		ObservedAt int64  `json:"observed_at"`
		State      State  `json:"state"`
	}
	text, err := os.ReadFile(g.File)
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &seen)
	}
	switch age := clock().Truncate(time.Second).Sub(time.Unix(seen.ObservedAt, 0)); {
	case err != nil || seen.Schema != schema || !slices.Contains([]State{Normal, Draining, Fenced}, seen.State):
		return "", "is unreadable"
	case seen.Source != g.Source:
		return "", "is from another source"
	case age < 0 || age > cmp.Or(g.MaxAge, 15*time.Second):
		return "", "is out of date"
	}
	return seen.State, ""
}

// othersCanWrite cannot tell on Windows, where every writable file has the mode 0666.
func othersCanWrite(info os.FileInfo) bool {
	return runtime.GOOS != "windows" && info.Mode()&0o022 != 0
}
