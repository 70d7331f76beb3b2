package history

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/perdure-dev/perdure/internal/avro"
)

const (
	sampleID   = "ep_01KDVDNA0000000000000000AB"
	sampleHash = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	sampleJSON = `{"schema":"durable-workflow.v2.runtime-external-payload-reference.v1","codec":"avro","reference_id":"` + sampleID + `","size_bytes":4096,"sha256":"` + sampleHash + `"}`
)

var sampleReference = Reference{sampleID, 4096, sampleHash}

func referenceTo(p Payload) Reference {
	_, r := p.Text()
	r.ID = sampleID
	return r
}

func TestTheStoredFormOfAReferenceIsFrozen(t *testing.T) {
	const stored = sampleID + " 4096 " + sampleHash
	if r, ok := Payload(stored).Reference(); !ok || r != sampleReference || string(r.Payload()) != stored {
		t.Errorf("got %v, %t", r, ok)
	}
	for _, change := range [][2]string{{"ep_", ""}, {"AB", "A"}, {"AB", "AU"}, {" 4", " 04"}, {" 4", " -4"}, {"4096", strings.Repeat("9", 19)}, {"abc", "ABC"}, {sampleHash, sampleHash + "\n"}} {
		if p := Payload(strings.Replace(stored, change[0], change[1], 1)); p.IsReference() {
			t.Errorf("%q is taken for a reference", p)
		}
	}
}

func TestOnlyThePublicFormOfAReferenceIsRead(t *testing.T) {
	var r Reference
	if err := json.Unmarshal([]byte(strings.Replace(sampleJSON, "abcdef", "ABCDEF", 1)), &r); err != nil || r != sampleReference {
		t.Errorf("got %v, %v", r, err)
	}
	for _, change := range [][2]string{
		{".v1", ".v2"}, {"avro", "json"}, {"ep_", "s3://"}, {`"size_bytes":4096,`, ""}, {"4096", "-1"}, {"4096", "1.5"}, {"4096", `"4096"`},
		{"abcdef", ""}, {"{", `{"uri":"file:///x",`}, {sampleJSON, `"` + sampleID + `"`},
	} {
		if text := strings.Replace(sampleJSON, change[0], change[1], 1); json.Unmarshal([]byte(text), &r) == nil {
			t.Errorf("%s was read", text)
		}
	}
}

func TestEventsShowAReferenceOrWhatItStandsFor(t *testing.T) {
	const envelope = `{"codec":"avro","external_payload":` + sampleJSON + `}`
	value := fromJSON(`["large"]`)
	for want, holding := range map[string]func(Payload) Body{
		`"output":` + envelope:                func(p Payload) Body { return &WorkflowCompleted{Result: p} },
		`"arguments":` + envelope:             func(p Payload) Body { return &SignalReceived{Input: p} },
		`"details":` + envelope:               func(p Payload) Body { return &WorkflowFailed{Failure: Failure{Details: p}} },
		`"arguments":{"codec":"avro","blob":`: func(p Payload) Body { return &MessageReceived{Input: p} },
	} {
		stored := Event{Body: holding(sampleReference.Payload())}
		if got := stored.PublicPayload(sampleRun); !bytes.Contains(got, []byte(want)) {
			t.Errorf("want %s in %s", want, got)
		}
		got, inline := stored.InlinedPayload(sampleRun, func(Reference) Payload { return value }), Event{Body: holding(value)}.PublicPayload(sampleRun)
		if !bytes.Equal(inline, got) {
			t.Errorf("want %s, got %s", inline, got)
		}
	}
}

func TestAValueIsTheSameInlineAndStored(t *testing.T) {
	sorted, unsorted, other := fromJSON(`{"a":1,"b":2}`), fromJSON(`{"b":2,"a":1}`), fromJSON(`{"a":1,"b":3}`)
	stored := func(p Payload) Payload { return referenceTo(p).Payload() }
	elsewhere := Payload(strings.Replace(string(stored(sorted)), "AB", "CD", 1))
	for i, test := range []struct {
		p, q          Payload
		equal, digest bool
	}{
		{sorted, stored(sorted), true, true},
		{unsorted, stored(sorted), true, true},
		{elsewhere, stored(sorted), true, true},
		{unsorted, stored(unsorted), true, false}, // a digest has room for only one of its hashes
		{other, stored(sorted), false, false},
		{stored(other), stored(sorted), false, false},
	} {
		if test.p.Equal(test.q) != test.equal || test.q.Equal(test.p) != test.equal || (Digest("n", test.p) == Digest("n", test.q)) != test.digest {
			t.Errorf("case %d: want equal = %t, and the same digest = %t", i, test.equal, test.digest)
		}
	}
}

func TestDecodeTextTakesOnlyPaddedBase64OnOneLine(t *testing.T) {
	const chunk = 48 << 10
	noise := make([]byte, 2*chunk+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	encode := func(size int) string { return base64.StdEncoding.EncodeToString(noise[:size]) }
	for _, size := range []int{0, 1, 2, 3, chunk - 1, chunk, chunk + 1, len(noise)} {
		if err := iotest.TestReader(DecodeText(iotest.DataErrReader(iotest.HalfReader(strings.NewReader(encode(size))))), noise[:size]); err != nil {
			t.Errorf("%d bytes: %.200v", size, err)
		}
	}
	for _, text := range []string{"QQ", "QQ=", "QUJD\n", "QUJD\r\n\r\nQUJD", "QQ==QUJD", "-_-_", encode(chunk-1) + "QUJD", encode(chunk) + "\n"} {
		if _, err := io.ReadAll(DecodeText(strings.NewReader(text))); !errors.As(err, new(*avro.Error)) {
			t.Errorf("%.20q: got %v", text, err)
		}
	}
}

func TestReadTellsDamageFromAnOutage(t *testing.T) {
	value := fromJSON(`"large"`)
	text, r := value.Text()
	if got, err := r.Read(bytes.NewReader(text)); err != nil || !bytes.Equal(value, got) {
		t.Errorf("got %q, %v", got, err)
	}
	for n := range text {
		_, short := r.Read(bytes.NewReader(text[:n]))
		_, cut := r.Read(io.MultiReader(bytes.NewReader(text[:n]), iotest.ErrReader(io.ErrUnexpectedEOF)))
		if !errors.Is(short, ErrMismatch) || !errors.Is(cut, io.ErrUnexpectedEOF) {
			t.Errorf("after %d bytes, an end gives %v and an outage %v", n, short, cut)
		}
	}
}
