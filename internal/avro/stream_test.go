package avro

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

// A trickle gives no more than so many bytes at a time.
type trickle struct {
	io.Reader
	size int
}

func (r trickle) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), r.size)]) }

func wantAgreement(t *testing.T, frame []byte, sizes ...int) (valid bool) {
	t.Helper()
	want, _ := errors.AsType[*Error](Validate(frame))
	for _, size := range sizes {
		got, _ := errors.AsType[*Error](ValidateStream(iotest.DataErrReader(trickle{bytes.NewReader(frame), size})))
		whole, _ := errors.AsType[*Error](ValidateStream(trickle{bytes.NewReader(frame), size}))
		for _, got := range []*Error{got, whole} {
			if (got == nil) != (want == nil) || got != nil && got.Code != want.Code {
				t.Fatalf("in reads of %d, %.200x: want %v, got %v", size, frame, want, got)
			}
		}
	}
	return want == nil
}

func randomFrame(random *rand.Rand, depth int) []byte {
	switch kind := random.IntN(3 + 2*min(depth, 1)); kind {
	case 0:
		return Integer(random.Int64() >> random.IntN(64))
	case 1:
		return sample()
	case 2:
		var text strings.Builder
		for range random.IntN(20) {
			text.WriteRune([]rune("aé€😀")[random.IntN(4)])
		}
		return Text(text.String())
	case 3:
		return List(randomFrame(random, depth-1), randomFrame(random, depth-1))
	default:
		return MapOf(map[string][]byte{fmt.Sprint("ключ", random.Int()): randomFrame(random, depth-1)})
	}
}

func TestValidateStreamAgreesWithValidate(t *testing.T) {
	random, verdicts := rand.New(rand.NewPCG(1, 2)), map[bool]int{}
	for range 600 {
		frame := randomFrame(random, 3)
		switch at := random.IntN(len(frame)); random.IntN(5) {
		case 0:
			frame = frame[:at]
		case 1:
			frame = append(frame, 0)
		case 2, 3:
			frame[at] ^= 1 << random.IntN(8)
		}
		verdicts[wantAgreement(t, frame, 1, 2+random.IntN(16))]++
	}
	if verdicts[true] < 100 || verdicts[false] < 100 {
		t.Errorf("the frames are too much alike: %v", verdicts)
	}
	for size, valid := range map[string]bool{"\x06": true, "\x04": false} { // a block of one long that declares its size
		if wantAgreement(t, frame("\x0c\x01"+size+"\x04\x80\x01\x00"), 1, 3) != valid {
			t.Errorf("with size %q, want valid = %t", size, valid)
		}
	}
}

func TestACharacterMayLieAcrossTheEdgeOfAWindow(t *testing.T) {
	for text, valid := range map[string]bool{"é": true, "€": true, "😀": true, "😀\x80": false, "\xf0\x9f\x98": false, "\x80\x80\x80\x80\x80": false} {
		for before := windowSize - 24; before < windowSize; before++ {
			if wantAgreement(t, Text(strings.Repeat("a", before)+text+"and what follows"), windowSize, 4099) != valid {
				t.Fatalf("%q after %d bytes: want valid = %t", text, before, valid)
			}
		}
	}
}

func TestValidateStreamReturnsItsSourcesError(t *testing.T) {
	for whole, n := sample(), 0; n <= len(whole); n++ {
		if err := ValidateStream(io.MultiReader(bytes.NewReader(whole[:n]), iotest.ErrReader(io.ErrClosedPipe))); !errors.Is(err, io.ErrClosedPipe) {
			t.Fatalf("after %d bytes, got %v", n, err)
		}
	}
}
