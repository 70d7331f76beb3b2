package protocol

import (
	"cmp"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
)

const (
	// MaxOutputBatch bounds the items of one append or read.
	MaxOutputBatch = 500
	// MaxOutputItems bounds those of a stream, and MaxOutputs the streams of a run.
	MaxOutputItems = 1_000_000
	MaxOutputs     = 1000
)

// An OutputRef names a stream of items out of a run.
type OutputRef struct {
	RunRef
	Name string
}

// OutputStatus says whether more items may come.
type OutputStatus string

// The statuses.
const (
	OutputOpen    OutputStatus = "open"
	OutputClosed  OutputStatus = "closed"
	OutputErrored OutputStatus = "errored"
)

// An Output is where such a stream stands. This is also its stored form.
type Output struct {
	Name       string       `cbor:"1,keyasint"`
	Length     int64        `cbor:"2,keyasint"`
	OpenedAt   history.Time `cbor:"3,keyasint"`
	AppendedAt history.Time `cbor:"4,keyasint,omitempty"`
	ClosedAt   history.Time `cbor:"5,keyasint,omitempty"`
	End        OutputEnd    `cbor:"6,keyasint,omitzero"`
	// Read is how far any reader has come. It is kept only while there is a MaxUnread.
	Read      int64 `cbor:"7,keyasint,omitempty"`
	MaxUnread int64 `cbor:"8,keyasint,omitempty"`
}

// Status follows from how it was closed.
func (o Output) Status() OutputStatus {
	switch {
	case o.ClosedAt == 0:
		return OutputOpen
	case o.End.Error != "":
		return OutputErrored
	}
	return OutputClosed
}

// An OutputEnd is how a stream is closed.
type OutputEnd struct {
	Error     string        `cbor:"1,keyasint,omitempty"`
	Retention time.Duration `cbor:"2,keyasint,omitempty"` // as long as the run, if zero
}

// An OutputItem is one entry. This is also its stored form.
type OutputItem struct {
	Value history.Payload `cbor:"1,keyasint,omitempty"`
	// Key, if set, makes a later item with it a repeat, which is dropped.
	Key     string `cbor:"2,keyasint,omitempty"`
	Attempt int    `cbor:"3,keyasint,omitempty"` // of the Go step or activity that appended it

	// Only the official SDKs give these.
	Type        string `cbor:"4,keyasint,omitempty"`
	ContentType string `cbor:"5,keyasint,omitempty"`
	Reference   string `cbor:"6,keyasint,omitempty"` // to contents that are kept elsewhere

	// The engine sets these.
	Offset int64        `cbor:"7,keyasint,omitempty"` // from 0
	At     history.Time `cbor:"8,keyasint,omitempty"`
}

// EmitRequest appends items, opening the stream if need be, and then may close it. It is
// safe to repeat if each item has a key.
type EmitRequest struct {
	OutputRef `cbor:"Output"`
	Items     []OutputItem
	MaxUnread int64      // if set, from now on
	End       *OutputEnd `cbor:",omitempty"`
}

// AllValues points to that of each item.
func (r *EmitRequest) AllValues() (values []*history.Payload) {
	for i := range r.Items {
		values = append(values, &r.Items[i].Value)
	}
	return values
}

// Check refuses a malformed request.
func (r EmitRequest) Check() error {
	end := cmp.Or(r.End, new(OutputEnd))
	if len(r.Items) > MaxOutputBatch || len(r.Items) == 0 && r.End == nil {
		return Invalid.Errorf("an append has 1 to %d items, not %d", MaxOutputBatch, len(r.Items))
	} else if r.MaxUnread < 0 || end.Retention < 0 {
		return Invalid.Errorf("a stream's limit and retention cannot be negative")
	}
	err := cmp.Or(CheckName("stream name", r.Name), checkText("a stream's error", end.Error))
	for _, item := range r.Items {
		if item.Value == nil && item.Reference == "" {
			return Invalid.Errorf("an item needs a value or a reference")
		}
		err = cmp.Or(err, checkOptionalPayload("item", item.Value), checkOptionalName("item's key", item.Key), checkOptionalName("item's type", item.Type),
			checkOptionalName("item's content type", item.ContentType), checkOptionalName("item's reference", item.Reference))
	}
	return err
}

// EmitReply has the offset of each item, which for a repeat is that of the first.
type EmitReply struct {
	Output  Output
	Offsets []int64
	Repeats int
}

// ReadOutputRequest asks for the items from an offset on.
type ReadOutputRequest struct {
	OutputRef `cbor:"Output"`
	From      int64
	Limit     int
	Wait      bool // for there to be one, or for the stream to end
}

// Check refuses a malformed request.
func (r ReadOutputRequest) Check() error {
	if r.From < 0 || r.Limit < 1 || r.Limit > MaxOutputBatch {
		return Invalid.Errorf("a read is of 1 to %d items, from an offset that is not negative", MaxOutputBatch)
	}
	return CheckName("stream name", r.Name)
}

// An OutputPage is the answer. A stream that nothing has been appended to is empty, and has no OpenedAt.
type OutputPage struct {
	RunID  history.RunID
	Output Output
	Items  []OutputItem
	Next   int64
}

// Last reports whether no item will ever follow.
func (p OutputPage) Last() bool { return p.Output.ClosedAt != 0 && p.Next >= p.Output.Length }

// Outputs are those of a run, by name.
type Outputs struct{ Outputs []Output }
