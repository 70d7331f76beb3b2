package store_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/store"
)

// outlasting are the tables that keep their rows when a run or namespace goes, and why.
var outlasting = map[string]string{
	"perdure_payloads":      "they expire, and cleanup deletes them",
	"perdure_payload_parts": "they go with their payload",
	"perdure_backup_holds":  "they belong to no namespace",
}

// plant puts a row in every table, whichever there are. Each bears the mark: a number
// that is the run's key, and is in the namespace's name.
func (f fixture) plant(mark int64, only func(store.Table) bool) {
	f.Helper()
	tables, err := f.Tables(f.Context())
	f.must(err)
	id := history.NewRunID(mark, 0)
	for _, table := range slices.DeleteFunc(tables, func(t store.Table) bool { return !only(t) }) {
		var places []string
		var args []any
		for i, column := range table.Columns {
			places = append(places, fmt.Sprint("$", i+1))
			value := map[string]any{"run_id": id[:], "owner": id.String(), "settings": []byte{0xa0}, "payload_policy": []byte{0xa0}}[column]
			if table.Name == "perdure_payloads" && column == "state" {
				value = "ready"
			} else if value == nil {
				value = map[string]any{"i": mark, "b": []byte{}, "t": fmt.Sprint("n", mark)}[f.typeOf(table.Name, column)]
			}
			args = append(args, value)
		}
		_, err := f.Exec(f.Context(), fmt.Sprintf(`INSERT INTO %s ("%s") VALUES (%s)`, table.Name, strings.Join(table.Columns, `", "`), strings.Join(places, ", ")), args...)
		f.must(err)
	}
}

// typeOf returns i, b or t for an integer, bytes or text.
func (f fixture) typeOf(table, column string) (letter string) {
	query := `SELECT lower(type) FROM pragma_table_info($1) WHERE name = $2`
	if f.Dialect() == store.PostgreSQL {
		query = `SELECT replace(replace(data_type, 'big', ''), 'small', '') FROM information_schema.columns WHERE table_schema = current_schema() AND table_name = $1 AND column_name = $2`
	}
	f.must(f.Query(f.Context(), query, []any{table, column}, func(row store.Row) (bool, error) { return false, row.Scan(&letter) }))
	return letter[:1]
}

// rowsOf returns those with the mark, each of which starts with its table's name.
func (f fixture) rowsOf(mark int64) []string {
	return slices.DeleteFunc(f.dump(), func(row string) bool { return !strings.Contains(row, fmt.Sprint(mark)) })
}

const doomed, spared = 31771, 31772

func everyTable(store.Table) bool { return true }

func (f fixture) wantOnlyOutlasting(others []string) {
	f.Helper()
	for _, row := range f.rowsOf(doomed) {
		if table, _, _ := strings.Cut(row, "["); outlasting[table] == "" {
			f.Errorf("%s is left; delete it, or say in outlasting why it stays", row)
		}
	}
	f.equal(others, f.rowsOf(spared))
	payload, err := f.Payload(f.Context(), fmt.Sprint("n", doomed), fmt.Sprint("n", doomed))
	f.must(err)
	f.equal(epoch, payload.ExpiresAt)
}

func TestPurgeLeavesNothingOfANamespace(t *testing.T) {
	onEach(t, func(f fixture) {
		f.plant(doomed, everyTable)
		f.plant(spared, everyTable)
		others, name := f.rowsOf(spared), fmt.Sprint("n", doomed)
		var batch []*store.Write
		for key := range int64(501) { // more than go at once
			w := start(key+1, fmt.Sprint(key), func(w *store.Write) { w.After.Namespace, w.Sent = name, []store.Letter{{}} })
			batch = append(batch, w)
		}
		f.commit(batch)
		n, err := f.Namespace(f.Context(), name)
		f.must(err)
		counts, err := f.Purge(f.Context(), *n, epoch)
		f.must(errors.Join(err, f.RemoveNamespace(f.Context(), *n)))
		f.equal([]int64{502, 502, 1}, []int64{counts["runs"], counts["messages"], counts["payloads"]})
		f.wantOnlyOutlasting(others)

		// A slower engine must not purge the next namespace of that name.
		_, err = f.ChangeNamespace(f.Context(), name, func(*store.Namespace) bool { return true })
		f.must(err)
		_, err = f.Purge(f.Context(), *n, epoch)
		f.equal(true, errors.Is(err, store.ErrPurged))
	})
}

func TestRemoveRunsLeavesNothingOfThem(t *testing.T) {
	onEach(t, func(f fixture) {
		f.plant(doomed, func(t store.Table) bool {
			return t.Name == "perdure_payloads" || slices.ContainsFunc(t.Columns, func(c string) bool { return c == "run" || c == "run_id" || c == "owner" })
		})
		f.plant(spared, everyTable)
		archived := f.write(start(5, "kept", func(w *store.Write) { w.After.Detail = kernel.ArchivedDetail }))
		before, others, run := f.dump(), f.rowsOf(spared), history.NewRunID(doomed, 0)
		f.equal(true, errors.Is(f.RemoveRuns(f.Context(), "default", []history.RunID{run, archived.After.ID}, epoch), store.ErrArchived))
		f.equal(before, f.dump())
		f.must(f.RemoveRuns(f.Context(), "default", []history.RunID{run}, epoch))
		f.wantOnlyOutlasting(others)
	})
}
