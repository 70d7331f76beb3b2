// Package visibility reads the query language of lists, and encodes search attributes for their index.
package visibility

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// The bounds of a query.
const (
	maxLength     = 8 << 10
	maxGroups     = 16
	maxPredicates = 32
	maxListed     = 100
)

// An Op is a comparison.
type Op string

// The comparisons. Each but the last is also SQL.
const (
	Equal    Op = "="
	NotEqual Op = "!="
	Less     Op = "<"
	AtMost   Op = "<="
	Greater  Op = ">"
	AtLeast  Op = ">="
	Prefix   Op = "STARTS_WITH"
)

// A Predicate is one comparison as it was written. IN is Equal with several values.
type Predicate struct {
	Field  Token
	Op     Op
	Values []Token
	Not    bool
}

// A Token is a word, a quoted text or a sign. The one after the last is empty.
type Token struct {
	Text   string
	Quoted bool
	column int // in characters, from 1
}

func (t Token) is(word string) bool { return !t.Quoted && strings.EqualFold(t.Text, word) }

// Errorf returns a refusal that points at the token.
func (t Token) Errorf(format string, args ...any) error {
	return protocol.Invalid.Errorf("query, at column %d: %s", t.column, fmt.Sprintf(format, args...))
}

func (t Token) String() string {
	if t.Text == "" && !t.Quoted {
		return "the end"
	}
	return fmt.Sprintf("%.40q", t.Text)
}

// A Query is text to look for, or else alternatives, each of which is predicates that must all hold.
type Query struct {
	Text   string
	Groups [][]Predicate
}

var (
	structured = regexp.MustCompile(`(?i)[=<>]|\sIN\s*\(|\sSTARTS_WITH\s|(^|\s)NOT\s+[a-z]`)
	lexeme     = regexp.MustCompile(`^(?s)(?:[\w.:+-]+|[<>!=]=|<>|[=<>(),]|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|“[^”]*”|‘[^’]*’)`)
	escape     = regexp.MustCompile(`(?s)\\(.)`)
	name       = regexp.MustCompile(`^[A-Za-z]\w*$`)
)

// Parse reads a query. opens tells the first word of one that has no comparison from text to look for.
func Parse(text string, opens func(name string) bool) (Query, error) {
	words := strings.Fields(text)
	switch {
	case len(text) > maxLength:
		return Query{}, protocol.Invalid.Errorf("the query is %d bytes long, over the limit of %d", len(text), maxLength)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return Query{}, protocol.Invalid.Errorf("the query has a NUL or is not UTF-8")
	case len(words) == 0 || !structured.MatchString(text) && !opens(words[0]):
		return Query{Text: strings.TrimSpace(text)}, nil
	}
	tokens, err := lex(text)
	if err != nil {
		return Query{}, err
	}
	return (&parser{tokens}).query()
}

func lex(text string) (tokens []Token, _ error) {
	for rest := text; ; {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		found := lexeme.FindString(rest)
		t := Token{Text: found, column: utf8.RuneCountInString(text[:len(text)-len(rest)]) + 1}
		first, size := utf8.DecodeRuneInString(rest)
		switch t.Quoted = strings.ContainsRune(`"'“‘`, first); {
		case rest == "":
			return append(tokens, t), nil
		case found == "" && t.Quoted:
			return nil, t.Errorf("this quote is never closed")
		case found == "":
			return nil, t.Errorf("%q needs quotes around it", first)
		case t.Quoted:
			t.Text = escape.ReplaceAllString(found[size:len(found)-size], "$1")
		}
		tokens, rest = append(tokens, t), rest[len(found):]
	}
}

type parser struct{ rest []Token }

func (p *parser) next() Token {
	t := p.rest[0]
	if len(p.rest) > 1 {
		p.rest = p.rest[1:]
	}
	return t
}

func (p *parser) takes(word string) bool {
	found := p.rest[0].is(word)
	if found {
		p.next()
	}
	return found
}

func (p *parser) query() (q Query, _ error) {
	q.Groups = [][]Predicate{nil}
	for count := 1; ; count++ {
		if count > maxPredicates || len(q.Groups) > maxGroups {
			return q, p.next().Errorf("a query has at most %d comparisons, and %d alternatives", maxPredicates, maxGroups)
		}
		predicate, err := p.predicate()
		if err != nil {
			return q, err
		}
		last := &q.Groups[len(q.Groups)-1]
		switch *last = append(*last, predicate); {
		case p.takes("AND"):
		case p.takes("OR"):
			q.Groups = append(q.Groups, nil)
		case len(p.rest) == 1:
			return q, nil
		default:
			return q, p.rest[0].Errorf("expected AND, OR or the end, and found %v", p.rest[0])
		}
	}
}

var operators = map[string]Op{
	"=": Equal, "==": Equal, "!=": NotEqual, "<>": NotEqual, "<": Less, "<=": AtMost, ">": Greater, ">=": AtLeast, "STARTS_WITH": Prefix,
}

func (p *parser) predicate() (predicate Predicate, err error) {
	predicate = Predicate{Not: p.takes("NOT"), Field: p.next(), Op: Equal}
	if field := predicate.Field; field.is("(") {
		return predicate, field.Errorf("there are no parentheses; AND binds more tightly than OR")
	} else if field.Quoted || !name.MatchString(field.Text) {
		return predicate, field.Errorf("expected the name of a field, and found %v", field)
	}
	sign := p.rest[0]
	switch op, compares := operators[strings.ToUpper(sign.Text)]; {
	case compares && !sign.Quoted:
		p.next()
		value, err := p.value()
		predicate.Op, predicate.Values = op, []Token{value}
		return predicate, err
	case p.takes("NOT") && !p.rest[0].is("IN"):
	case p.takes("IN"):
		predicate.Not = predicate.Not != sign.is("NOT")
		predicate.Values, err = p.list()
		return predicate, err
	case len(p.rest) == 1 || sign.is("AND") || sign.is("OR"):
		predicate.Values = []Token{{Text: "true", column: predicate.Field.column}}
		return predicate, nil
	}
	return predicate, sign.Errorf("expected = != < <= > >= IN or STARTS_WITH, and found %v", sign)
}

func (p *parser) value() (Token, error) {
	t := p.next()
	if !t.Quoted && (t.Text == "" || strings.ContainsAny(t.Text, "=<>(),")) {
		return t, t.Errorf("expected a value, and found %v", t)
	}
	return t, nil
}

func (p *parser) list() (values []Token, _ error) {
	if !p.takes("(") {
		return nil, p.rest[0].Errorf("expected ( and found %v", p.rest[0])
	}
	for {
		value, err := p.value()
		switch values = append(values, value); {
		case err != nil:
			return nil, err
		case len(values) > maxListed:
			return nil, value.Errorf("a list has at most %d values", maxListed)
		case p.takes(")"):
			return values, nil
		case !p.takes(","):
			return nil, p.rest[0].Errorf("expected a comma or ) and found %v", p.rest[0])
		}
	}
}
