package ui

import (
	"encoding/base64"
	"fmt"
	"math"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
)

const (
	// inRow and onPage are the largest values that are shown unasked, among many or by themselves.
	inRow  = 2 << 10
	onPage = 32 << 10
	// onRequest is how much text of one value a page shows. The rest is a download.
	onRequest = 1 << 20

	// wantedValue is the parameter that asks a page for one of its values alone.
	wantedValue = "value"
)

// A value is one of the user's, or the way to it if it is large.
type value struct {
	frame  history.Payload
	isList bool // of arguments
	Size   string
	Href   string
}

// value returns nil for none. The key tells it from the others on its page.
func (v *visit) value(key string, p history.Payload, limit int) *value {
	if len(p) == 0 {
		return nil
	} else if v.query.Get(wantedValue) == key {
		v.wanted = p
	}
	if r, stored := p.Reference(); stored {
		return &value{Size: size(r.Size), Href: v.here(wantedValue, key)}
	} else if len(p) > limit {
		return &value{Size: size(int64(len(p))), Href: v.here(wantedValue, key)}
	}
	return &value{frame: p}
}

// arguments is value for a list of them, which it shows as a form takes them.
func (v *visit) arguments(key string, p history.Payload, limit int) *value {
	shown := v.value(key, p, limit)
	if shown != nil {
		shown.isList = true
	}
	return shown
}

// Text returns the value as JSON, or says why it is none.
func (val *value) Text() string { return clip(onRequest, val.text(utf8.UTFMax*onRequest)) }

// text cuts the value short once it has about that many bytes.
func (val *value) text(limit int) string {
	r, err := avro.Open(val.frame)
	switch {
	case err != nil:
		return fmt.Sprintf("(it does not decode: %v)\n%s", err, clip(400, base64.StdEncoding.EncodeToString(val.frame)))
	case !val.isList || r.Peek() != avro.Array:
		return string(appendReadable(nil, &r, 0, limit))
	case r.Empty():
		return "(none)"
	}
	var text []byte
	for range r.Members() {
		text = append(appendReadable(text, &r, 0, limit), ",\n"...)
	}
	return strings.TrimSuffix(string(text), ",\n")
}

// appendReadable is [avro.Reader.AppendJSON] for people: long lists and maps are indented, and text is left as it is.
func appendReadable(out []byte, r *avro.Reader, depth, limit int) []byte {
	const deepest, shortest = 12, 48
	kind, bookmark := r.Peek(), *r
	if kind == avro.String {
		text := r.Bytes()
		return appendQuoted(out, text[:min(len(text), limit)])
	} else if kind != avro.Array && kind != avro.Map {
		return r.AppendJSON(out)
	}
	brackets, before, between, after := "[]", "", ", ", ""
	if kind == avro.Map {
		brackets = "{}"
	}
	if depth < deepest && len(bookmark.Skip()) > shortest {
		after = "\n" + strings.Repeat("  ", depth)
		before, between = after+"  ", ","+after+"  "
	}
	out = append(out, brackets[0])
	for key := range r.Members() {
		if len(out) > limit {
			r.Skip()
			continue
		}
		if out, before = append(out, before...), between; kind == avro.Map {
			out = append(appendQuoted(out, key), ": "...)
		}
		out = appendReadable(out, r, depth+1, limit)
	}
	return append(append(out, after...), brackets[1])
}

// appendQuoted escapes what JSON must, and what could not be seen or would reorder the text around it.
func appendQuoted(out, text []byte) []byte {
	out = append(out, '"')
	for _, r := range string(text) {
		switch i := strings.IndexRune("\"\\\n\r\t", r); {
		case i >= 0:
			out = append(out, '\\', `"\nrt`[i])
		case unicode.IsPrint(r) && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector):
			out = utf8.AppendRune(out, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
	}
	return append(out, '"')
}

// load fetches a value that is stored outside history.
func (v *visit) load(p history.Payload) (history.Payload, error) {
	if r, stored := p.Reference(); stored {
		return v.namespace.Fetch(v.ctx, r)
	}
	return p, nil
}

type valuePage struct {
	frame
	Text           string
	Clipped        bool
	Back, Download string
}

// showValue answers in place of a page that was asked for one of its values.
func showValue(v *visit, of page) (page, error) {
	if v.wanted == nil {
		return nil, refusal{http.StatusNotFound, "The page no longer has that value."}
	}
	loaded, err := v.load(v.wanted)
	if err != nil {
		return nil, err
	}
	whole := &value{frame: loaded}
	if v.query.Has("download") {
		return v.download("value", []byte(whole.text(math.MaxInt)))
	}
	text := whole.Text()
	return &valuePage{
		frame: frame{template: "value", Title: of.framing().Title, Section: of.framing().Section},
		Text:  text, Clipped: strings.HasSuffix(text, "…"), Back: v.here(wantedValue, ""), Download: v.here("download", "1"),
	}, nil
}
