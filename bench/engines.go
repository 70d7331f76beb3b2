package main

import (
	"context"
	"os/exec"

	"github.com/perdure-dev/perdure/internal/bench"
	"github.com/perdure-dev/perdure/internal/dbtest"
)

// An engine is one product on one database.
type engine struct {
	name string
	// open starts it, with a worker.
	open func(ctx context.Context, at site, workload bench.Workload) (subject, error)
	// needs is a program without which the engine is left out.
	needs      string
	onPostgres bool
}

// A site is a new place for an engine's data.
type site struct {
	Dir      string
	Postgres string // a URL, if the engine uses one
}

// A subject is an engine that is ready to be measured.
type subject struct {
	run    bench.Runner
	stop   func() error
	server *server // if the engine is not in this process
}

func (e *engine) missing() error {
	if e.onPostgres {
		return dbtest.Installed()
	}
	if e.needs == "" {
		return nil
	}
	_, err := exec.LookPath(e.needs)
	return err
}

var (
	perdureSQLite     = &engine{name: "perdure/sqlite", open: openPerdure}
	perdureHTTP       = &engine{name: "perdure/http", open: openPerdureOverHTTP}
	temporal          = &engine{name: "temporal/dev", open: openTemporal, needs: "temporal"}
	perdurePostgres   = &engine{name: "perdure/postgres", open: openPerdure, onPostgres: true}
	oneNode           = &engine{name: "perdure/1-node", open: openPerdureOverHTTP, onPostgres: true}
	twoNodes          = &engine{name: "perdure/2-nodes", open: openTwoNodes, onPostgres: true}
	dbosPostgres      = &engine{name: "dbos/postgres", open: openDBOSOnPostgres, onPostgres: true}
	dbosSQLite        = &engine{name: "dbos/sqlite", open: openDBOS}
	goWorkflowsSQLite = &engine{name: "go-workflows/sqlite", open: openGoWorkflows}
)

// A comparison sets Perdure beside a peer on one workload.
type comparison struct {
	workload   string
	metric     metric
	ours, peer *engine
}

// Each peer meets the workloads that suit it: DBOS has steps and no queued
// activities, and the others the reverse.
var comparisons = []comparison{
	{"steps", throughput, perdureSQLite, dbosSQLite},
	{"steps", throughput, perdurePostgres, dbosPostgres},
	{"steps", throughput, twoNodes, oneNode},
	{"activities", throughput, perdureSQLite, goWorkflowsSQLite},
	{"activities", throughput, perdureHTTP, temporal},
	{"latency", medianLatency, perdureSQLite, dbosSQLite},
	{"latency", medianLatency, perdurePostgres, dbosPostgres},
	{"long", elapsed, perdureSQLite, dbosSQLite},
	{"fanout", elapsed, perdureSQLite, dbosSQLite},
}

// A scaling runs one engine on a workload at several lengths. If a step costs
// the same at each, the engine is linear.
type scaling struct {
	workload string
	engine   *engine
	steps    []int
}

var scalings = []scaling{
	{"long", perdureSQLite, []int{1_000, 10_000}},
}

func findEngine(name string) (*engine, bool) {
	for _, c := range comparisons {
		for _, e := range []*engine{c.ours, c.peer} {
			if e.name == name {
				return e, true
			}
		}
	}
	return nil, false
}
