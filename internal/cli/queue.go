package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func queueCommand() *cobra.Command {
	return targeted("queue", "See what waits on each queue and who takes it, and cap it", func(t *target) []*cobra.Command {
		return []*cobra.Command{
			t.command("list", "List the queues that have a task or a worker", (*session).listQueues),
			t.command("workers [QUEUE]", "List the workers of one queue, or of all", (*session).listWorkers),
			t.command("caps", "List the namespace's own caps", (*session).listCaps),
			t.capCommand(),
		}
	})
}

type queue struct {
	Name       string     `json:"name"`
	Workflows  taskCounts `json:"workflow_tasks"`
	Activities taskCounts `json:"activity_tasks"`
	Oldest     time.Time  `json:"oldest_waiting_since,omitzero"`
	Workers    int        `json:"workers"`
	Caps       []taskCap  `json:"caps,omitempty"`
}

type taskCounts struct {
	Waiting int64 `json:"waiting"`
	Running int64 `json:"running"`
}

func (c taskCounts) String() string {
	return fmt.Sprintf("%d waiting, %d running", c.Waiting, c.Running)
}

func (q queue) rows() [][]string {
	return [][]string{{q.Name, q.Workflows.String(), q.Activities.String(), timeCell(q.Oldest), strconv.Itoa(q.Workers), limitCell(len(q.Caps))}}
}

func (s *session) listQueues([]string) error {
	fleet, err := s.engine.Fleet(s.ctx, protocol.FleetRequest{})
	if err != nil {
		return err
	}
	rows := s.heading("QUEUE", "WORKFLOW TASKS", "ACTIVITY TASKS", "OLDEST SINCE", "WORKERS", "CAPS")
	for _, q := range fleet.Queues {
		w, a := q.Tasks[protocol.WorkflowTask], q.Tasks[protocol.ActivityTask]
		shown := queue{q.Name, taskCounts{w.Ready, w.Leased}, taskCounts{a.Ready, a.Leased}, history.Earliest(w.Oldest, a.Oldest).Std(), q.Live, nil}
		for _, c := range q.Caps {
			shown.Caps = append(shown.Caps, capOf(c))
		}
		rows = append(rows, shown)
	}
	return s.print(rows...)
}

type worker struct {
	ID      string    `json:"worker_id"`
	Queue   string    `json:"queue"`
	Runtime string    `json:"runtime"`
	Build   string    `json:"build_id,omitempty"`
	Status  string    `json:"status"`
	HeardAt time.Time `json:"heard_at"`
	Handles []string  `json:"handles"`
}

func (w worker) rows() [][]string {
	return [][]string{{w.ID, w.Queue, w.Runtime, w.Build, w.Status, timeCell(w.HeardAt), clip(strings.Join(w.Handles, ", "))}}
}

func (s *session) listWorkers(args []string) error {
	fleet, err := s.engine.Fleet(s.ctx, protocol.FleetRequest{Queue: strings.Join(args, "")})
	if err != nil {
		return err
	}
	rows := s.heading("WORKER", "QUEUE", "RUNTIME", "BUILD", "STATUS", "HEARD FROM", "HANDLES")
	for _, w := range fleet.Workers {
		status := map[bool]string{true: "live", false: "stale"}[w.Live]
		rows = append(rows, worker{w.ID, w.Queue, w.Runtime, w.Build, status, w.HeardAt.Std(), slices.Concat(w.Workflows, w.Activities)})
	}
	return s.print(rows...)
}

type taskCap struct {
	Queue       string `json:"queue,omitempty"`
	Key         string `json:"fairness_key,omitempty"`
	Tasks       string `json:"tasks"`
	Concurrency int    `json:"concurrency,omitempty"`
	Rate        string `json:"rate,omitempty"`
}

func capOf(c protocol.Cap) taskCap {
	shown := taskCap{Queue: c.Queue, Key: c.Key, Tasks: map[bool]string{true: "workflow", false: "activity"}[c.Workflows], Concurrency: c.Concurrency}
	if c.Rate > 0 {
		shown.Rate = fmt.Sprintf("%d/%v", c.Rate, cmp.Or(c.Per, time.Second))
	}
	return shown
}

func (c taskCap) rows() [][]string {
	return [][]string{{cmp.Or(c.Queue, "(all together)"), cmp.Or(c.Key, "(all together)"), c.Tasks, limitCell(c.Concurrency), cmp.Or(c.Rate, "-")}}
}

func (s *session) listCaps([]string) error {
	settings, err := s.engine.Settings(s.ctx, protocol.None{})
	if err != nil {
		return err
	}
	rows := s.heading("QUEUE", "KEY", "TASKS", "CONCURRENCY", "RATE")
	for _, c := range settings.Caps {
		rows = append(rows, capOf(c))
	}
	return s.print(rows...)
}

func (t *target) capCommand() *cobra.Command {
	var c protocol.Cap
	cmd := t.command("cap [QUEUE]", "Cap one queue's activities, each queue's with '*', or with no QUEUE all of the namespace's together", func(s *session, args []string) error {
		c.Queue = strings.Join(args, "")
		settings, err := s.engine.Settings(s.ctx, protocol.None{})
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(settings.Caps, func(other protocol.Cap) bool { return other.Scope() == c.Scope() }); i >= 0 { // keep the limit that is not given
			if before, changed := settings.Caps[i], s.cmd.Flags().Changed; changed("rate") && !changed("concurrency") {
				c.Concurrency = before.Concurrency
			} else if changed("concurrency") && !changed("rate") {
				c.Rate, c.Per = before.Rate, before.Per
			}
		}
		if _, err := s.engine.SetCap(s.ctx, c); err != nil {
			return err
		}
		return s.listCaps(nil)
	})
	cmd.Example = "  perdure queue cap payments --concurrency 20 --rate 100/s\n  perdure queue cap payments --key '*' --concurrency 1\n  perdure queue cap payments --remove"
	flags := cmd.Flags()
	flags.StringVar(&c.Key, "key", "", "only the tasks with this fairness key, or with '*' those of each key")
	flags.BoolVar(&c.Workflows, "workflows", false, "cap workflow tasks instead of activities")
	flags.IntVar(&c.Concurrency, "concurrency", 0, "most that may be under way at once")
	flags.Func("rate", "most that may start in a time, such as 100/s, 5/m or `1/10s`", func(text string) (err error) {
		count, per, _ := strings.Cut(text, "/")
		per = cmp.Or(map[string]string{"sec": "s", "second": "s", "min": "m", "minute": "m", "hour": "h", "d": "24h", "day": "24h"}[per], per)
		if c.Per, err = time.ParseDuration(per); err != nil {
			c.Per, err = time.ParseDuration("1" + cmp.Or(per, "s"))
		}
		if c.Rate, _ = strconv.Atoi(count); c.Rate < 1 || c.Per <= 0 || err != nil {
			return errors.New("want a rate such as 100/s, 5/m or 1/10s")
		}
		return nil
	})
	flags.Bool("remove", false, "remove the cap")
	cmd.MarkFlagsOneRequired("concurrency", "rate", "remove")
	cmd.MarkFlagsMutuallyExclusive("remove", "concurrency")
	cmd.MarkFlagsMutuallyExclusive("remove", "rate")
	return cmd
}
