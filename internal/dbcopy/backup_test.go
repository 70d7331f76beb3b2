package dbcopy_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/sqlite"
)

var double = flow.Workflow[int64, int64]{Name: "double"}

func handleDouble(worker *flow.Worker) {
	double.Handle(worker, func(ctx *flow.Context, n int64) (int64, error) {
		return flow.Step(ctx, "add", func(context.Context) (int64, error) { return n + n, nil })
	})
}

func TestRunsInEveryStateFinishFromABackupTakenUnderLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := open(t, dbtest.SQLite.New(t))
		live.fill()
		stopWorker := live.work(handleDouble)
		ctx, cancel := context.WithCancel(live.ctx)
		var acknowledged atomic.Int64
		var load sync.WaitGroup
		load.Go(func() {
			for n := int64(1); ctx.Err() == nil; n++ {
				if _, err := double.Start(live.ctx, live.client, fmt.Sprint(n), n); err != nil {
					t.Error(err)
					return
				}
				if acknowledged.Store(n); n%25 == 0 {
					time.Sleep(time.Millisecond) // or the clock stands still for a backup that waits its turn to write
				}
			}
		})

		// Only a backup during which commits were made will do.
		var backup dbtest.DB
		var before int64
		for !t.Failed() && (before < 20 || acknowledged.Load() < before+2) {
			time.Sleep(time.Millisecond)
			backup, before = dbtest.SQLite.New(t), acknowledged.Load()
			if err := perdure.Backup(t.Context(), perdure.Config{DB: sqlite.File(live.db.Address)}, backup.Address); err != nil {
				t.Error(err)
			}
		}
		cancel()
		load.Wait()
		stopWorker()
		must(t, live.Close())

		wantEveryTableUsed(t, backup)
		var runs int64
		must(t, backup.SQL(t).QueryRow(`SELECT count(*) FROM perdure_runs WHERE workflow = 'double'`).Scan(&runs))
		if runs < before {
			t.Errorf("%d starts were acknowledged before the backup, which has %d", before, runs)
		}
		restored := open(t, backup)
		restored.work(handleDouble)
		for n := range runs {
			got, err := double.Result(restored.ctx, restored.client, fmt.Sprint(n+1))
			must(t, err)
			equal(t, 2*(n+1), got)
		}
		restored.finish()
	})
}
