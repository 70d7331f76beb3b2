package serverless

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxDocumentSize  = 1 << 20
	maxDocumentDepth = 64
	// These two count what YAML's aliases expand to.
	maxDocumentValues = 100_000
	maxDocumentText   = 4 << 20
)

// parse returns a document as data.
func parse(document []byte) (any, *Problem) {
	if len(document) > maxDocumentSize {
		return nil, problemf("", "the document is over the limit of %d bytes", maxDocumentSize)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), document)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, problemf("", "the document is not UTF-8, nor UTF-16 with a byte-order mark; save it as UTF-8")
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return parseJSON(text)
	}
	return parseYAML(text)
}

// A tally holds a document to the limits while it is read.
type tally struct{ values, text int }

func (t *tally) count(at path, depth int, text string) *Problem {
	t.values++
	t.text += len(text)
	switch {
	case depth > maxDocumentDepth:
		return problemf(at, "is nested more than %d deep", maxDocumentDepth)
	case t.values > maxDocumentValues:
		return problemf("", "the document has more than %d keys and values, counting each use of an alias", maxDocumentValues)
	case t.text > maxDocumentText:
		return problemf("", "the document has more than %d bytes of text, counting each use of an alias", maxDocumentText)
	}
	return nil
}

func duplicateKey(at path) *Problem { return problemf(at, "is given twice") }

func parseNumber(at path, text string) (any, *Problem) {
	number, err := numberOf(json.Number(text))
	if err != nil {
		return nil, problemf(at, "%v", err)
	}
	return number, nil
}

// A jsonReader goes by tokens, since Unmarshal keeps the last of two equal keys in silence.
type jsonReader struct {
	tally
	tokens *json.Decoder
}

func parseJSON(text []byte) (any, *Problem) {
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); bad {
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return nil, problemf("", "line %d is not JSON: %v", line, syntax)
	}
	r := jsonReader{tokens: json.NewDecoder(bytes.NewReader(text))}
	r.tokens.UseNumber()
	return r.value("", 0)
}

func (r *jsonReader) next() json.Token {
	token, _ := r.tokens.Token() // the syntax has been checked
	return token
}

func (r *jsonReader) value(at path, depth int) (any, *Problem) {
	if problem := r.count(at, depth, ""); problem != nil {
		return nil, problem
	}
	token := r.next()
	if number, ok := token.(json.Number); ok {
		return parseNumber(at, string(number))
	}
	switch token {
	case json.Delim('['):
		return r.list(at, depth+1)
	case json.Delim('{'):
		return r.object(at, depth+1)
	}
	return token, nil
}

func (r *jsonReader) list(at path, depth int) (any, *Problem) {
	list := []any{}
	for r.tokens.More() {
		item, problem := r.value(at.index(len(list)), depth)
		if problem != nil {
			return nil, problem
		}
		list = append(list, item)
	}
	r.next()
	return list, nil
}

func (r *jsonReader) object(at path, depth int) (_ any, problem *Problem) {
	object := map[string]any{}
	for r.tokens.More() {
		key, _ := r.next().(string)
		r.values++
		if _, taken := object[key]; taken {
			return nil, duplicateKey(at.key(key))
		}
		if object[key], problem = r.value(at.key(key), depth); problem != nil {
			return nil, problem
		}
	}
	r.next()
	return object, nil
}
