package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"regexp"
	"strings"
)

// A RowWriter applies writes with a prepared statement for each row. That suits
// a database in the same process, where a statement costs no round trip.
type RowWriter struct {
	checkRun, insertRun, countRun, updateRun *sql.Stmt
	wakeRun, supersedeRun                    *sql.Stmt
	insertEvents, putTask, removeTask        *sql.Stmt
	checkMessage, send, consume              *sql.Stmt
	hold, clearInbox                         *sql.Stmt
	keepPayload, insertOwner                 *sql.Stmt
	insertRequest, putAttributes             *sql.Stmt
	clearSearch, insertSearchKey             *sql.Stmt

	prepared []*sql.Stmt
}

// numbered matches the placeholders that SQLite's driver is slower to bind.
var numbered = regexp.MustCompile(`\$\d+`)

// NewRowWriter prepares the statements on the connection that will write.
func NewRowWriter(ctx context.Context, conn *sql.Conn) (*RowWriter, error) {
	var prepared []*sql.Stmt
	var failed error
	prepare := func(query string) (statement *sql.Stmt) {
		if failed != nil {
			return nil
		}
		if statement, failed = conn.PrepareContext(ctx, numbered.ReplaceAllString(query, "?")); failed == nil {
			prepared = append(prepared, statement)
		}
		return statement
	}
	rw := &RowWriter{
		checkRun:        prepare(`SELECT EXISTS (SELECT 1 FROM perdure_runs WHERE id = ? AND version = ?)`),
		insertRun:       prepare(insertRun),
		countRun:        prepare(`UPDATE perdure_runs SET version = ?, last_event = ?, seen_event = ? WHERE id = ? AND version = ?`),
		wakeRun:         prepare(`UPDATE perdure_runs SET version = ?, last_event = ?, seen_event = ?, wake_at = ? WHERE id = ? AND version = ?`),
		updateRun:       prepare(updateRun),
		supersedeRun:    prepare(supersedeRun),
		insertEvents:    prepare(insertEvents),
		putTask:         prepare(strings.Replace(insertTask, "INSERT", "INSERT OR REPLACE", 1)),
		removeTask:      prepare(`DELETE FROM perdure_tasks WHERE run = ? AND step = ?`),
		hold:            prepare(insertHeld),
		checkMessage:    prepare(`SELECT EXISTS (SELECT 1 FROM perdure_messages WHERE id = ?)`),
		send:            prepare(insertMessage),
		consume:         prepare(`DELETE FROM perdure_messages WHERE id = ?`),
		insertRequest:   prepare(insertRequest),
		putAttributes:   prepare(putAttributes),
		clearSearch:     prepare(`DELETE FROM perdure_search WHERE run = ?`),
		insertSearchKey: prepare(insertSearchKey),
		keepPayload:     prepare(keepPayload),
		insertOwner:     prepare(insertOwner),
		clearInbox:      prepare(`DELETE FROM perdure_inbox WHERE run = ?`),
	}
	if rw.prepared = prepared; failed != nil {
		return nil, errors.Join(failed, rw.Close())
	}
	return rw, nil
}

// Close must come before the connection's, which database/sql would otherwise
// leave half closed: SQLite keeps a file open while any statement on it is.
func (rw *RowWriter) Close() (err error) {
	for _, statement := range rw.prepared {
		err = errors.Join(err, statement.Close())
	}
	return err
}

// Apply runs the write within the connection's open transaction.
func (rw *RowWriter) Apply(ctx context.Context, w *Write) error {
	matched, err := rw.guard(ctx, w)
	if w.Lost = !matched; w.Lost {
		return err
	}
	for _, companion := range w.Companions {
		if err := rw.Apply(ctx, companion); err != nil || companion.Lost {
			return cmp.Or(err, errors.New("two runs drew the same key"))
		}
	}
	for _, id := range w.Consumed {
		if _, err := rw.consume.ExecContext(ctx, id); err != nil {
			return err
		}
	}
	for _, m := range w.Sent {
		if _, err := rw.send.ExecContext(ctx, w.message(m)...); err != nil {
			return err
		}
	}
	if w.After.Last > w.Before.Last {
		if _, err := rw.insertEvents.ExecContext(ctx, w.newEvents()...); err != nil {
			return err
		}
	}
	if w.clearsInbox() {
		if _, err := rw.clearInbox.ExecContext(ctx, w.key()); err != nil {
			return err
		}
	}
	if len(w.Held) > 0 {
		if _, err := rw.hold.ExecContext(ctx, w.newlyHeld()...); err != nil {
			return err
		}
	}
	for request := range w.Requests {
		if _, err := rw.insertRequest.ExecContext(ctx, w.request(request)...); err != nil {
			return err
		}
	}
	if w.Attributes != nil {
		if err := rw.index(ctx, w); err != nil {
			return err
		}
	}
	for _, id := range w.Claims() {
		if _, err := rw.keepPayload.ExecContext(ctx, id); err != nil {
			return err
		}
		if _, err := rw.insertOwner.ExecContext(ctx, w.owner(id)...); err != nil {
			return err
		}
	}
	for _, t := range w.Tasks {
		if t.Removed {
			_, err = rw.removeTask.ExecContext(ctx, w.key(), int64(t.Step))
		} else {
			_, err = rw.putTask.ExecContext(ctx, w.task(t)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (rw *RowWriter) index(ctx context.Context, w *Write) error {
	_, err := rw.putAttributes.ExecContext(ctx, w.attributes()...)
	if err == nil && !w.creates() {
		_, err = rw.clearSearch.ExecContext(ctx, w.key())
	}
	for _, key := range w.searchKeys() {
		if err == nil {
			_, err = rw.insertSearchKey.ExecContext(ctx, key...)
		}
	}
	return err
}

// guard writes the run's row, and reports whether it was as the write expects.
func (rw *RowWriter) guard(ctx context.Context, w *Write) (matched bool, err error) {
	r := &w.After
	var result sql.Result
	for _, id := range w.Consumed {
		if err := rw.checkMessage.QueryRowContext(ctx, id).Scan(&matched); !matched {
			return false, err
		}
	}
	switch {
	case r.ID.IsZero():
		return true, nil
	case w.onlyChecks():
		err = rw.checkRun.QueryRowContext(ctx, w.key(), r.Version).Scan(&matched)
		return matched, err
	case w.creates():
		result, err = rw.insertRun.ExecContext(ctx, w.newRun()...)
	case r.Successor != w.Before.Successor:
		result, err = rw.supersedeRun.ExecContext(ctx, w.changedRun()...)
	case w.onlyAdvances() && r.WakeAt != w.Before.WakeAt:
		result, err = rw.wakeRun.ExecContext(ctx, r.Version, r.Last, r.Seen, int64(r.WakeAt), w.key(), w.Before.Version)
	case w.onlyAdvances():
		result, err = rw.countRun.ExecContext(ctx, r.Version, r.Last, r.Seen, w.key(), w.Before.Version)
	default:
		result, err = rw.updateRun.ExecContext(ctx, w.changedRun()...)
	}
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows == 1, err
}
