package serverless

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// A Definition is one version of a workflow, ready to run. Its fields are only to be read.
type Definition struct {
	// ID is the workflow's name: the document's id, or else its key or name.
	ID string `json:"id"`
	// Version is "unversioned" if the document has none.
	Version string `json:"version"`
	// Fingerprint covers every value in the document, and nothing of how it was written.
	Fingerprint string `json:"fingerprint"`
	// File is where [Load] found it.
	File string `json:"file,omitempty"`
	// Steps are its states, each followed by its branches and actions.
	Steps []Step `json:"steps"`

	start     *state
	constants map[string]any
	deadline  deadline
}

// A Step is a state, a branch or an action.
type Step struct {
	// ID comes from its name and those of the steps that hold it, so it survives other edits.
	ID string `json:"id"`
	// Kind is a state's type, "branch" or "action".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Path is where the document has it, as in states[2].actions[0].
	Path string `json:"path"`
	// Activity and Queue, or else Workflow, are what an action calls. An expression has none.
	Activity string `json:"activity,omitempty"`
	Queue    string `json:"queue,omitempty"`
	Workflow string `json:"workflow,omitempty"`
}

// Compile reads a document: as JSON if it begins with {, and otherwise as YAML. Its
// error is [Problems].
func Compile(document []byte) (*Definition, error) {
	definition, problems := compile(document)
	if problems != nil {
		return nil, problems
	}
	return definition, nil
}

func compile(document []byte) (*Definition, Problems) {
	value, problem := parse(document)
	if problem != nil {
		return nil, Problems{*problem}
	}
	var problems Problems
	definition := new(compiler).workflow(node{value: value, present: true, problems: &problems})
	if problems != nil {
		return nil, problems
	}
	definition.Fingerprint = fmt.Sprintf("sha256:%x", sha256.Sum256(canonical(value)))
	return definition, nil
}

// canonical gives equal data equal bytes. Runs record a hash of them, so they must never change.
func canonical(data any) []byte {
	text, _ := json.Marshal(data) // data holds only what JSON can
	return text
}

var notInSlug = regexp.MustCompile(`[^A-Za-z0-9]+`)

// stepID gives a state the id that Durable Workflow's compiler does.
func stepID(kind, name, identity string) string {
	slug := strings.ToLower(strings.Trim(notInSlug.ReplaceAllString(name, "-"), "-"))
	if slug == "" {
		slug = "unnamed"
	}
	hash := sha256.Sum256([]byte("workflow." + kind + "\n" + identity))
	return fmt.Sprintf("%s:%s:%x", kind, slug, hash[:6])
}
