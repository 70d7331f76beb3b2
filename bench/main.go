// Command bench measures Perdure and its peers in one run, on the same
// workloads, with every commit synced and every result checked.
//
// Figures from one machine differ widely between runs, so only the ratios of
// one run mean much. Databases are made in the folder that TMPDIR names, which
// must be on the disk to be measured.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

type options struct {
	workloads   []string
	runs        int
	concurrency int
	duration    time.Duration
	json        bool
	chart       string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if order, isChild := os.LookupEnv(orderVariable); isChild {
		err = obey(ctx, order)
	} else {
		err = compare(ctx, os.Args[1:], os.Stdout, os.Stderr)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func compare(ctx context.Context, args []string, stdout, progress io.Writer) error {
	o, err := parse(args)
	if err != nil {
		return err
	}
	p, err := newPlan(o.workloads)
	if err != nil {
		return err
	}
	samples, err := p.measure(ctx, o, progress)
	if err != nil {
		return err
	}
	r := newReport(o, p, samples)
	if o.chart != "" {
		if err := os.WriteFile(o.chart, r.chart(), 0o644); err != nil {
			return errors.Join(err, r.print(stdout))
		}
	}
	if o.json {
		encoder := json.NewEncoder(stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	}
	return r.print(stdout)
}

func parse(args []string) (o options, err error) {
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	workloads := flags.String("workloads", "steps,activities,latency,long,fanout", "which workloads to run")
	flags.IntVar(&o.runs, "runs", 5, "how many times to take each measurement; the median is reported")
	flags.IntVar(&o.concurrency, "concurrency", 64, "workflows in flight, for steps and activities")
	flags.DurationVar(&o.duration, "duration", 10*time.Second, "how long to keep starting workflows, except for long and fanout")
	flags.BoolVar(&o.json, "json", false, "print the report as JSON, with every sample")
	flags.StringVar(&o.chart, "chart", "", "also draw the ratios in this SVG file")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if o.runs < 1 || o.concurrency < 1 || o.duration <= 0 {
		return o, errors.New("--runs, --concurrency and --duration must all be positive")
	}
	o.workloads = strings.Split(*workloads, ",")
	return o, nil
}
