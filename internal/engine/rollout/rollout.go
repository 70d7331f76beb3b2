// Package rollout decides which build of a queue's workers gets which runs.
package rollout

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// A Cache holds every namespace's rollouts, so that starting a run or leasing a task needs no
// query. The zero value has none.
type Cache struct {
	reading sync.Mutex // keeps an older reading from replacing a newer
	queues  atomic.Pointer[map[queueKey][]protocol.Rollout]
}

type queueKey struct{ namespace, queue string }

// Refresh reports whether anything has changed.
func (c *Cache) Refresh(read func() ([]store.Rollout, error)) (changed bool, _ error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	all, err := read()
	if err != nil {
		return false, err
	}
	slices.SortFunc(all, func(a, b store.Rollout) int {
		return cmp.Or(cmp.Compare(b.PromotedAt, a.PromotedAt), cmp.Compare(a.Build, b.Build))
	})
	queues := map[queueKey][]protocol.Rollout{}
	for _, r := range all {
		key := queueKey{r.Namespace, r.Queue}
		queues[key] = append(queues[key], r.Rollout)
	}
	before := c.all()
	c.queues.Store(&queues)
	return !maps.EqualFunc(before, queues, slices.Equal), nil
}

func (c *Cache) all() map[queueKey][]protocol.Rollout {
	if queues := c.queues.Load(); queues != nil {
		return *queues
	}
	return nil
}

// On returns a queue's, the latest to be promoted first.
func (c *Cache) On(namespace, queue string) []protocol.Rollout {
	return c.all()[queueKey{namespace, queue}]
}

// Draining reports whether the build is.
func (c *Cache) Draining(namespace, queue, build string) bool {
	return slices.ContainsFunc(c.On(namespace, queue), func(r protocol.Rollout) bool { return r.Build == build && r.Draining() })
}

// Selected returns the latest build to have been promoted that is not draining.
func (c *Cache) Selected(namespace, queue string) (build string, ok bool) {
	for _, r := range c.On(namespace, queue) {
		if r.PromotedAt != 0 && !r.Draining() {
			return r.Build, true
		}
	}
	return "", false
}

// BuildFor returns the build of a new run. One that carries on from another leaves that one's
// build only if it is draining, or a workflow that never ends would keep it in use for good.
func (c *Cache) BuildFor(namespace, queue, before string) string {
	if before != "" && !c.Draining(namespace, queue, before) {
		return before
	}
	build, _ := c.Selected(namespace, queue)
	return build
}

// Builds puts together what is known of a namespace's. pinned are those that have open runs.
func (c *Cache) Builds(namespace string, workers []store.Worker, pinned []protocol.Build, now history.Time) []protocol.Build {
	found := map[[2]string]*protocol.Build{}
	build := func(queue, id string) *protocol.Build {
		key := [2]string{queue, id}
		if found[key] == nil {
			selected, ok := c.Selected(namespace, queue)
			found[key] = &protocol.Build{Rollout: protocol.Rollout{Queue: queue, Build: id}, Selected: ok && selected == id}
		}
		return found[key]
	}
	for key, rollouts := range c.all() {
		for _, r := range rollouts {
			if key.namespace == namespace {
				build(r.Queue, r.Build).Rollout = r
			}
		}
	}
	for _, b := range pinned {
		build(b.Queue, b.Build).OpenRuns = b.OpenRuns
	}
	for _, w := range workers {
		addWorker(build(w.Queue, w.BuildID), w, now)
	}
	var builds []protocol.Build
	for _, b := range found {
		slices.SortFunc(b.Definitions, func(a, b protocol.Definition) int {
			return cmp.Or(cmp.Compare(a.Workflow, b.Workflow), cmp.Compare(a.Fingerprint, b.Fingerprint))
		})
		b.Definitions, b.Runtimes, b.SDKVersions = slices.Compact(b.Definitions), distinct(b.Runtimes), distinct(b.SDKVersions)
		builds = append(builds, *b)
	}
	slices.SortFunc(builds, func(a, b protocol.Build) int {
		return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Build, b.Build))
	})
	return builds
}

func addWorker(b *protocol.Build, w store.Worker, now history.Time) {
	b.Runtimes, b.SDKVersions = append(b.Runtimes, w.Runtime), append(b.SDKVersions, w.SDKVersion)
	b.FirstSeenAt, b.HeardAt = history.Earliest(b.FirstSeenAt, w.RegisteredAt), max(b.HeardAt, w.HeardAt)
	if w.Live(now) {
		b.Live, b.Definitions = b.Live+1, append(b.Definitions, w.Definitions...)
	} else {
		b.Stale++
	}
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.DeleteFunc(slices.Compact(texts), func(text string) bool { return text == "" })
}
