package ui

import (
	"cmp"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// maxWorkers bounds those on the page, which are the latest to have been heard from.
const maxWorkers = 200

type workersPage struct {
	frame
	Queues      []queueRow
	Builds      []protocol.Build
	Workers     []protocol.Worker
	MoreWorkers int
}

// A queueRow adds up both kinds of task.
type queueRow struct {
	protocol.Queue
	Waiting, Running int64
	Oldest           history.Time
}

func queueRows(queues []protocol.Queue) (rows []queueRow) {
	for _, q := range queues {
		r := queueRow{Queue: q}
		for _, t := range q.Tasks {
			r.Waiting, r.Running, r.Oldest = r.Waiting+t.Ready, r.Running+t.Leased, history.Earliest(r.Oldest, t.Oldest)
		}
		rows = append(rows, r)
	}
	return rows
}

func listWorkers(v *visit) (page, error) {
	queue := v.query.Get("queue")
	fleet, noFleet := v.namespace.Fleet(v.ctx, protocol.FleetRequest{Queue: queue})
	builds, noBuilds := v.namespace.Builds(v.ctx, protocol.BuildsRequest{Queue: queue})
	workers := fleet.Workers[:min(len(fleet.Workers), maxWorkers)]
	slices.SortFunc(workers, func(a, b protocol.Worker) int { // so that rows keep their places while the page is live
		return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(b.RegisteredAt, a.RegisteredAt), cmp.Compare(a.ID, b.ID))
	})
	return &workersPage{
		frame:  frame{template: "workers", Title: "Workers", Section: "workers", Live: true},
		Queues: queueRows(fleet.Queues), Workers: workers, MoreWorkers: len(fleet.Workers) - len(workers),
		Builds: slices.DeleteFunc(builds.Builds, func(b protocol.Build) bool { return b.Build == "" && b.By == "" && !b.Draining() }),
	}, cmp.Or(noFleet, noBuilds)
}
