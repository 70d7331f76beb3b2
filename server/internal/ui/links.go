package ui

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// link returns a relative URL. It takes each parameter's name and value in turn, and leaves out the empty ones.
func link(page string, parameters ...string) string { return amend(page, nil, parameters...) }

func amend(page string, given url.Values, parameters ...string) string {
	query := url.Values{}
	maps.Copy(query, given)
	for pair := range slices.Chunk(parameters, 2) {
		query.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(query, func(name string, _ []string) bool { return query.Get(name) == "" })
	return strings.TrimSuffix(page+"?"+query.Encode(), "?")
}

// here returns the visit's own URL, with some parameters changed.
func (v *visit) here(parameters ...string) string {
	return amend(path.Base(v.r.URL.Path), v.query, append([]string{"done", ""}, parameters...)...)
}

func linkAbout(page string, run protocol.RunRef, parameters ...string) string {
	return link(page, append(parameters, "id", run.WorkflowID, "run", run.RunID.Text())...)
}

func runLink(workflowID string, id history.RunID) string {
	return linkAbout("run", protocol.RunRef{WorkflowID: workflowID, RunID: id})
}

// root leads from the page to wherever the handler is mounted.
func (v *visit) root() string {
	return cmp.Or(strings.Repeat("../", strings.Count(v.r.URL.EscapedPath(), "/")-1), "./")
}

// redirect keeps the URL relative. [http.Redirect] would resolve it against a path that has lost its prefix.
func (v *visit) redirect(to string) (page, error) {
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil, nil
}

// An anchor is a link and its text.
type anchor struct {
	Text, Href string
	Current    bool
}

// A choice is one value of a parameter, and what it is called.
type choice struct{ Value, Text string }

// tabs returns a link for each choice, which also goes back to the first page.
func (v *visit) tabs(parameter, chosen string, choices ...choice) (tabs []anchor) {
	for _, c := range choices {
		tabs = append(tabs, anchor{c.Text, v.here(parameter, c.Value, "after", "", "from", ""), c.Value == chosen})
	}
	return tabs
}

// A pager leads through a list by its cursor.
type pager struct{ First, Next string }

// pager takes the cursor of the next page, which is empty on the last.
func (v *visit) pager(next string) (p pager) {
	if v.query.Get("after") != "" {
		p.First = v.here("after", "")
	}
	if next != "" {
		p.Next = v.here("after", next)
	}
	return p
}

// pageSize is how many rows a list shows at once.
const pageSize = 50

// topicLink leads to the effect or store that a step is about, whose name has their quoted ids.
func topicLink(kind protocol.StepKind, name string) string {
	var first, second string
	switch read, _ := fmt.Sscanf(name, "%q %q", &first, &second); {
	case kind == protocol.KindEffect && read > 0:
		return link("effect", "id", first)
	case kind == protocol.KindStore && read > 1:
		return link("store", "name", first, "id", second)
	}
	return ""
}
