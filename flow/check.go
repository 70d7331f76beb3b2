package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-dev/perdure/flow/internal/worker"
	"github.com/perdure-dev/perdure/internal/bundle"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// CheckOptions say which runs [Worker.Check] replays. The zero value takes the open runs on the
// worker's queue that it could be given.
type CheckOptions struct {
	// Bundles, if set, are replayed in place of the open runs: every file that ends in .json, at any depth.
	Bundles fs.FS
	// SigningKey, if set, refuses any bundle that it did not sign.
	SigningKey string
	// Workflows, if any are named, are the only ones. Name them if other Go workers on the queue
	// handle others, since a run with no handler here is a failure.
	Workflows []string
	// AllBuilds also takes the runs that are pinned to other builds, as before moving them.
	AllBuilds bool
	// Progress, if set, is given a line each second.
	Progress io.Writer
}

// checkAtOnce is how many runs are replayed together. It bounds memory.
const checkAtOnce = 16

// Check is the gate before a deploy. It replays runs against the worker's code, and reports those
// that the code would park. It runs no step, activity or side effect, and writes nothing.
//
// Its error means that the check could not be made. A server wants an operator's token for it.
func (w *Worker) Check(ctx context.Context, options CheckOptions) (*Report, error) {
	if err := w.ready(options.Bundles == nil); err != nil {
		return nil, err
	}
	c := &check{Worker: w, CheckOptions: options, shownAt: time.Now()}
	for _, name := range options.Workflows {
		if !c.handles(name) {
			return nil, protocol.Invalid.Errorf("the worker has no handler for workflow %q, which was named for checking", name)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(checkAtOnce)
	feed := c.feedOpenRuns
	if options.Bundles != nil {
		feed = c.feedBundles
	}
	fed := feed(ctx, group)
	if err := cmp.Or(group.Wait(), fed); err != nil {
		return nil, err
	}
	return c.tally.report(), nil
}

type check struct {
	*Worker
	CheckOptions

	mu      sync.Mutex
	tally   tally
	shownAt time.Time
}

func (c *check) feedOpenRuns(ctx context.Context, group *errgroup.Group) error {
	engine := c.client.engine
	for run, err := range protocol.Runs(ctx, engine, protocol.ListRequest{Statuses: []protocol.Status{protocol.Running}, Queue: c.config.Queue}) {
		if err != nil {
			return err
		}
		if run.Foreign || run.Workflow == protocol.ActivityHost || run.Workflow == protocol.CallHost || !run.Begun && !c.handles(run.Workflow) || !c.AllBuilds && cmp.Or(run.Build, c.config.Build) != c.config.Build {
			c.count((*tally).skip)
			continue
		}
		group.Go(func() error {
			return c.replay(worker.Recording{
				Run: history.Run(run.RunRef), Workflow: run.Workflow,
				Page: func(after int64) (protocol.Page, error) {
					return engine.History(ctx, protocol.HistoryRequest{RunRef: run.RunRef, After: after})
				},
				Load: func(value history.Payload) (history.Payload, error) { return c.client.values.Load(ctx, value) },
			}, true)
		})
	}
	return nil
}

func (c *check) feedBundles(ctx context.Context, group *errgroup.Group) error {
	found := false
	group.SetLimit(runtime.GOMAXPROCS(0)) // each is read whole, and none waits for a network
	err := fs.WalkDir(c.Bundles, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.EqualFold(path.Ext(name), ".json") && !strings.HasPrefix(entry.Name(), ".") {
			found = true
			group.Go(func() error { return c.replayBundle(name) })
		}
		return cmp.Or(err, ctx.Err())
	})
	if err == nil && !found {
		return errors.New("there are no bundles to check: no file ends in .json")
	}
	return err
}

func (c *check) replayBundle(name string) error {
	file, err := c.Bundles.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	switch b, err := bundle.Read(file, bundle.Trust{Key: c.SigningKey}); {
	case errors.Is(err, ErrBadBundle):
		c.count(func(t *tally) { t.add(name, "", worker.Rehearsal{Fault: &protocol.Fault{Reason: err.Error()}}, false) })
		return nil
	case err != nil:
		return fmt.Errorf("reading %s: %w", name, err)
	case b.Foreign(), b.Events[0].Body.(*history.WorkflowStarted).IsHost():
		c.count((*tally).skip)
		return nil
	default:
		whole := protocol.Page{Events: b.Events, Last: int64(len(b.Events))}
		return c.replay(worker.Recording{
			Run: history.Run(b.RunRef), Workflow: b.Workflow, Page: func(int64) (protocol.Page, error) { return whole, nil }, Load: b.Load,
		}, !b.Closed)
	}
}

func (c *check) handles(workflow string) bool { return c.config.Workflows[workflow].Main != nil }

func (c *check) replay(r worker.Recording, open bool) (err error) {
	rehearsal := worker.Rehearsal{Fault: &protocol.Fault{Reason: "the worker has no handler for the workflow"}}
	if len(c.Workflows) > 0 && !slices.Contains(c.Workflows, r.Workflow) {
		c.count((*tally).skip)
		return nil
	} else if c.handles(r.Workflow) {
		rehearsal, err = worker.Rehearse(c.config.Workflows[r.Workflow], r)
	}
	switch {
	case errors.Is(err, ErrNotFound): // it has closed and been removed meanwhile
		c.count((*tally).skip)
	case err != nil && !errors.Is(err, ErrDamaged): // which is the run's fault, as it would be for a worker
		return fmt.Errorf("reading workflow %q: %w", r.WorkflowID, err)
	default:
		c.count(func(t *tally) { t.add(r.WorkflowID, r.Workflow, rehearsal, open) })
	}
	return nil
}

func (c *check) count(change func(*tally)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if change(&c.tally); c.Progress != nil && time.Since(c.shownAt) >= time.Second {
		c.shownAt = time.Now()
		fmt.Fprintf(c.Progress, "checked %d runs so far; %d do not replay\n", c.tally.Checked, c.tally.Failed)
	}
}
