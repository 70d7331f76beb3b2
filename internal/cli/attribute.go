package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/visibility"
)

func attributeCommand() *cobra.Command {
	return targeted("attribute", "Register the search attributes that queries may use", func(t *target) []*cobra.Command {
		return []*cobra.Command{
			t.command("list", "List the fields and attributes", (*session).listAttributes),
			t.command("register NAME TYPE", fmt.Sprintf("Register one, as one of %v", protocol.AttributeTypes), func(s *session, args []string) error {
				if args[1] == "" {
					return usagef("TYPE is empty")
				}
				_, err := s.engine.SetAttribute(s.ctx, protocol.AttributeDefinition{Name: args[0], Type: history.AttributeType(strings.ToLower(args[1]))})
				return s.conclude(args[0], "registered", err)
			}),
			t.command("unregister NAME", "Remove one from queries, and leave its values in the runs", func(s *session, args []string) error {
				_, err := s.engine.SetAttribute(s.ctx, protocol.AttributeDefinition{Name: args[0]})
				return s.conclude(args[0], "unregistered", err)
			}),
		}
	})
}

type attribute struct {
	Name string                `json:"name"`
	Type history.AttributeType `json:"type"`
	Kind string                `json:"kind"`
}

func (a attribute) rows() [][]string { return [][]string{{a.Name, string(a.Type), a.Kind}} }

func (s *session) listAttributes([]string) error {
	settings, err := s.engine.Settings(s.ctx, protocol.None{})
	if err != nil {
		return err
	}
	rows := s.heading("NAME", "TYPE", "KIND")
	for _, name := range slices.Sorted(maps.Keys(settings.Attributes)) {
		rows = append(rows, attribute{name, settings.Attributes[name], "registered"})
	}
	for _, name := range slices.Sorted(maps.Keys(visibility.Fields)) {
		rows = append(rows, attribute{name, visibility.Fields[name].Type(), "system"})
	}
	return s.print(rows...)
}
