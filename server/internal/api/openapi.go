package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/perdure-dev/perdure/internal/release"
	"github.com/perdure-dev/perdure/server/internal/api/openapi"
)

const introduction = `Perdure serves the Durable Workflow control plane and worker protocol, and routes of its own under /api/perdure.

A request's schema gives the members that are read, but not which are required: a 422 names those that are missing or wrong. ` +
	`Members that are unknown or null are ignored, and an empty list may stand for an empty object.

A client's ` + "`input`" + ` is a list of arguments in plain JSON, or a PayloadEnvelope. A worker sends its values as envelopes. Times are RFC 3339.`

// builtDocument is no [sync.OnceValues], as that and the routes would each need the other to be initialized.
var builtDocument struct {
	once sync.Once
	text []byte
	err  error
}

// OpenAPI returns the document of every route, which is the same for every server. The caller must not change it.
func OpenAPI() ([]byte, error) {
	d := &builtDocument
	d.once.Do(func() { d.text, d.err = writeDocument(new(API).routes(), sections()) })
	return d.text, d.err
}

func (a *API) openAPI(*call) (reply, error) {
	text, err := OpenAPI()
	return replyFunc(func(o *objectWriter) { o.member(text[1 : len(text)-1]) }), err
}

// writeDocument fails unless every route has an entry.
func writeDocument(routes []route, sections []section) ([]byte, error) {
	d := documenter{newSchemaCatalog(), map[string]openapi.Response{}}
	document := openapi.Document{
		OpenAPI: openapi.Version,
		Info:    openapi.Info{Title: "Perdure", Version: release.Version(), Description: introduction},
		Servers: []openapi.Server{{URL: ".."}}, // from /api/openapi.json, under whatever prefix
		Tags:    each(sections, func(s section) openapi.Tag { return openapi.Tag{Name: s.tag} }),
		Paths:   map[string]openapi.PathItem{},
	}
	var errs []error
	for _, r := range routes {
		operation, err := d.operation(r, sections)
		method, path, _ := strings.Cut(wildcard.ReplaceAllString(r.pattern, "{$1}"), " ")
		if document.Paths[path] == nil {
			document.Paths[path] = openapi.PathItem{}
		}
		document.Paths[path][strings.ToLower(method)], errs = operation, append(errs, err)
	}
	schemas, err := d.catalog.Schemas()
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	document.Components = openapi.Components{
		Schemas: schemas, Parameters: sharedParameters(), Responses: d.refusals,
		SecuritySchemes: map[string]openapi.SecurityScheme{"bearer": {
			Type: "http", Scheme: "bearer", Description: "A token with one of the operation's roles. A server that has no tokens asks for none, and serves only loopback.",
		}},
	}
	return json.Marshal(document)
}

// A documenter describes routes, and gathers what they share.
type documenter struct {
	catalog  *openapi.Catalog
	refusals map[string]openapi.Response
}

func (d documenter) operation(r route, sections []section) (openapi.Operation, error) {
	tag, e := entryFor(sections, r.pattern)
	in, out := cmp.Or(e.in, content{jsonMedia, r.handle.in}), cmp.Or(e.out, content{jsonMedia, r.handle.out})
	switch {
	case tag == "":
		return openapi.Operation{}, fmt.Errorf("%s needs an entry in openapi_routes.go", r.pattern)
	case out.media == jsonMedia && (out.of == nil || out.of == reflect.TypeFor[reply]()):
		return openapi.Operation{}, fmt.Errorf("%s makes its own reply, so its entry must say what it gives", r.pattern)
	}
	operation := openapi.Operation{
		ID: e.id, Summary: e.summary, Description: strings.TrimSpace(e.note + "\n\n" + r.callers()), Tags: []string{tag},
		Security:   each(r.roles.Names(), func(role string) openapi.Requirement { return openapi.Requirement{"bearer": {role}} }),
		Parameters: parametersOf(r, e), Responses: d.responses(r, e.statuses, out),
	}
	if in.of != nil || in.media != jsonMedia {
		operation.Body = openapi.Body{Required: e.in.media != "", Content: openapi.Content{in.media: {Schema: in.schema(d.catalog.Requests())}}}
	}
	return operation, nil
}

// callers says it in words, since few viewers show the roles of a bearer scheme.
func (a access) callers() string {
	if a.roles == 0 {
		return "Needs no token."
	}
	text := "Needs the role " + strings.Join(a.roles.Names(), " or ")
	if a.scope == wholeServer {
		text += ", and a token that is not confined to a namespace"
	}
	return text + "."
}

func (c content) schema(r openapi.Reflector) *openapi.Schema {
	switch {
	case c.of != nil:
		return r.Of(c.of)
	case strings.HasPrefix(c.media, "text/"):
		return openapi.Text()
	}
	return &openapi.Schema{Type: openapi.Types{"string"}, Format: "binary"}
}

func (d documenter) responses(r route, statuses []int, out content) map[string]openapi.Response {
	all := map[string]openapi.Response{"default": d.refusal(r)}
	if statuses == nil {
		statuses = []int{http.StatusOK}
	}
	for _, status := range statuses {
		schema := out.schema(d.catalog.Replies())
		if status >= http.StatusBadRequest {
			schema = &openapi.Schema{AnyOf: []*openapi.Schema{schema, openapi.For[refusalReply](d.catalog.Replies())}}
		}
		if out.media == jsonMedia {
			_, schema = d.asSent(r, schema)
		}
		all[strconv.Itoa(status)] = openapi.Response{Description: http.StatusText(status), Content: openapi.Content{out.media: {Schema: schema}}}
	}
	return all
}

func (d documenter) refusal(r route) openapi.Response {
	family, schema := d.asSent(r, openapi.For[refusalReply](d.catalog.Replies()))
	name := family + "Refusal"
	d.refusals[name] = openapi.Response{
		Description: "The request was refused, or failed.",
		Headers:     map[string]openapi.Header{"Retry-After": {Description: "Seconds to wait, if trying again may help.", Schema: openapi.Typed("integer")}},
		Content:     openapi.Content{jsonMedia: {Schema: schema}},
	}
	return openapi.Response{Ref: "#/components/responses/" + name}
}

// asSent adds the members that [API.send] does, and names the routes that get the same ones.
func (d documenter) asSent(r route, schema *openapi.Schema) (family string, _ *openapi.Schema) {
	parts := []*openapi.Schema{schema}
	if r.plane == workerPlane {
		family, parts = "Worker", append(parts, openapi.For[workerMembers](d.catalog.Replies()))
	}
	if r.operation != "" {
		family, parts = family+"Control", append(parts, openapi.For[controlMembers](d.catalog.Replies()))
	}
	if family == "" {
		return "", schema
	}
	return family, &openapi.Schema{AllOf: parts}
}
