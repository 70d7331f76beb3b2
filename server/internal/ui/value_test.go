package ui

import (
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/internal/avro"
)

func TestValueThatDoesNotDecodeSaysSo(t *testing.T) {
	for _, frame := range []string{"junk", avro.Header, avro.Header + "\x0a\x7e"} {
		if text := (&value{frame: []byte(frame)}).Text(); !strings.HasPrefix(text, "(it does not decode: ") {
			t.Errorf("%q is shown as %s", frame, text)
		}
		if causes := (&failure{cause{Message: "m"}, &value{frame: []byte(frame)}}).Causes(); len(causes) != 1 || causes[0].Message != "m" {
			t.Errorf("a failure with the details %q has the causes %v", frame, causes)
		}
	}
}

func FuzzValueReadsBackAsItWas(f *testing.F) {
	for _, seed := range []string{`[]`, `{"a\u0000":[1,2.0,-0.0,"\ud83d\ude00\u200b"],"":{"long enough to be indented, and then some more":[[],{}]}}`, `1e300`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		frame, err := avro.FromJSON([]byte(text))
		if err != nil || avro.Validate(frame) != nil {
			return
		}
		shown := (&value{frame: frame}).Text()
		if again, err := avro.FromJSON([]byte(shown)); err != nil || string(again) != string(frame) {
			t.Errorf("%s is shown as %s: %v", text, shown, err)
		}
	})
}
