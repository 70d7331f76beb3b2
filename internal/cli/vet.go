package cli

import (
	"cmp"
	"context"
	"fmt"
	"go/token"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"

	"github.com/perdure-dev/perdure/flowvet"
)

func vetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "vet [PACKAGE...]",
		Short: "Find Go workflow code that a replay could not repeat",
		Long: `Find Go workflow code that a replay could not repeat, and types that are not durable.

Packages are named as for the go command, which must be installed. The default is
the one in this directory. The comment "//flowvet:ignore reason" waives the findings
of a line or a function.

Exit codes:
  0  nothing was found
  1  something was
  2  the packages do not load`,
		Example: "  perdure vet ./...",
		RunE: func(cmd *cobra.Command, patterns []string) error {
			loaded, err := loadPackages(cmd.Context(), patterns)
			if err != nil {
				return err
			}
			findings, err := vet(loaded)
			if err != nil || len(findings) == 0 {
				return err
			}
			for _, f := range findings {
				fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", f.at, f.message)
			}
			return fmt.Errorf("findings: %d", len(findings))
		},
	}
}

func loadPackages(ctx context.Context, patterns []string) ([]*packages.Package, error) {
	config := &packages.Config{Context: ctx, Mode: packages.LoadAllSyntax | packages.NeedModule, Tests: true}
	loaded, err := packages.Load(config, patterns...)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, usagef("load packages: %w", err)
	case len(loaded) == 0:
		return nil, usagef("no packages match %q", patterns)
	}
	for pkg := range packages.Postorder(loaded) {
		if len(pkg.Errors) > 0 {
			return nil, usagef("load %s: %w", pkg.ID, pkg.Errors[0])
		}
	}
	return loaded, nil
}

type finding struct {
	at      token.Position
	message string
}

func vet(loaded []*packages.Package) (findings []finding, _ error) {
	graph, err := checker.Analyze([]*analysis.Analyzer{flowvet.Analyzer}, loaded, nil)
	if err != nil {
		return nil, err
	}
	for _, action := range graph.Roots {
		if action.Err != nil {
			return nil, fmt.Errorf("vet %s: %w", action.Package.ID, action.Err)
		}
		for _, d := range action.Diagnostics {
			at := action.Package.Fset.Position(d.Pos)
			at.Filename = nearby(at.Filename)
			findings = append(findings, finding{at, d.Message})
		}
	}
	slices.SortFunc(findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.at.Filename, b.at.Filename), cmp.Compare(a.at.Offset, b.at.Offset), cmp.Compare(a.message, b.message))
	})
	return slices.Compact(findings), nil // a package is checked with its tests and without
}

// nearby shortens a path that is under the working directory.
func nearby(path string) string {
	if dir, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path
}
