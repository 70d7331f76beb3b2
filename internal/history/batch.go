package history

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/snappy"
)

// A stored batch is one of these bytes, then a CBOR sequence that gives each
// event as three items: its type, its time and its body.
const (
	formatPlain  = 1
	formatSnappy = 2
)

// Below this size, compressing costs more than the pages it saves.
const compressAbove = 4 << 10

// maxExpansion bounds what a damaged batch can make the decompressor allocate.
// At best, Snappy writes 64 bytes in three.
const maxExpansion = 22

// A Batch is consecutive events of one run, in their stored form. The zero
// value is empty.
type Batch struct {
	data bytes.Buffer
	// References are the ids of the values that its events keep outside history.
	References []string
}

// Append adds an event to the batch.
func (b *Batch) Append(e Event) {
	if b.data.Len() == 0 {
		b.data.Grow(512)
		b.data.WriteByte(formatPlain)
	}
	b.References = e.AppendReferences(b.References)
	if err := e.encode(&b.data); err != nil {
		panic(fmt.Sprintf("history: %v cannot be stored: %v", e.Body.Type(), err))
	}
}

func (e Event) encode(to *bytes.Buffer) error {
	return errors.Join(
		cbor.MarshalToBuffer(e.Body.Type(), to),
		cbor.MarshalToBuffer(e.Time, to),
		cbor.MarshalToBuffer(e.Body, to),
	)
}

// Len returns the size of the batch before it is compressed.
func (b *Batch) Len() int { return b.data.Len() }

// Bytes returns the batch as it is stored, or nil if it is empty.
func (b *Batch) Bytes() []byte {
	plain := b.data.Bytes()
	if len(plain) > compressAbove {
		if packed := snappy.Encode(nil, plain[1:]); 1+len(packed) < len(plain) {
			return append([]byte{formatSnappy}, packed...)
		}
	}
	return plain
}

// DecodeBatch returns the events of a stored batch, the last of which has the
// position last.
func DecodeBatch(stored []byte, last int64) ([]Event, error) {
	data, err := unpack(stored)
	var events []Event
	for err == nil && len(data) > 0 {
		var e Event
		data, err = e.decode(data)
		events = append(events, e)
	}
	if n := int64(len(events)); err == nil && (n == 0 || n > last) {
		err = fmt.Errorf("its batch holds %d events", n)
	}
	if err != nil {
		return nil, fmt.Errorf("history up to event %d is unreadable: %w", last, err)
	}
	for i := range events {
		events[i].Seq = last - int64(len(events)-1-i)
	}
	return events, nil
}

func unpack(stored []byte) ([]byte, error) {
	switch {
	case len(stored) < 2:
		return nil, errors.New("empty batch")
	case stored[0] == formatPlain:
		return stored[1:], nil
	case stored[0] == formatSnappy:
		if size, err := snappy.DecodedLen(stored[1:]); err != nil || size > maxExpansion*len(stored) {
			return nil, snappy.ErrCorrupt
		}
		return snappy.Decode(nil, stored[1:])
	}
	return nil, fmt.Errorf("unknown batch format %d", stored[0])
}

func (e *Event) decode(data []byte) (rest []byte, err error) {
	var t Type
	if data, err = Decoding.UnmarshalFirst(data, &t); err != nil {
		return nil, err
	}
	if !t.known() {
		return nil, fmt.Errorf("unknown event type %d", uint8(t))
	}
	if data, err = Decoding.UnmarshalFirst(data, &e.Time); err != nil {
		return nil, err
	}
	e.Body = types[t].new()
	return Decoding.UnmarshalFirst(data, e.Body)
}

// Decoding reads stored CBOR. Text that was written must read back, or one odd
// byte would strand a run.
var Decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode() // fails only for unknown options
