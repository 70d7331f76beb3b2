package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const readTimeout = 8 * time.Second

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("perdure_"+name, help, labels, nil)
}

var (
	databaseUp = gauge("database_up", "Whether the gauges could be read.")
	openRuns   = gauge("open_runs", "Open runs, by why they are open.", "namespace", "reason")
	waiting    = gauge("tasks_waiting", "Tasks that wait for a worker.", "namespace", "queue", "kind")
	running    = gauge("tasks_running", "Tasks that a worker has.", "namespace", "queue", "kind")
	oldest     = gauge("oldest_task_age_seconds", "How long the oldest waiting task has waited.", "namespace", "queue", "kind")
	workers    = gauge("workers", "Live workers.", "namespace", "queue")

	gauges = []*prometheus.Desc{databaseUp, openRuns, waiting, running, oldest, workers}
)

// A series gathers all that shares its labels.
type series struct {
	desc   *prometheus.Desc
	labels [3]string
	count  int
}

type readings map[series]float64

func (r readings) add(desc *prometheus.Desc, value float64, labels ...string) {
	s := series{desc: desc, count: len(labels)}
	if copy(s.labels[:], labels); desc == oldest {
		r[s] = max(r[s], value)
	} else {
		r[s] += value
	}
}

// collectGauges reports an outage as a value, so that the counters are still scraped.
func (c *Collector) collectGauges(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	r := readings{{desc: databaseUp}: 1}
	namespaces, err := c.engine.Namespaces(ctx)
	for i := 0; i < len(namespaces) && err == nil; i++ {
		err = c.read(ctx, c.engine.InProcess(namespaces[i].Name), r)
	}
	if err != nil {
		r = readings{{desc: databaseUp}: 0}
	}
	for s, value := range r {
		out <- prometheus.MustNewConstMetric(s.desc, prometheus.GaugeValue, value, s.labels[:s.count]...)
	}
}

func (c *Collector) read(ctx context.Context, n *engine.Namespace, r readings) error {
	open, err := n.OpenRuns(ctx)
	if err != nil {
		return err
	}
	namespace, _ := c.names.bound(n.Name(), "")
	for _, reason := range protocol.Reasons {
		if reason != protocol.Unserved {
			r.add(openRuns, float64(open[reason]), namespace, string(reason))
		}
	}
	fleet, err := n.Fleet(ctx, protocol.FleetRequest{})
	for _, q := range fleet.Queues {
		_, queue := c.names.bound(n.Name(), q.Name)
		r.add(workers, float64(q.Live), namespace, queue)
		for i, kind := range [...]string{protocol.WorkflowTask: "workflow", protocol.ActivityTask: "activity"} {
			tasks, age := q.Tasks[i], time.Duration(0)
			if tasks.Oldest != 0 {
				age = max(time.Since(tasks.Oldest.Std()), 0)
			}
			r.add(waiting, float64(tasks.Ready), namespace, queue, kind)
			r.add(running, float64(tasks.Leased), namespace, queue, kind)
			r.add(oldest, age.Seconds(), namespace, queue, kind)
		}
	}
	return err
}
