package protocol

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
)

const (
	// MaxNameSize bounds an id or name, in bytes.
	MaxNameSize = 255
	// MaxValueSize bounds one encoded value, in bytes. As base64 it is 64 MiB.
	MaxValueSize = 48 << 20
	// MaxInlineSize bounds one that is kept in history, in bytes.
	MaxInlineSize = 2 << 20
	// MaxMemoSize bounds a run's encoded memo, in bytes.
	MaxMemoSize = 256 << 10
	// MaxContextSize bounds a run's encoded context, in bytes.
	MaxContextSize = 32 << 10
	// MaxProgressSize bounds a heartbeat's encoded progress, in bytes.
	MaxProgressSize = 64 << 10
	// MaxPendingSize bounds the messages that wait in a run, in bytes.
	MaxPendingSize = 64 << 20
	// MaxTextSize bounds a reason, site or stack, in bytes.
	MaxTextSize = 64 << 10
)

// Limits is perdure.Limits, which explains it.
type Limits struct {
	PendingActivities, PendingChildren, PendingTimers, PendingSignals, PendingUpdates, HistoryEvents int
}

// WithDefaults fills in each that is zero.
func (l Limits) WithDefaults() Limits {
	return Limits{
		cmp.Or(l.PendingActivities, 2000), cmp.Or(l.PendingChildren, 1000), cmp.Or(l.PendingTimers, 2000),
		cmp.Or(l.PendingSignals, 5000), cmp.Or(l.PendingUpdates, 500), cmp.Or(l.HistoryEvents, 50_000),
	}
}

// CheckName refuses an id or name that could not be stored and shown as it is.
func CheckName(what, name string) error {
	switch {
	case name == "":
		return Invalid.Errorf("%s is empty", what)
	case len(name) > MaxNameSize:
		return Invalid.Errorf("%s %.32q… is %d bytes long, over the limit of %d", what, name, len(name), MaxNameSize)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return Invalid.Errorf("%s %q has a control character or is not UTF-8", what, name)
	}
	return nil
}

// CheckPayload refuses a payload that is too large or is neither an Avro frame nor a reference.
func CheckPayload(what string, payload history.Payload) error {
	if len(payload) > MaxValueSize {
		return Invalid.Errorf("%s is %d bytes, over the limit of %d", what, len(payload), MaxValueSize)
	}
	if err := avro.Validate(payload); err != nil && !payload.IsReference() {
		return Invalid.Errorf("%s: %v", what, err)
	}
	return nil
}

func checkOptionalPayload(what string, payload history.Payload) error {
	if payload == nil {
		return nil
	}
	return CheckPayload(what, payload)
}

func checkPageSize(size int) error {
	if size < 1 || size > MaxListSize {
		return Invalid.Errorf("a page holds 1 to %d entries, not %d", MaxListSize, size)
	}
	return nil
}

func checkOptionalName(what, name string) error {
	if name == "" {
		return nil
	}
	return CheckName(what, name)
}

func checkText(what string, texts ...string) error {
	for _, text := range texts {
		if len(text) > MaxTextSize {
			return Invalid.Errorf("%s is %d bytes long, over the limit of %d", what, len(text), MaxTextSize)
		}
	}
	return nil
}

// Clip shortens text to what [MaxTextSize] allows.
func Clip(text string) string {
	if len(text) <= MaxTextSize {
		return text
	}
	return strings.ToValidUTF8(text[:MaxTextSize-len("…")], "") + "…"
}

func checkMap(what string, value history.Payload, limit int) error {
	if value == nil {
		return nil
	}
	if len(value) > limit {
		return Invalid.Errorf("the %s is %d bytes, over the limit of %d", what, len(value), limit)
	}
	if r, err := avro.Open(value); err != nil || r.Peek() != avro.Map {
		return Invalid.Errorf("the %s is not a map", what)
	}
	return nil
}

// CheckProgress refuses a heartbeat's progress, which may be nil.
func CheckProgress(progress history.Payload) error {
	switch {
	case progress == nil:
		return nil
	case len(progress) > MaxProgressSize:
		return Invalid.Errorf("the progress is %d bytes, over the limit of %d", len(progress), MaxProgressSize)
	case progress.IsReference():
		return Invalid.Errorf("the progress cannot be stored outside history")
	}
	return CheckPayload("progress", progress)
}

func checkFailure(f *history.Failure) error {
	if size := f.Size() - len(f.Details); size > MaxInlineSize {
		return Invalid.Errorf("a failure's text is %d bytes, over the limit of %d", size, MaxInlineSize)
	}
	if f.Details == nil {
		return nil
	}
	return CheckPayload("failure details", f.Details)
}
