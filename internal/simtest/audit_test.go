package simtest

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// checkCommit looks at each commit that reached the database, whatever its engine was told.
func (s *sim) checkCommit(writes []*store.Write, err error) {
	if err != nil {
		s.Errorf("the database refused a commit: %v", err)
		return
	}
	capped := false
	for _, w := range writes {
		if w.Lost || w.After.Version == w.Before.Version {
			continue
		}
		if _, again := s.first.LoadOrStore(fmt.Sprint(w.After.Namespace, w.After.ID, " left version ", w.Before.Version), true); again {
			s.Errorf("two commits followed version %d of %s", w.Before.Version, w.After.WorkflowID)
		}
		if w.Before.Version > 0 && w.Before.Status != protocol.Running && w.After.Status != w.Before.Status {
			s.Errorf("%s was %s, and became %s", w.After.WorkflowID, w.Before.Status, w.After.Status)
		}
		if w.After.Parked != nil {
			s.Errorf("%s was parked: %+v", w.After.WorkflowID, *w.After.Parked)
		}
		capped = capped || slices.ContainsFunc(w.Tasks, func(t store.TaskWrite) bool { return t.Placement.Key == cappedKey })
	}
	if !capped {
		return
	}
	if leased := s.countRows(`perdure_tasks WHERE fence > 0 AND lane = '` + cappedKey + `'`); leased > capacity {
		s.Errorf("%d tasks are leased under a cap of %d", leased, capacity)
	}
}

func (s *sim) countRows(from string) (count int) {
	err := s.driver.Query(context.Background(), `SELECT count(*) FROM `+from, nil, func(row store.Row) (bool, error) { return false, row.Scan(&count) })
	if err != nil {
		s.Error(err)
	}
	return count
}

// audit is for when every story has ended.
func (s *sim) audit() {
	for _, work := range []string{`perdure_runs WHERE closed_at = 0`, `perdure_tasks`, `perdure_messages`, `perdure_inbox`} {
		for deadline := time.Now().Add(patience); s.countRows(work) > 0; time.Sleep(2 * time.Second) {
			if time.Now().After(deadline) {
				s.Fatalf("rows are left in %s:\n%s", work, s.dump(strings.Fields(work)[0]))
			}
		}
	}
	s.shutDown()
	s.idle.Store(true)
	n := s.openNode(s.driver)
	defer n.engine.Close()
	s.replayAll(n.client(home))
	s.replayAll(n.client(abroad))
	s.forgetAll(n.client(home))
}

// replayAll has the witness see every Go run once more, from its stored history alone.
func (s *sim) replayAll(client *flow.Client) {
	runs, err := collect(client.Runs(s.ctx, flow.Filter{}))
	s.must(err)
	withCode := map[string]int{}
	byQueue := map[string]fstest.MapFS{"default": {}, embeddedQueue: {}, foreign.Queue: {}}
	for _, run := range runs {
		bundle, err := client.Export(s.ctx, run.WorkflowID, flow.ExportOptions{RunID: run.RunID})
		s.must(err)
		byQueue[run.Queue][run.RunID+".json"] = &fstest.MapFile{Data: bundle}
		if run.Workflow != protocol.ActivityHost && run.Workflow != protocol.CallHost {
			withCode[run.Queue]++
		}
	}
	for queue, handle := range map[string]func(*staff){"default": (*staff).handleAll, embeddedQueue: (*staff).handleEmbedded} {
		if len(byQueue[queue]) == 0 {
			continue
		}
		st := s.newStaff("gate", client, flow.WorkerConfig{Queue: queue})
		handle(st)
		st.handleAbroad()
		report, err := st.Check(s.ctx, flow.CheckOptions{Bundles: byQueue[queue], AllBuilds: true})
		if s.must(err); report.Verdict != "ok" || report.Checked != withCode[queue] {
			s.Error(report)
		}
	}
}

// lasting are the tables that retention does not empty.
var lasting = []string{"perdure_namespaces", "perdure_rollouts", "perdure_workers", "perdure_effects", "perdure_payload_cleanups"}

// forgetAll checks that retention and the deletion of a namespace leave nothing behind.
func (s *sim) forgetAll(client *flow.Client) {
	s.must(client.PutNamespace(s.ctx, flow.Namespace{Name: home, Retention: 2 * time.Hour}))
	s.must(client.DeleteNamespace(s.ctx, abroad))
	time.Sleep(25 * time.Hour)
	s.must(errOf(shelf.Change(s.ctx, client, "last", func(*stock) error { return nil }))) // a write is what removes old keys
	s.must(shelf.Delete(s.ctx, client, "last"))
	time.Sleep(time.Hour)
	tables, err := store.New(s.driver).Tables(s.ctx)
	s.must(err)
	ofEffects := s.countRows(`perdure_payloads WHERE id IN (SELECT payload FROM perdure_payload_owners WHERE owner LIKE '% effect %')`)
	for _, table := range tables {
		if !slices.Contains(lasting, table.Name) && !strings.HasPrefix(table.Name, "perdure_payload") && s.countRows(table.Name) > 0 {
			s.Errorf("retention left:\n%s", s.dump(table.Name))
		}
	}
	if s.countRows("perdure_payloads") != ofEffects || s.countObjects() != ofEffects {
		s.Errorf("cleanup left %d objects, and:\n%s", s.countObjects(), s.dump("perdure_payload"))
	}
}

func (s *sim) countObjects() (count int) {
	if s.driver.Folder() == "" {
		return s.countRows("perdure_payload_parts") // each is one part
	}
	_ = filepath.WalkDir(s.driver.Folder(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			count++
		}
		return nil
	})
	return count
}

func (s *sim) dump(prefix string) (text string) {
	for _, line := range dbtest.Dump(s, s.driver) {
		if strings.HasPrefix(line, prefix) {
			text += fmt.Sprintf("%.300s\n", line)
		}
	}
	return text
}
