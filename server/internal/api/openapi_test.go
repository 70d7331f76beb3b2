package api

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
)

func TestDocumentIsValidOpenAPI(t *testing.T) {
	text, err := OpenAPI()
	if err != nil {
		t.Fatal(err)
	}
	document, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		t.Fatal(err)
	}
	if err := document.Validate(t.Context()); err != nil { // which includes that operation ids are unique
		t.Fatal(err)
	}
	if again, _ := writeDocument(new(API).routes(), sections()); !bytes.Equal(text, again) {
		t.Error("the document differs from one build to the next")
	}
}

func TestEveryEntryHasOneRoute(t *testing.T) {
	unclaimed := Patterns()
	for _, s := range sections() {
		for pattern := range s.entries {
			if i := slices.Index(unclaimed, pattern); i >= 0 {
				unclaimed = slices.Delete(unclaimed, i, i+1)
			} else {
				t.Errorf("%s is under %s, but is not served or has another entry", pattern, s.tag)
			}
		}
	}
}

func TestRouteThatCannotBeDescribedFailsTheDocument(t *testing.T) {
	described := []section{{"New", entries{"GET /new": does("getNew", "Get it")}}}
	for want, r := range map[string]route{
		"needs an entry":         {pattern: "GET /other", handle: get(listCaps)},
		"must say what it gives": {pattern: "GET /new", handle: raw(new(API).scrape)},
	} {
		if _, err := writeDocument([]route{r}, described); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
