package replay

import (
	"cmp"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// UpsertMemo is a step, unless it is refused.
func (x *Execution) UpsertMemo(entries history.Payload, site string) error {
	command := &protocol.UpsertMemo{Entries: entries, Site: site}
	merged, err := protocol.MergeMemo(x.Tags.Memo, entries)
	if err := cmp.Or(err, command.Check()); err != nil {
		return err
	}
	command.Step, x.Tags.Memo = x.nextStep(), merged
	x.mark(label{kind: protocol.KindMemo}, site, command)
	return nil
}

// UpsertAttributes is a step, unless it is refused.
func (x *Execution) UpsertAttributes(changes history.Attributes, site string) error {
	command := &protocol.UpsertAttributes{Attributes: changes, Site: site}
	merged, err := protocol.MergeAttributes(x.Tags.Attributes, changes)
	if err := cmp.Or(err, command.Check()); err != nil {
		return err
	}
	command.Step, x.Tags.Attributes = x.nextStep(), merged
	x.mark(label{kind: protocol.KindAttributes}, site, command)
	return nil
}
