package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/bench"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
	"github.com/perdure-dev/perdure/postgres"
	"github.com/perdure-dev/perdure/sqlite"
)

const million = 1_000_000

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func onEachDatabase(b *testing.B, measure func(*testing.B, site, perdure.Database)) {
	b.Run("sqlite", func(b *testing.B) {
		at := site{Dir: b.TempDir()}
		measure(b, at, sqlite.File(filepath.Join(at.Dir, "perdure.db")))
	})
	b.Run("postgres", func(b *testing.B) {
		server, err := dbtest.StartServer()
		if dbtest.Missing(err) {
			b.Skip(err)
		}
		check(b, err)
		defer server.Close()
		measure(b, site{Dir: b.TempDir(), Postgres: server.URL}, postgres.URL(server.URL))
	})
}

// fill stores a million runs that the kernel has made, one a second until now. Only the engine's cache is passed by.
func fill(b *testing.B, db perdure.Database, run func(i int) (protocol.StartRequest, protocol.Command)) {
	driver, err := db.Open(b.Context())
	check(b, err)
	defer driver.Close()
	env, began := kernel.Env{Limits: protocol.Limits{}.WithDefaults()}, history.TimeOf(time.Now().Add(-million*time.Second))
	var writes []*store.Write
	for i := range million {
		start, command := run(i)
		now, w := began.Add(time.Duration(i)*time.Second), new(store.Write)
		start.WorkflowID, start.Input = fmt.Sprintf("run-%07d", i), avro.List()
		state := kernel.New(kernel.Key{Namespace: protocol.DefaultNamespace, WorkflowID: start.WorkflowID})
		apply := func(in kernel.Input) {
			change, err := state.Apply(in, now, &env)
			check(b, err)
			for _, e := range change.Events {
				w.Events.Append(e)
			}
			if change.Attributes != nil {
				w.Attributes = change.Attributes
			}
		}
		apply(kernel.Start{StartRequest: start, RunID: history.NewRunID(history.FirstKey(now), uint64(i))})
		apply(kernel.Grant{Terms: kernel.Terms{Term: time.Minute}})
		apply(kernel.Advance{AdvanceRequest: protocol.AdvanceRequest{Lease: state.Assignment(0).Lease, Seen: state.Run.Last, Commands: []protocol.Command{command}}})
		if w.After, writes = state.Run, append(writes, w); len(writes) == 2000 {
			check(b, driver.Commit(b.Context(), writes))
			writes = nil
		}
	}
}

func sleepForAYear() protocol.Command {
	return &protocol.StartTimer{Step: 1, Deadline: protocol.Deadline{After: 365 * 24 * time.Hour}}
}

// variedRun makes most values common, and some both rare and old, which is the worst case for a list that is newest first.
func variedRun(i int) (protocol.StartRequest, protocol.Command) {
	start := protocol.StartRequest{Workflow: fmt.Sprint("type-", i%20), Queue: fmt.Sprint("queue-", i%4)}
	start.BusinessKey = fmt.Sprint("customer-", i%50_000)
	region := []string{"eu", "us", "asia"}[i%3]
	if i < 100 {
		start.Workflow, start.Queue, region = "retired", "retired", "moon"
	}
	start.Attributes = history.Attributes{{Name: "Region", Value: avro.Text(region)}, {Name: "Total", Value: avro.Integer(int64(i) * 7919 % 100_000)}}
	switch {
	case i%1000 == 7:
		return start, &protocol.FailWorkflow{Failure: history.Failure{Message: "declined"}}
	case i%50 == 1:
		return start, sleepForAYear()
	}
	return start, &protocol.CompleteWorkflow{Result: []byte(avro.NullFrame)}
}

func listed(b *testing.B, server *server, query string) int {
	request, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, "http://"+server.address+"/api/workflows?query="+url.QueryEscape(query), nil)
	request.Header.Set("X-Durable-Workflow-Control-Plane-Version", "2")
	response, err := http.DefaultClient.Do(request)
	check(b, err)
	defer response.Body.Close()
	var page struct {
		Message string
		Count   int `json:"workflow_count"`
	}
	if check(b, json.NewDecoder(response.Body).Decode(&page)); response.StatusCode != http.StatusOK {
		b.Fatal(page.Message)
	}
	return page.Count
}

// BenchmarkMillionRuns times the first page of each list, over HTTP, and the pages of the web UI.
func BenchmarkMillionRuns(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, at site, db perdure.Database) {
		fill(b, db, variedRun)
		server, err := servePerdure(b.Context(), at)
		check(b, err)
		defer server.kill()
		client, err := flow.Dial(flow.Remote{URL: "http://" + server.address})
		check(b, err)
		check(b, flow.Attribute[string]{Name: "Region"}.Register(b.Context(), client))
		check(b, flow.Attribute[int]{Name: "Total"}.Register(b.Context(), client))
		weekAgo := time.Now().AddDate(0, 0, -7).UTC().Format(time.RFC3339)
		for _, list := range []struct {
			name, query string
			rows        int
		}{
			{"all", ``, 50},
			{"status", `Status = failed`, 50},
			{"type and status", `WorkflowType = "type-7" AND Status = failed`, 50},
			{"rare type", `WorkflowType = retired`, 50},
			{"rare queue", `TaskQueue = retired`, 50},
			{"business key", `BusinessKey = "customer-7"`, 20},
			{"id prefix", `WorkflowId STARTS_WITH "run-00001"`, 50},
			{"common attribute", `Region = eu AND Status = running`, 50},
			{"rare attribute", `Region = moon`, 50},
			{"wide range", `Total > 50000 AND Region IN (eu, us)`, 50},
			{"narrow range", `Total >= 99500`, 50},
			{"old", `StartTime < ` + weekAgo + ` AND Region = us`, 50},
			{"closed long ago", `CloseTime < ` + weekAgo, 50},
			{"alternatives", `Region = moon OR Total = 7919 OR Status = failed`, 50},
			{"rare text", `run-000000`, 10},
		} {
			b.Run(list.name, func(b *testing.B) {
				for b.Loop() {
					if rows := listed(b, server, list.query); rows != list.rows {
						b.Fatalf("%d rows, want %d", rows, list.rows)
					}
				}
			})
		}
		for _, page := range []string{"runs", "runs?show=failed", "runs?show=stuck", "runs?q=Region+%3D+moon", "overview", "overview?span=24h", "overview?span=7d"} {
			b.Run("page "+page, func(b *testing.B) {
				for b.Loop() {
					render(b, server, page)
				}
			})
		}
	})
}

func render(b *testing.B, server *server, page string) {
	response, err := http.Get("http://" + server.address + "/ns/default/" + page)
	check(b, err)
	defer response.Body.Close()
	html, err := io.ReadAll(response.Body)
	if check(b, err); response.StatusCode != http.StatusOK || bytes.Contains(html, []byte("too many runs")) {
		b.Fatalf("%s", html)
	}
}

// BenchmarkMillionSleepers times a server from its launch to its first answer, and then lets it idle.
func BenchmarkMillionSleepers(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, at site, db perdure.Database) {
		fill(b, db, func(int) (protocol.StartRequest, protocol.Command) {
			return protocol.StartRequest{Workflow: "sleeper", Queue: protocol.DefaultQueue}, sleepForAYear()
		})
		for b.Loop() {
			server, err := servePerdure(b.Context(), at)
			check(b, err)
			if rows := listed(b, server, "OpenReason = timer"); rows != 50 {
				b.Fatalf("%d rows", rows)
			}
			b.ReportMetric(time.Since(server.launched).Seconds(), "start-s")
			time.Sleep(10 * time.Second)
			peak, err := peakMiB(server.process.Process.Pid)
			server.kill()
			check(b, err)
			b.ReportMetric(peak, "server-MiB")
		}
	})
}

// BenchmarkRetention runs steps flat out, and compares the SQLite file after a minute with its size after half of that.
func BenchmarkRetention(b *testing.B) {
	for _, retention := range []time.Duration{0, 5 * time.Second} {
		b.Run(retention.String(), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "perdure.db")
			engine, err := perdure.Open(b.Context(), perdure.Config{DB: sqlite.File(path), Retention: retention})
			check(b, err)
			defer engine.Close()
			workload, err := bench.FindWorkload("steps")
			check(b, err)
			run, stop := bench.Serve(b.Context(), engine.Client(), workload)
			defer func() { check(b, stop()) }()
			var sizes []float64
			for b.Loop() {
				for range 2 {
					report, err := bench.Measure(b.Context(), bench.Load{Workload: workload, Concurrency: 64, Duration: 30 * time.Second}, run)
					check(b, err)
					file, err := os.Stat(path)
					check(b, err)
					sizes = append(sizes, float64(file.Size()))
					b.ReportMetric(report.WorkflowsPerSecond, "runs/s")
				}
			}
			b.ReportMetric(slices.Max(sizes)/(1<<20), "file-MiB")
			b.ReportMetric(slices.Max(sizes)/sizes[0], "growth")
		})
	}
}
