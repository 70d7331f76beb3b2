package serverless

import (
	"fmt"
	"slices"
	"strings"
)

// A Problem is one reason why a document is refused.
type Problem struct {
	// File is set by [Load].
	File string `json:"file,omitempty"`
	// Path is as in states[2].actions[0].functionRef, or empty for the whole document.
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func (p Problem) String() string {
	return strings.Join(slices.DeleteFunc([]string{p.File, p.Path, p.Reason}, func(part string) bool { return part == "" }), ": ")
}

// Problems is an error that lists all that is wrong, one to a line.
type Problems []Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

func problemf(at path, format string, args ...any) *Problem {
	return &Problem{Path: string(at), Reason: fmt.Sprintf(format, args...)}
}

// A path is a place in a document.
type path string

func (p path) key(name string) path {
	switch {
	case name == "" || len(name) > 64 || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r == '.' || r == '[' }):
		return path(fmt.Sprintf("%s[%.64q]", p, name))
	case p == "":
		return path(name)
	}
	return p + "." + path(name)
}

func (p path) index(i int) path { return path(fmt.Sprintf("%s[%d]", p, i)) }
