package api

import (
	"reflect"

	"github.com/perdure-dev/perdure/server/internal/api/openapi"
)

const jsonMedia = "application/json"

// An entry is what the OpenAPI document says of a route that reflection cannot find out.
type entry struct {
	id, summary string // generated clients name a method after the id, so it must not change
	note        string
	statuses    []int // those that come with the reply and not only a refusal; 200 if nil
	parameters  []openapi.Parameter
	in, out     content // in place of the handler's types
}

// A content is a body's media type, and its Go type if it is JSON.
type content struct {
	media string
	of    reflect.Type
}

func jsonOf[T any]() content       { return content{jsonMedia, reflect.TypeFor[T]()} }
func bytesOf(media string) content { return content{media: media} }

func does(id, summary string) entry { return entry{id: id, summary: summary} }

func (e entry) noting(text string) entry {
	e.note = text
	return e
}

func (e entry) answers(statuses ...int) entry {
	e.statuses = statuses
	return e
}

func (e entry) takes(parameters ...openapi.Parameter) entry {
	e.parameters = parameters
	return e
}

func (e entry) reads(body content) entry {
	e.in = body
	return e
}

func (e entry) gives(body content) entry {
	e.out = body
	return e
}

// A section is the routes that share a tag.
type section struct {
	tag string
	entries
}

// entries are keyed by the route's pattern.
type entries map[string]entry

// entryFor returns no tag if there is no entry.
func entryFor(sections []section, pattern string) (tag string, _ entry) {
	for _, s := range sections {
		if e, ok := s.entries[pattern]; ok {
			return s.tag, e
		}
	}
	return "", entry{}
}
