package sqlite

import (
	"context"
	"os"
	"strconv"
	"time"

	"github.com/gofrs/flock"
)

// Each open engine holds the lock of one numbered slot, and marks its workers'
// leases with that number. The system frees the lock when the process ends,
// however it ends, so a free slot's leases belong to no one. Slots are reused
// and their files never removed, which leaves nothing to race over.

func (d *driver) lockFile(suffix string) *flock.Flock {
	return flock.New(d.path + "-lock" + suffix)
}

func (d *driver) takeSlot() error {
	for slot := 1; ; slot++ {
		node := strconv.Itoa(slot)
		lock := d.lockFile(node)
		if taken, err := lock.TryLock(); err != nil {
			return err
		} else if taken {
			d.node, d.slot = node, lock
			return nil
		}
	}
}

func (d *driver) Node() string { return d.node }

func (d *driver) Gone(node string) bool {
	if node == d.node {
		return true
	}
	lock := d.lockFile(node)
	defer lock.Close()
	free, _ := lock.TryLock() // if in doubt, its leases expire in their own time
	return free
}

// Alone reports whether no other engine has the file open.
func (d *driver) Alone() bool {
	for slot := 1; ; slot++ {
		node := strconv.Itoa(slot)
		if _, err := os.Stat(d.lockFile(node).Path()); err != nil {
			return true
		} else if !d.Gone(node) {
			return false
		}
	}
}

// lockSchema keeps other processes from migrating the file at the same time.
func (d *driver) lockSchema(ctx context.Context) (unlock func(), err error) {
	lock := d.lockFile("")
	_, err = lock.TryLockContext(ctx, 5*time.Millisecond)
	return func() { _ = lock.Close() }, err
}
