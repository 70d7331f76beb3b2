package cli

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
)

// tagFlags are what a run is started with, to be known by.
type tagFlags struct {
	businessKey              string
	labels, memo, attributes []string
}

func (f *tagFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.businessKey, "business-key", "", "the application's own name for what the run is about")
	cmd.Flags().StringArrayVar(&f.labels, "label", nil, "NAME=TEXT; may be repeated")
	cmd.Flags().StringArrayVar(&f.memo, "memo", nil, "NAME=JSON, an entry of the memo; may be repeated")
	cmd.Flags().StringArrayVar(&f.attributes, "attribute", nil, "NAME=JSON, a search attribute; may be repeated")
}

func (f *tagFlags) read(s *session) (tags history.Tags, err error) {
	labels, badLabel := pairs("--label", f.labels, func(text string) ([]byte, error) { return avro.Text(text), nil })
	memo, badMemo := pairs("--memo", f.memo, s.argument)
	attributes, badAttribute := pairs("--attribute", f.attributes, s.argument)
	if tags.BusinessKey = f.businessKey; len(labels) > 0 {
		tags.Labels = avro.MapOf(labels)
	}
	if len(memo) > 0 {
		tags.Memo = avro.MapOf(memo)
	}
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		tags.Attributes = append(tags.Attributes, history.Attribute{Name: name, Value: attributes[name]})
	}
	return tags, cmp.Or(badLabel, badMemo, badAttribute)
}

func pairs(flag string, given []string, read func(string) ([]byte, error)) (map[string][]byte, error) {
	values := map[string][]byte{}
	for _, pair := range given {
		name, text, found := strings.Cut(pair, "=")
		if !found || !utf8.ValidString(pair) {
			return nil, usagef("%s %.40q is not NAME=VALUE in UTF-8", flag, pair)
		}
		var err error
		if values[name], err = read(text); err != nil {
			return nil, usagef("%s %.40s: %w", flag, name, err)
		}
	}
	return values, nil
}

func placementFlags(cmd *cobra.Command, p *history.Placement) {
	cmd.Flags().Func("priority", "a `number` from 0 to 9; a lower one goes first (default 5)", func(text string) error {
		rank, err := strconv.Atoi(text)
		p.Priority = history.PriorityOf(rank)
		return err
	})
	cmd.Flags().StringVar(&p.Key, "fairness-key", "", "whose work it is; tasks with different keys take turns")
	cmd.Flags().IntVar(&p.Weight, "fairness-weight", 0, "how many tasks that key's turn is worth (default 1)")
}
