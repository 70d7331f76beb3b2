package openapi

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"strings"
	"testing"
)

type base struct {
	Name int  `json:"name"`
	Kept bool `json:"kept"`
}

type extra struct {
	Bytes []byte `json:"bytes"`
}

type node struct {
	base
	*extra
	Name    string `json:"name" doc:"Hides the base's."`
	Next    *node  `json:"next"`
	Last    *node  `json:"last,omitempty"`
	Skipped string `json:"-"`
}

type box[T any] struct{ Item T }

func newCatalog() *Catalog { return &Catalog{Home: reflect.TypeFor[node]().PkgPath()} }

func TestStructIsDescribedAsItIsWritten(t *testing.T) {
	c := newCatalog()
	For[box[node]](c.Replies())
	For[base](c.Requests())
	schemas, err := c.Schemas()
	if err != nil {
		t.Fatal(err)
	}
	const ref = `{"$ref":"#/components/schemas/Node"}`
	for name, want := range map[string]string{
		"BoxNode":   `{"type":"object","properties":{"Item":` + ref + `},"required":["Item"]}`,
		"BaseInput": `{"type":"object","properties":{"kept":{"type":"boolean"},"name":{"type":"integer","format":"int64"}}}`,
		"Node": `{"type":"object","properties":{"bytes":{"type":"string","contentEncoding":"base64"},"kept":{"type":"boolean"},"last":` + ref +
			`,"name":{"type":"string","description":"Hides the base's."},"next":{"anyOf":[` + ref + `,{"type":"null"}]}},"required":["kept","name","next"]}`,
	} {
		if got, _ := json.Marshal(schemas[name]); string(got) != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestTypeThatWouldBeMisdescribedIsAnError(t *testing.T) {
	outer := reflect.TypeFor[base]()
	type base struct{}
	for want, types := range map[string][]reflect.Type{
		"has JSON of its own": {reflect.TypeFor[netip.Addr]()},
		"has no schema":       {reflect.TypeFor[box[func()]]()},
		"two schemas":         {outer, reflect.TypeFor[base]()},
	} {
		c := newCatalog()
		for _, each := range types {
			c.Replies().Of(each)
		}
		if _, err := c.Schemas(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
