package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/serverless"
)

func serverlessCommand() *cobra.Command {
	var asJSON bool
	check := &cobra.Command{
		Use:   "check PATH...",
		Short: "Compile documents, and print their versions, fingerprints and steps",
		Long: `Compile documents, and print their versions, fingerprints and steps. It needs no server.

A PATH is a JSON or YAML document, or a folder of them as a worker would load it.
If any is refused, each problem is printed with its place.

Exit codes:
  0  all of them compile
  1  some are refused
  2  a PATH cannot be read, or has no document`,
		Example: "  perdure serverless check workflows/",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			var documents, problems []answer
			for _, path := range paths {
				compiled, refused, err := checkDocuments(path)
				if err != nil {
					return usageError{err}
				}
				documents, problems = append(documents, compiled...), append(problems, refused...)
			}
			out := printer{cmd.OutOrStdout(), asJSON}
			if problems == nil {
				return out.print(documents...)
			}
			return errors.Join(out.print(problems...), fmt.Errorf("problems: %d", len(problems)))
		},
	}
	check.Flags().BoolVar(&asJSON, "json", false, "print JSON, one object to a line")
	return group("serverless", "Work with Serverless Workflow documents", check)
}

func checkDocuments(path string) (documents, problems []answer, _ error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	folder, root := path, "."
	if !info.IsDir() {
		folder, root = filepath.Dir(path), filepath.Base(path)
	}
	set, err := serverless.Load(os.DirFS(folder), root)
	if refused, ok := errors.AsType[serverless.Problems](err); ok {
		for _, problem := range refused {
			problem.File = filepath.Join(folder, problem.File)
			problems = append(problems, documentProblem{problem})
		}
		return nil, problems, nil
	} else if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, d := range set.Definitions() {
		newest, _ := set.Select(d.ID, "") // the set has that id
		shown := checkedDocument{*d, info.IsDir() && d == newest}
		shown.File = filepath.Join(folder, d.File)
		documents = append(documents, shown)
	}
	return documents, nil, nil
}

type documentProblem struct{ serverless.Problem }

func (p documentProblem) rows() [][]string { return [][]string{{p.String()}} }

type checkedDocument struct {
	serverless.Definition
	Newest bool `json:"newest,omitempty"` // of its id in a folder
}

func (d checkedDocument) rows() [][]string {
	version := d.Version
	if d.Newest {
		version += " (newest)"
	}
	rows := [][]string{{fmt.Sprintf("%s: %s %s %s", d.File, d.ID, version, d.Fingerprint)}}
	for _, step := range d.Steps {
		rows = append(rows, []string{"  " + step.Path, stepCell(step), step.ID})
	}
	return rows
}

func stepCell(step serverless.Step) string {
	switch {
	case step.Queue != "":
		return fmt.Sprintf("activity %q on queue %q", step.Activity, step.Queue)
	case step.Activity != "":
		return fmt.Sprintf("activity %q", step.Activity)
	case step.Workflow != "":
		return fmt.Sprintf("workflow %q", step.Workflow)
	}
	return fmt.Sprintf("%s %q", step.Kind, step.Name)
}
