package dbcopy_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/perdure-dev/perdure/internal/dbcopy"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/postgres"
	"github.com/perdure-dev/perdure/sqlite"
)

// A move is from a full, stopped deployment to an empty database.
type move struct {
	*testing.T
	from, to dbtest.DB
	report   func(dbcopy.Progress)
}

func moving(t *testing.T, test func(*move)) {
	synctest.Test(t, func(t *testing.T) {
		m := &move{t, dbtest.SQLite.New(t), dbtest.Postgres.New(t), func(dbcopy.Progress) {}}
		old := open(t, m.from)
		old.fill()
		must(t, old.Close())
		test(m)
	})
}

func (m *move) copy(ctx context.Context) error {
	return dbcopy.Copy(ctx, sqlite.File(m.from.Address), "", postgres.URL(m.to.Address), m.report)
}

// wantRefusal also wants the target to be left as it was.
func (m *move) wantRefusal(ctx context.Context, reason string) {
	m.Helper()
	before := dump(m.T, m.to)
	if err := m.copy(ctx); err == nil || !strings.Contains(err.Error(), reason) {
		m.Errorf("want an error with %q, got %v", reason, err)
	}
	equal(m.T, before, dump(m.T, m.to))
}

func (m *move) execute(db dbtest.DB, statements string) {
	m.Helper()
	_, err := db.SQL(m).Exec(statements)
	must(m.T, err)
}

// once acts when the rows of a table have been copied.
func (m *move) once(table string, act func()) {
	m.report = func(p dbcopy.Progress) {
		if p.Table == table && p.Done && !p.Verifying {
			act()
		}
	}
}

func TestRunsInEveryStateFinishAfterACopy(t *testing.T) {
	moving(t, func(m *move) {
		tables, before := wantEveryTableUsed(m.T, m.from), dump(m.T, m.from)
		var reports, verified int
		m.report = func(p dbcopy.Progress) {
			if reports++; p.Verifying {
				verified += int(p.Rows)
			}
		}
		must(m.T, m.copy(m.Context()))
		equal(m.T, [2]int{2 * len(tables), len(before)}, [2]int{reports, verified})
		equal(m.T, before, dump(m.T, m.from))
		equal(m.T, before, dump(m.T, m.to))
		open(m.T, m.to).finish()
	})
}

func TestMessagesSentAfterACopyFollowThoseInIt(t *testing.T) {
	moving(t, func(m *move) {
		must(m.T, m.copy(m.Context()))
		var follows bool
		const query = `SELECT nextval(pg_get_serial_sequence('perdure_messages', 'id')) > max(id) FROM perdure_messages`
		must(m.T, m.to.SQL(m).QueryRow(query).Scan(&follows))
		equal(m.T, true, follows)
	})
}

func TestACopyIsRefusedWhileAnEngineRuns(t *testing.T) {
	moving(t, func(m *move) {
		running := open(m.T, m.from)
		_, err := reach.Result(running.ctx, running.client, "child") // the engine is idle once it has delivered the post
		equal(m.T, true, err != nil)
		synctest.Wait()
		before := dump(m.T, m.from)
		m.wantRefusal(m.Context(), "stop it first")
		equal(m.T, before, dump(m.T, m.from))
		must(m.T, running.Close())

		m.once("perdure_runs", func() { running = open(m.T, m.from) })
		m.wantRefusal(m.Context(), "stop it first")
	})
}

func TestAUsedTargetIsRefusedWithoutWaitingForItsLocks(t *testing.T) {
	moving(t, func(m *move) {
		_, err := reach.Start(m.Context(), open(m.T, m.to).client, "theirs", "")
		must(m.T, err)
		busy, err := m.to.SQL(m).Begin()
		must(m.T, err)
		defer busy.Rollback()
		_, err = busy.Exec(`LOCK perdure_history, perdure_runs IN ROW EXCLUSIVE MODE`)
		must(m.T, err)
		m.to.Address += "&lock_timeout=1s"
		m.wantRefusal(m.Context(), "already in use")
	})
}

func TestATableThatTheTargetLacksIsNotLeftBehind(t *testing.T) {
	moving(t, func(m *move) {
		m.execute(m.from, `CREATE TABLE perdure_extra (n INTEGER)`)
		m.wantRefusal(m.Context(), "differ in their tables")
	})
}

func TestAnEmptyFileIsNoSource(t *testing.T) {
	m := &move{T: t, from: dbtest.SQLite.New(t), to: dbtest.Postgres.New(t)}
	m.wantRefusal(t.Context(), m.from.Address)
	must(t, os.WriteFile(m.from.Address, nil, 0o600))
	m.wantRefusal(t.Context(), "not a Perdure database")
	data, err := os.ReadFile(m.from.Address)
	must(t, err)
	equal(t, 0, len(data))
}

func TestAnInterruptedCopyCanBeMadeAgain(t *testing.T) {
	moving(t, func(m *move) {
		ctx, cancel := context.WithCancel(m.Context())
		defer cancel()
		m.once("perdure_runs", cancel)
		m.wantRefusal(ctx, "nothing was copied")
		must(m.T, m.copy(m.Context()))
		equal(m.T, dump(m.T, m.from), dump(m.T, m.to))
	})
}

func TestVerificationCatchesADifference(t *testing.T) {
	moving(t, func(m *move) {
		dump(m.T, m.to) // installs the tables
		for _, damage := range []string{
			`NEW.version := NEW.version + 1`,
			`NEW.run_id := set_bit(NEW.run_id, 127, 1 - get_bit(NEW.run_id, 127))`,
			`NEW.parked := ''`, // from NULL
			`SELECT NEW.queue, NEW.workflow INTO NEW.workflow, NEW.queue`,
			`RETURN NULL`,
		} {
			m.execute(m.to, `CREATE OR REPLACE FUNCTION damage() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN `+damage+`; RETURN NEW; END $$;
				CREATE OR REPLACE TRIGGER damage BEFORE INSERT ON perdure_runs FOR EACH ROW WHEN (NEW.workflow_id = 'sleeping') EXECUTE FUNCTION damage()`)
			m.wantRefusal(m.Context(), "perdure_runs: the copy's")
		}
		m.execute(m.to, `DROP TRIGGER damage ON perdure_runs`)
		m.once("perdure_inbox", func() { m.execute(m.from, `DELETE FROM perdure_inbox`) })
		m.wantRefusal(m.Context(), "perdure_inbox: the copy's 1 rows differ from the source's 0")
	})
}

func TestACopyIsCommittedSynchronously(t *testing.T) {
	moving(t, func(m *move) {
		dump(m.T, m.to)
		m.execute(m.to, `CREATE FUNCTION insist() RETURNS trigger LANGUAGE plpgsql AS
			$$ BEGIN ASSERT current_setting('synchronous_commit') = 'on'; RETURN NULL; END $$;
			CREATE CONSTRAINT TRIGGER insist AFTER INSERT ON perdure_runs INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION insist()`)
		m.to.Address += "&synchronous_commit=off"
		must(m.T, m.copy(m.Context()))
	})
}
