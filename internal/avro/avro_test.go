package avro

import (
	"errors"
	"math"
	"strings"
	"testing"
)

func frame(body string) []byte { return []byte(Header + body) }

func nested(levels int) []byte {
	return frame(strings.Repeat("\x0c\x02", levels) + "\x00" + strings.Repeat("\x00", levels))
}

// sample holds every branch.
func sample() []byte {
	w := NewWriter()
	w.Begin(Array, 7)
	w.Null()
	w.Bool(true)
	w.Long(-65)
	w.Double(7)
	w.Bytes([]byte{0xff})
	w.String("é")
	w.Begin(Map, 1)
	w.Key("k")
	w.Begin(Array, 0)
	w.End()
	w.End()
	w.End()
	return w.Frame
}

func wantFrame(t *testing.T, got, want []byte) {
	t.Helper()
	if string(got) != string(want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWriter(t *testing.T) {
	wantFrame(t, sample(), frame("\x0c\x0e"+"\x00"+"\x02\x01"+"\x04\x81\x01"+"\x06\x00\x00\x00\x00\x00\x00\x1c\x40"+
		"\x08\x02\xff"+"\x0a\x04é"+"\x0e\x02\x02k\x0c\x00\x00"+"\x00"))
	wantFrame(t, List(), frame("\x0c\x00"))
}

func TestListUndoesFrame(t *testing.T) {
	r, err := Open(sample())
	if err != nil {
		t.Fatal(err)
	}
	var items [][]byte
	for range r.Members() {
		items = append(items, r.Frame())
	}
	wantFrame(t, List(items...), sample())
}

func TestValidateRefuses(t *testing.T) {
	const largest, smallest = "\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"
	for name, c := range map[string]struct {
		frame        []byte
		code, detail string
	}{
		"JSON":             {[]byte(`{"not":"avro"}`), InvalidFraming, "header"},
		"other schema":     {[]byte("\xc3\x0112345678\x00"), UnsupportedSchema, "3132333435363738"},
		"trailing byte":    {frame("\x00\x00"), InvalidFraming, "follow"},
		"ninth branch":     {frame("\x10"), InvalidFraming, "branch"},
		"negative branch":  {frame("\x01"), InvalidFraming, "branch"},
		"boolean 2":        {frame("\x02\x02"), InvalidFraming, "boolean"},
		"65-bit integer":   {frame("\x04" + smallest[:9] + "\x02"), InvalidFraming, "overflows"},
		"NaN":              {frame("\x06\x01\x00\x00\x00\x00\x00\xf8\x7f"), InvalidFraming, "NaN"},
		"infinity":         {frame("\x06\x00\x00\x00\x00\x00\x00\xf0\xff"), InvalidFraming, "infinite"},
		"invalid text":     {frame("\x0a\x02\xff"), InvalidFraming, "UTF-8"},
		"invalid key":      {frame("\x0e\x02\x02\xff\x00\x00"), InvalidFraming, "UTF-8"},
		"negative length":  {frame("\x08\x01"), InvalidFraming, "ends inside"},
		"huge length":      {frame("\x08" + largest), InvalidFraming, "ends inside"},
		"huge count":       {frame("\x0c" + largest + "\x00"), InvalidFraming, "ends inside"},
		"unnegatable size": {frame("\x0c" + smallest + "\x00\x00"), InvalidFraming, "ends inside"},
		"false block size": {frame("\x0c\x01\x04\x00\x00"), InvalidFraming, "size it declares"},
		"too deep":         {nested(MaxDepth + 1), InvalidFraming, "deeper than 1024"},
	} {
		fault, ok := errors.AsType[*Error](Validate(c.frame))
		if !ok || fault.Code != c.code || !strings.Contains(fault.Detail, c.detail) {
			t.Errorf("%s: got %v, want %s with %q", name, fault, c.code, c.detail)
		}
	}
}

func TestValidateRefusesEveryPrefix(t *testing.T) {
	whole := sample()
	for n := range whole {
		if _, err := Open(whole[:n]); err == nil {
			t.Errorf("accepted the first %d of %d bytes", n, len(whole))
		}
	}
}

func TestValidateAllocatesNothing(t *testing.T) {
	for _, valid := range [][]byte{sample(), nested(MaxDepth)} {
		var err error
		if n := testing.AllocsPerRun(5, func() { err = Validate(valid) }); n > 0 || err != nil {
			t.Errorf("%v allocations, error %v", n, err)
		}
	}
}

func TestCanonical(t *testing.T) {
	for name, c := range map[string]struct{ from, to string }{
		"key order":      {"\x0e\x04\x02b\x00\x02a\x02\x01\x00", "\x0e\x04\x02a\x02\x01\x02b\x00\x00"},
		"last key wins":  {"\x0e\x04\x02a\x04\x02\x02a\x04\x04\x00", "\x0e\x02\x02a\x04\x04\x00"},
		"several blocks": {"\x0c\x02\x00\x01\x04\x02\x01\x00", "\x0c\x04\x00\x02\x01\x00"},
		"padded integer": {"\x04\x82\x00", "\x04\x02"},
		"padded length":  {"\x0a\x82\x00a", "\x0a\x02a"},
		"-0":             {"\x06\x00\x00\x00\x00\x00\x00\x00\x80", "\x06\x00\x00\x00\x00\x00\x00\x00\x00"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Canonical(frame(c.from))
			if err != nil {
				t.Fatal(err)
			}
			wantFrame(t, got, frame(c.to))
			if !Equal(frame(c.from), frame(c.to)) || Equal(frame(c.from), sample()) {
				t.Error("Equal disagrees with Canonical")
			}
		})
	}
}

func TestSortKeysKeepsNegativeZero(t *testing.T) {
	w := NewWriter()
	w.Double(math.Copysign(0, -1))
	got, err := SortKeys(w.Frame)
	if err != nil {
		t.Fatal(err)
	}
	wantFrame(t, got, w.Frame)
}

func TestEntriesUndoesMapOf(t *testing.T) {
	want := map[string][]byte{"text": Text("é"), "number": Integer(-65), "null": []byte(NullFrame), "list": sample()}
	got := Entries(MapOf(want))
	for key := range want {
		wantFrame(t, got[key], want[key])
	}
	wantFrame(t, got["text"], frame("\x0a\x04é"))
	wantFrame(t, got["number"], frame("\x04\x81\x01"))
	if len(got) != len(want) || len(Entries(sample()))+len(Entries(nil)) != 0 {
		t.Errorf("got %d entries, or some from what is no map", len(got))
	}
}
