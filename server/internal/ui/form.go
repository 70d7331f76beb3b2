package ui

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strings"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A form asks before anything is done. Its page and its submission share a URL.
type form struct {
	frame
	Subject anchor // what it acts on, and the way back
	About   string
	Fields  []field
	Submit  string // empty while there is nothing to confirm
	Grave   bool
	// Key tells this form from another with the same contents.
	Key     string
	Problem string

	Fork   *forkPlan
	Batch  *batchPlan
	Answer *answer

	submit handler
}

// A field is one input of a form.
type field struct {
	Name, Label, Hint string
	Kind              fieldKind
	Value             string
	Required          bool
	Choices           []string // which a line of text need not be one of
}

type fieldKind string

const (
	lineField  fieldKind = "line"
	jsonField  fieldKind = "json"
	checkField fieldKind = "check"
	radioField fieldKind = "radio"
)

var (
	reasonField    = field{Name: "reason", Label: "Reason", Kind: lineField, Hint: "Optional. It is recorded with your name."}
	argumentsField = field{
		Name: "arguments", Label: "Arguments", Kind: jsonField,
		Hint: `JSON, such as {"total": 7} or "text". Put commas between several, or leave it empty for none.`,
	}
)

func nameField(label string, known []string) field {
	f := field{Name: "name", Label: label, Kind: lineField, Required: true, Choices: known}
	if len(known) == 1 {
		f.Value = known[0]
	}
	return f
}

// confirm shows a form or submits it. A submission that is refused comes back as it was typed.
func confirm(prepare func(*visit) (*form, error)) handler {
	return func(v *visit) (page, error) {
		f, err := prepare(v)
		if err != nil {
			return nil, err
		}
		if f.template, f.Key = "form", cmp.Or(v.field("key"), rand.Text()); v.r.Method != http.MethodPost {
			return f, nil
		}
		for i, given := range f.Fields {
			f.Fields[i].Value = v.r.PostFormValue(given.Name)
		}
		var next page
		done, err := v.config.Throttle(v.namespace)
		if err == nil {
			defer done()
			next, err = f.submit(v)
		}
		if err != nil {
			refused := v.refusalOf(err)
			f.Problem, f.status = refused.message, refused.status
			return f, nil
		}
		return next, nil
	}
}

// field returns what was submitted, without the spaces that come of pasting.
func (v *visit) field(name string) string { return strings.TrimSpace(v.r.PostFormValue(name)) }

// requestID is the same only if the same form is sent again as it was, and so makes that safe.
func (v *visit) requestID() string {
	typed := maps.Clone(v.r.PostForm)
	delete(typed, "previewed") // a batch that was cut short is sent again with the runs that are left
	digest := sha256.Sum256([]byte(cmp.Or(v.field("key"), rand.Text()) + typed.Encode()))
	return hex.EncodeToString(digest[:10])
}

// note is who did something and why, as history keeps it. The namespace adds who.
func (v *visit) note() history.Intervention {
	return history.Intervention{Reason: v.field("reason"), RequestID: v.requestID()}
}

// givenArguments reads the field that has them.
func (v *visit) givenArguments() (history.Payload, error) {
	return fromJSON("[" + strings.TrimPrefix(v.field("arguments"), byteOrderMark) + "]")
}

const byteOrderMark = "\uFEFF"

func fromJSON(text string) (history.Payload, error) {
	frame, err := avro.FromJSON([]byte(text))
	if syntax, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		line := 1 + strings.Count(text[:max(syntax.Offset-1, 0)], "\n")
		if int(syntax.Offset) >= len(text) {
			return nil, protocol.Invalid.Errorf("line %d is not JSON: it ends too soon", line)
		}
		return nil, protocol.Invalid.Errorf("line %d is not JSON: %v", line, err)
	} else if err != nil {
		return nil, protocol.Invalid.Errorf("%v", err)
	}
	return frame, nil
}
