package serverless

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// A Set holds the versions of any number of workflows. It is safe for concurrent use.
type Set struct {
	definitions []*Definition // by id, and then oldest first
}

// NewSet refuses two definitions with one id and version. Its error is [Problems].
func NewSet(definitions ...*Definition) (*Set, error) {
	set, problems := newSet(definitions)
	if problems != nil {
		return nil, problems
	}
	return set, nil
}

func newSet(definitions []*Definition) (_ *Set, problems Problems) {
	order := func(a, b *Definition) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), compareVersions(a.Version, b.Version))
	}
	sorted := slices.SortedStableFunc(slices.Values(definitions), order)
	for i := 1; i < len(sorted); i++ {
		if d, before := sorted[i], sorted[i-1]; order(d, before) == 0 {
			reason := fmt.Sprintf("version %q of %q is also in %s", d.Version, d.ID, cmp.Or(before.File, "another document"))
			problems = append(problems, Problem{d.File, "version", reason})
		}
	}
	return &Set{sorted}, problems
}

// Load compiles the file at root or, if that is a folder, each .json, .yaml and .yml file
// under it, but for names that begin with a dot. If any is refused, the error is the
// [Problems] of them all. A folder with no document is an error.
func Load(files fs.FS, root string) (*Set, error) {
	var definitions []*Definition
	var problems Problems
	err := fs.WalkDir(files, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := name != root && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if hidden || entry.IsDir() || name != root && !isDocument(name) {
			return nil
		}
		document, err := readDocument(files, name)
		if err != nil {
			return err
		}
		definition, refused := compile(document)
		for _, problem := range refused {
			problem.File = name
			problems = append(problems, problem)
		}
		if definition != nil {
			definition.File = name
			definitions = append(definitions, definition)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("load workflows: %w", err)
	}
	set, repeated := newSet(definitions)
	switch problems = append(problems, repeated...); {
	case problems != nil:
		return nil, problems
	case definitions == nil:
		return nil, fmt.Errorf("load workflows: %s has no .json, .yaml or .yml file", root)
	}
	return set, nil
}

func isDocument(name string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}

// readDocument reads no more than shows that a file is too large.
func readDocument(files fs.FS, name string) ([]byte, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxDocumentSize+1))
}

// Definitions returns them in order of id, and each id's from oldest to newest.
func (s *Set) Definitions() []*Definition { return slices.Clone(s.definitions) }

// Select returns that version of a workflow or, if version is empty, the newest. Versions
// that are numbers, such as 1.10 or v2.0.0-rc.1, compare as numbers and are newer than any
// that is not. The others compare as text.
func (s *Set) Select(id, version string) (*Definition, error) {
	var others []string
	for _, d := range slices.Backward(s.definitions) {
		if d.ID != id {
			continue
		}
		if version == "" || d.Version == version {
			return d, nil
		}
		others = append(others, d.Version)
	}
	if others == nil {
		return nil, fmt.Errorf("no document has the id %q", id)
	}
	return nil, fmt.Errorf("%q has no version %q here, only %q", id, version, others)
}
