package store

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A cap on concurrency counts the leases themselves, so whatever ends a lease frees its place. A cap
// on a rate is one row, which each task moves on by its share of time.

// burst is how far ahead of its rate a cap may run, so that a fast one needs no commit for each task.
const burst = 100 * time.Millisecond

// A Cap is one as it applies to a task, at a time.
type Cap struct {
	protocol.Cap
	Namespace string
	Now       history.Time
}

// scope has the rate in it, so that a new rate owes nothing to the old.
func (c Cap) scope() string { return fmt.Sprintf("%d %q %q %d", c.Kind(), c.Queue, c.Key, c.Gap()) }

// Usage is how much of a cap is taken.
type Usage struct {
	Leased int          // up to its concurrency
	FreeAt history.Time // when its rate has had time for every task so far
}

// Room returns how many more tasks it lets through. If its rate allows none, until says when it will.
func (c Cap) Room(u Usage) (room int, until history.Time) {
	if room = math.MaxInt; c.Concurrency > 0 {
		room = c.Concurrency - u.Leased
	}
	if c.Rate == 0 {
		return room, 0
	}
	if slack := burst - max(u.FreeAt.Sub(c.Now), 0); slack >= 0 {
		return min(room, int(slack/c.Gap())+1), 0
	}
	return 0, u.FreeAt.Add(-burst)
}

func (c Cap) usage() (query string, args params) {
	args = params{c.Namespace, c.scope(), int64(c.Kind()), c.Concurrency}
	where := ""
	if c.Queue != "" {
		where += " AND queue = " + args.add(c.Queue)
	}
	if c.Key != "" {
		where += " AND lane = " + args.add(c.Key)
	}
	return `SELECT count(*), coalesce((SELECT free_at FROM perdure_rates WHERE namespace = $1 AND scope = $2), 0)
		FROM (SELECT 1 FROM perdure_tasks WHERE fence > 0 AND namespace = $1 AND kind = $3` + where + ` LIMIT $4) leased`, args
}

// Usage is a hint. The commit of a lease looks again.
func (s *Store) Usage(ctx context.Context, c Cap) (u Usage, err error) {
	query, args := c.usage()
	err = s.Query(ctx, query, args, func(row Row) (bool, error) { return false, row.Scan(&u.Leased, &u.FreeAt) })
	return u, err
}

// A capLedger is one commit's account of each cap, by namespace and scope.
type capLedger map[[2]string]*capAccount

type capAccount struct {
	Cap
	Usage
	admitted, spent int
}

func (l capLedger) admit(ctx context.Context, tx Tx, dialect Dialect, caps []Cap) (bool, error) {
	for _, c := range caps {
		account := l[[2]string{c.Namespace, c.scope()}]
		if account == nil {
			// To wait for another node's commit would hold up the whole batch.
			var locked bool
			if err := tx.QueryRow(ctx, dialect.tryLock, "caps of "+c.Namespace).Scan(&locked); !locked {
				return false, err
			}
			account = &capAccount{Cap: c}
			query, args := c.usage()
			if err := tx.QueryRow(ctx, query, args...).Scan(&account.Leased, &account.FreeAt); err != nil {
				return false, err
			}
			l[[2]string{c.Namespace, c.scope()}] = account
		}
		if room, _ := account.Room(account.Usage); account.admitted >= room {
			return false, nil
		}
		account.admitted++
	}
	return true, nil
}

func (l capLedger) spend(ctx context.Context, tx Tx, committed []*Write) error {
	for _, w := range committed {
		for _, c := range w.Caps {
			l[[2]string{c.Namespace, c.scope()}].spent++
		}
	}
	for _, a := range l {
		if a.spent == 0 || a.Rate == 0 {
			continue
		}
		freeAt := max(a.FreeAt, a.Now).Add(time.Duration(a.spent) * a.Gap())
		if _, err := tx.exec(ctx, `DELETE FROM perdure_rates WHERE namespace = $1 AND free_at < $2`, a.Namespace, int64(a.Now)); err != nil {
			return err
		}
		if _, err := tx.exec(ctx, `INSERT INTO perdure_rates (namespace, scope, free_at) VALUES ($1, $2, $3)
			ON CONFLICT (namespace, scope) DO UPDATE SET free_at = excluded.free_at`, a.Namespace, a.scope(), int64(freeAt)); err != nil {
			return err
		}
	}
	return nil
}
