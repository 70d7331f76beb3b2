//go:build linux

package clustertest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/perdure-dev/perdure/flow"
)

const takers, itemsEach = 50, 2

var (
	pile  = flow.Store[[]int]{Name: "pile"}
	taker = flow.Workflow[flow.None, []int]{Name: "taker"}
)

func takeItems(ctx *flow.Context, _ flow.None) (taken []int, _ error) {
	for range itemsEach {
		item, err := flow.Take(ctx, pile.At("only"), func(items *[]int) (item int, found bool) {
			if found = len(*items) > 0; found {
				item, *items = (*items)[0], (*items)[1:]
			}
			return item, found
		})
		if err != nil {
			return nil, err
		}
		taken = append(taken, item)
	}
	return taken, nil
}

func TestEachItemIsTakenOnceWhileNodesAreKilled(t *testing.T) {
	const items, waves, adders = takers * itemsEach, 4, 4
	random, c := rand.New(rand.NewPCG(*seed, 0)), newCluster(t, 2)
	db, err := sql.Open("pgx", c.postgres.URL)
	must(t, err)
	defer db.Close()
	count := func(rows string) (n int) {
		must(t, db.QueryRowContext(c.ctx, `SELECT count(*) FROM `+rows).Scan(&n))
		return n
	}
	client := c.dial(balancer(c.nodes))
	for _, n := range c.nodes {
		worker := flow.NewWorker(c.dial(n), flow.WorkerConfig{Logger: c.log})
		taker.Handle(worker, takeItems)
		c.run(worker)
	}
	for n := range takers {
		must(t, errOf(taker.Start(c.ctx, client, fmt.Sprint(n), flow.None{})))
	}
	awaitRest := func() {
		c.await("every item to be taken, and every run to doze", func() bool {
			now, err := pile.Read(c.ctx, client, "only")
			return err == nil && len(now.State) == 0 && count(`perdure_tasks WHERE fence >= 0 OR ready_at > 0`) == 0
		})
	}
	awaitRest()

	// Each wave must be taken before the next, whose writes would make up for a lost wake-up.
	var next, added atomic.Int64
	for wave := range int64(waves) {
		var adding sync.WaitGroup
		first, end := next.Load(), (wave+1)*(items-1)/waves
		for range adders {
			adding.Go(func() {
				for item := next.Add(1); item <= end; item = next.Add(1) {
					c.addItem(client, int(item))
					added.Add(1)
				}
			})
		}
		due, victim := first+1+random.Int64N((end-first)/2), c.nodes[wave%2]
		c.await("items to be added", func() bool { return added.Load() >= due })
		victim.kill()
		c.start(victim)
		c.await("the rest of the wave", func() bool { return added.Load() == end })
		adding.Wait()
		next.Store(end)
		awaitRest()
	}

	// The last item's node dies before it can rouse anyone, as the runs are locked, and stays dead.
	lock, err := db.BeginTx(c.ctx, nil)
	must(t, err)
	defer lock.Rollback()
	must(t, errOf(lock.ExecContext(c.ctx, `SELECT FROM perdure_runs FOR UPDATE`)))
	c.addItem(c.dial(c.nodes[0]), items)
	c.nodes[0].kill()
	if count(`perdure_wakeups`) == 0 {
		t.Error("no wake-up was left for the other node")
	}
	must(t, lock.Rollback())
	awaitRest()

	c.await("every run to end", func() bool { return count(`perdure_runs WHERE status = 'running'`) == 0 })
	var taken []int
	for n := range takers {
		got, err := taker.Result(c.ctx, client, fmt.Sprint(n))
		must(t, err)
		taken = append(taken, got...)
	}
	slices.Sort(taken)
	if len(taken) != items || taken[0] != 1 || taken[items-1] != items || len(slices.Compact(slices.Clone(taken))) != items {
		t.Errorf("want each of 1 to %d once, got %v", items, taken)
	}
	if c.nodes[0].broken.Load()+c.nodes[1].broken.Load() == 0 {
		t.Error("no kill cut a request short, so this run shows too little")
	}
}

func (c *cluster) addItem(client *flow.Client, item int) {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	err := persist(ctx, func(err error) bool { return errors.Is(err, flow.ErrUnavailable) }, func() error {
		return errOf(pile.ChangeOnce(ctx, client, "only", fmt.Sprint(item), func(items *[]int) error { *items = append(*items, item); return nil }))
	})
	if err != nil {
		c.fail(fmt.Errorf("adding item %d: %w", item, err))
	}
}
