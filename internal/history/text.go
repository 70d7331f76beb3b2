package history

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"io"

	"github.com/perdure-dev/perdure/internal/avro"
)

// ErrMismatch means that bytes are not the ones that a reference describes.
var ErrMismatch = errors.New("the bytes differ from their declared size or SHA-256")

// Verifying returns a reader of text that ends with [ErrMismatch], in place of io.EOF,
// unless that is what r describes. It reads at most one byte too many.
func (r Reference) Verifying(text io.Reader) io.Reader {
	return &verifier{io.LimitedReader{R: text, N: r.Size + 1}, sha256.New(), r.SHA256}
}

type verifier struct {
	text io.LimitedReader
	hash hash.Hash
	want string
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.text.Read(p)
	if v.hash.Write(p[:n]); errors.Is(err, io.EOF) && (v.text.N != 1 || hex.EncodeToString(v.hash.Sum(nil)) != v.want) {
		err = ErrMismatch
	}
	return n, err
}

// Read returns the value whose stored text that is, or [ErrMismatch].
func (r Reference) Read(text io.Reader) (Payload, error) {
	verified, frame := r.Verifying(text), bytes.NewBuffer(make([]byte, 0, r.Size/4*3+bytes.MinRead))
	_, err := frame.ReadFrom(DecodeText(verified))
	if _, unreadable := errors.AsType[*avro.Error](err); unreadable {
		err = ErrMismatch // it was a value when it was stored
	}
	return frame.Bytes(), err
}

var errNotBase64 = &avro.Error{Code: avro.InvalidFraming, Detail: "the bytes are not base64, padded and on one line"}

// DecodeText returns a reader of the frame. Unlike the standard library's, it refuses
// line breaks, as some SDKs would.
func DecodeText(text io.Reader) io.Reader {
	const chunk = 64 << 10
	return &textDecoder{text: text, in: make([]byte, chunk), out: make([]byte, chunk/4*3)}
}

type textDecoder struct {
	text          io.Reader
	in, out, rest []byte
	padded        bool
	err           error
}

func (d *textDecoder) Read(p []byte) (int, error) {
	if len(d.rest) == 0 && d.err == nil {
		d.decodeChunk()
	}
	n := copy(p, d.rest)
	if d.rest = d.rest[n:]; n > 0 || len(p) == 0 {
		return n, nil
	}
	return 0, d.err
}

func (d *textDecoder) decodeChunk() {
	read := 0
	for read < len(d.in) && d.err == nil { // ReadFull would hide how the text ended
		n, err := d.text.Read(d.in[read:])
		read, d.err = read+n, err
	}
	if read == 0 || d.err != nil && !errors.Is(d.err, io.EOF) {
		return
	}
	n, err := base64.StdEncoding.Decode(d.out, d.in[:read])
	if err != nil || d.padded || base64.StdEncoding.EncodedLen(n) != read {
		d.err = errNotBase64
		return
	}
	d.rest, d.padded = d.out[:n], n%3 != 0
}
