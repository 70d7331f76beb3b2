package server_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/perdure-dev/perdure/server/internal/api"
)

// suitsDocument checks a reply against what the OpenAPI document says of its route.
func (w *world) suitsDocument(response *http.Response, body []byte) {
	w.Helper()
	s, err := loadSpecification()
	if err == nil {
		err = s.check(response, body)
	}
	if err != nil {
		w.Errorf("%s %.150s: a %d departs from the OpenAPI document: %v", response.Request.Method, response.Request.URL.Path, response.StatusCode, err)
	}
}

// A specification is the OpenAPI document, ready to judge replies.
type specification struct {
	Paths map[string]map[string]struct {
		Responses map[string]struct {
			Ref     string `json:"$ref"`
			Content map[string]struct{}
		}
	}
	router http.ServeMux

	mu       sync.Mutex
	compiler *jsonschema.Compiler // which keeps what it has compiled
}

const specificationURL = "urn:openapi"

var loadSpecification = sync.OnceValues(func() (*specification, error) {
	s := &specification{compiler: jsonschema.NewCompiler()}
	text, err := api.OpenAPI()
	if err != nil {
		return nil, err
	} else if err := json.Unmarshal(text, s); err != nil {
		return nil, err
	}
	paths := map[string]bool{}
	for _, pattern := range api.Patterns() {
		if _, path, _ := strings.Cut(pattern, " "); !paths[path] {
			paths[path] = true
			s.router.Handle(path, http.NotFoundHandler())
		}
	}
	tree, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	for _, part := range []string{"paths", "components.schemas"} {
		branch, _ := follow(tree, strings.Split(part, "."))
		refuseStrangers(branch)
	}
	return s, s.compiler.AddResource(specificationURL, tree)
})

// refuseStrangers makes a member that the document lacks an error. The document itself allows
// them, so that clients outlive additions. Shared refusals are left open, as each adds its own.
func refuseStrangers(node any) {
	fields, _ := node.(obj)
	for key, child := range fields {
		if status, _ := strconv.Atoi(key); status >= http.StatusBadRequest {
			continue
		}
		refuseStrangers(child)
		switch schema, _ := child.(obj); key {
		case "schema", "items":
			closeSchema(schema)
		case "properties":
			for _, property := range schema {
				closeSchema(property.(obj))
			}
		}
	}
}

func closeSchema(schema obj) {
	if schema["$ref"] != nil || schema["properties"] != nil || schema["allOf"] != nil || schema["anyOf"] != nil {
		schema["unevaluatedProperties"] = false
	}
}

func (s *specification) check(response *http.Response, body []byte) error {
	_, pattern := s.router.Handler(response.Request)
	path, method, status := strings.Replace(pattern, "...}", "}", 1), strings.ToLower(response.Request.Method), strconv.Itoa(response.StatusCode)
	operation, served := s.Paths[path][method]
	if !served || response.StatusCode == http.StatusNotFound && bytes.Contains(body, []byte("has no route")) {
		return nil
	}
	media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	place := "#/paths/" + url.PathEscape(strings.ReplaceAll(path, "/", "~1")) + "/" + method + "/responses/" + status
	listed, isListed := operation.Responses[status]
	if _, ok := listed.Content[media]; !isListed && response.StatusCode >= http.StatusBadRequest {
		place = operation.Responses["default"].Ref
	} else if !ok {
		return fmt.Errorf("it lists no %s of that status", media)
	} else if media != "application/json" {
		return nil
	}

	s.mu.Lock()
	schema, err := s.compiler.Compile(specificationURL + place + "/content/application~1json/schema")
	s.mu.Unlock()
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}
