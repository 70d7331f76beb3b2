package server_test

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/perdure-dev/perdure/internal/apitest"
	"github.com/perdure-dev/perdure/server/internal/api"
)

// A shape is as much of a JSON Schema as says what a request may hold.
type shape struct {
	Ref          string `json:"$ref"`
	Type         any
	Properties   map[string]*shape
	Items        *shape
	AllOf, AnyOf []*shape
}

type parameter struct {
	Ref      string `json:"$ref"`
	Name, In string
}

// requests is what the OpenAPI document says of them.
type requests struct {
	Paths map[string]map[string]struct {
		Parameters  []parameter
		RequestBody struct {
			Content map[string]struct{ Schema *shape }
		}
	}
	Components struct {
		Schemas    map[string]*shape
		Parameters map[string]parameter
	}
}

var loadRequests = sync.OnceValue(func() (r requests) {
	text, err := api.OpenAPI()
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		panic(err)
	}
	return r
})

// members returns all that an object of the shape may have.
func (s *shape) members() map[string]*shape {
	if s = s.resolved(); s == nil {
		return nil
	}
	all := maps.Clone(s.Properties)
	for _, part := range slices.Concat(s.AllOf, s.AnyOf) {
		if all == nil {
			all = map[string]*shape{}
		}
		maps.Copy(all, part.members())
	}
	return all
}

func (s *shape) resolved() *shape {
	if s != nil && s.Ref != "" {
		return loadRequests().Components.Schemas[path.Base(s.Ref)]
	}
	return s
}

func TestRoutesAreAsListed(t *testing.T) {
	var lines []string
	for at, operations := range loadRequests().Paths {
		for method, operation := range operations {
			route := at + " " + strings.ToUpper(method)
			lines = append(lines, route)
			for _, p := range operation.Parameters {
				if p.Ref != "" {
					p = loadRequests().Components.Parameters[path.Base(p.Ref)]
				}
				if p.In == "query" {
					lines = append(lines, route+" query "+p.Name)
				}
			}
			for name := range operation.RequestBody.Content["application/json"].Schema.members() {
				lines = append(lines, route+" body "+name)
			}
		}
	}
	apitest.Compare(t, "../api/http.txt", lines)
}
