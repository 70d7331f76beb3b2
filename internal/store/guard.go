package store

import (
	"context"
	"slices"
)

// IsGuarded reports whether a batch needs [Tx.CommitGuarded].
func IsGuarded(writes []*Write) bool {
	return slices.ContainsFunc(writes, func(w *Write) bool { return len(w.Stores)+len(w.Caps) > 0 })
}

// CommitGuarded gives commit the writes whose stores are as they expect and whose caps have room, and
// loses the rest. It then changes the stores, and spends the rates, of those whose own guards matched.
func (tx Tx) CommitGuarded(ctx context.Context, dialect Dialect, writes []*Write, commit func([]*Write) error) error {
	if !IsGuarded(writes) {
		return commit(writes)
	}
	var admitted []*Write
	locked, caps := map[string]bool{}, capLedger{}
	for _, w := range writes {
		fits, err := caps.admit(ctx, tx, dialect, w.Caps)
		if w.Lost = !fits; err != nil {
			return err
		}
		for _, write := range w.Stores {
			owner := ownerOf(write.Wakeup.Namespace, write.Wakeup.Topic)
			current, err := tx.lockStore(ctx, write, dialect.skipLocked)
			if err != nil {
				return err
			}
			w.Lost, locked[owner] = w.Lost || !current || locked[owner], true
		}
		if !w.Lost {
			admitted = append(admitted, w)
		}
	}
	err := commit(admitted)
	admitted = slices.DeleteFunc(admitted, func(w *Write) bool { return w.Lost })
	for _, w := range admitted {
		for i := 0; i < len(w.Stores) && err == nil; i++ {
			err = tx.writeStore(ctx, w.Stores[i])
		}
	}
	if err != nil {
		return err
	}
	return caps.spend(ctx, tx, admitted)
}
