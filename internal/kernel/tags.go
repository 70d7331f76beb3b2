package kernel

import (
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// An upsert has been through [transition.tally], so it is known to fit.

func (t *transition) upsertMemo(c *protocol.UpsertMemo) {
	merged, _ := protocol.MergeMemo(t.tags.Memo, c.Entries)
	t.record(&history.MemoUpserted{Step: c.Step, Entries: c.Entries, Merged: merged, Site: c.Site})
}

func (t *transition) upsertAttributes(c *protocol.UpsertAttributes) {
	merged, _ := protocol.MergeAttributes(t.tags.Attributes, c.Attributes)
	t.record(&history.SearchAttributesUpserted{Step: c.Step, Attributes: c.Attributes, Merged: merged, Site: c.Site})
	t.Attributes = &merged
}
