package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/bench"
)

type benchOptions struct {
	workload, db, profile string
	server, token         string
	concurrency, steps    int
	duration              time.Duration
	json                  bool
}

func benchCommand() *cobra.Command {
	var o benchOptions
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure the engine on this machine",
		Long: `Measure the engine on this machine. Every commit is synced and every result checked.

Workloads:
  steps       workflows of three steps, many at once
  activities  the same with three queued activities
  latency     steps, one workflow at a time
  long        one workflow of 10,000 steps in sequence
  fanout      one workflow of 1,000 steps at once`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := o.measure(cmd.Context())
			if err != nil {
				return err
			}
			if o.json {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(report)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %d workflows of %d steps in %.2f s, %d at once\n%.1f workflows/s, p50 %.2f ms, p99 %.2f ms\n",
				report.Workload, report.Workflows, report.Steps, report.Seconds, report.Concurrency,
				report.WorkflowsPerSecond, report.P50Millis, report.P99Millis)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.workload, "workload", "steps", "steps, activities, latency, long or fanout")
	flags.StringVar(&o.db, "db", "", "SQLite file or PostgreSQL URL, which keeps the runs (default: a temporary file)")
	flags.StringVar(&o.server, "server", "", "measure the server at this URL, which keeps the runs, with the worker here")
	flags.StringVar(&o.token, "token", "", "server's token, which must admit every request ["+tokenVariable+"]")
	flags.IntVar(&o.concurrency, "concurrency", 64, "workflows in flight, for steps and activities")
	flags.DurationVar(&o.duration, "duration", 10*time.Second, "how long to keep starting workflows, except for long and fanout")
	flags.IntVar(&o.steps, "steps", 0, "steps in each workflow (default: the workload's own)")
	flags.BoolVar(&o.json, "json", false, "print the report as JSON")
	flags.StringVar(&o.profile, "cpuprofile", "", "write a CPU profile to this file")
	cmd.MarkFlagsMutuallyExclusive("server", "db")
	completeFiles(cmd, "db", "cpuprofile")
	var workloads []string
	for _, workload := range bench.Workloads {
		workloads = append(workloads, workload.Name)
	}
	completeFrom(cmd, "workload", workloads...)
	return cmd
}

func (o benchOptions) measure(ctx context.Context) (_ bench.Report, err error) {
	workload, err := bench.FindWorkload(o.workload)
	if err != nil {
		return bench.Report{}, usageError{err}
	}
	workload.Steps = cmp.Or(o.steps, workload.Steps)
	client, release, err := o.connect(ctx)
	if err != nil {
		return bench.Report{}, err
	}
	run, stop := bench.Serve(ctx, client, workload)
	defer func() { err = errors.Join(cmp.Or(stop(), err), release()) }()

	if o.profile != "" {
		file, err := os.Create(o.profile)
		if err != nil {
			return bench.Report{}, err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return bench.Report{}, err
		}
		defer pprof.StopCPUProfile()
	}
	return bench.Measure(ctx, bench.Load{Workload: workload, Concurrency: o.concurrency, Duration: o.duration}, run)
}

func (o benchOptions) connect(ctx context.Context) (client *flow.Client, release func() error, err error) {
	tidy := func() error { return nil }
	switch {
	case o.server != "":
		client, err = flow.Dial(flow.Remote{URL: o.server, Token: cmp.Or(o.token, variable(tokenVariable))})
		return client, tidy, err
	case o.db == "":
		scratch, err := os.MkdirTemp("", "perdure-bench")
		if err != nil {
			return nil, nil, err
		}
		o.db, tidy = filepath.Join(scratch, "bench.db"), func() error { return os.RemoveAll(scratch) }
	}
	engine, err := perdure.Open(ctx, perdure.Config{DB: database(o.db)})
	if err != nil {
		return nil, nil, errors.Join(err, tidy())
	}
	return engine.Client(), func() error { return errors.Join(engine.Close(), tidy()) }, nil
}
