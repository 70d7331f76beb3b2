package store_test

import (
	"fmt"
	"testing"

	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

func lines(from, to int) (lines []store.Line) {
	for n := from; n < to; n++ {
		lines = append(lines, store.Line{Name: fmt.Sprint(n)})
	}
	return lines
}

func TestNewsMerges(t *testing.T) {
	type news = store.News
	for name, test := range map[string]struct{ a, b, want news }{
		"details":        {news{Lines: lines(0, 2), Runs: []int64{1}}, news{Lines: lines(1, 3), Runs: []int64{2}}, news{Lines: lines(0, 3), Runs: []int64{1, 2}}},
		"workers":        {news{Workers: true}, news{Runs: []int64{1}}, news{Workers: true, Runs: []int64{1}}},
		"anything first": {news{Anything: true}, news{Lines: lines(0, 1), Workers: true}, news{Anything: true, Workers: true}},
		"anything last":  {news{Runs: []int64{1}, Workers: true}, news{Anything: true}, news{Anything: true, Workers: true}},
		"repeated lines": {news{Lines: lines(0, 200)}, news{Lines: lines(0, 200)}, news{Lines: lines(0, 200)}},
		"too many lines": {news{}, news{Lines: lines(0, 1000)}, news{Anything: true}},
		"too much":       {news{Lines: lines(0, 200)}, news{Runs: make([]int64, 200)}, news{Anything: true}},
	} {
		t.Run(name, func(t *testing.T) {
			test.a.Add(test.b)
			equal(t, test.want, test.a)
		})
	}
}

func TestNewsOfACommitNamesOnlyWhatAnotherEngineCanActOn(t *testing.T) {
	lost := after(start(1, "lost"), signal("s"), put(waiting(0)))
	lost.Lost = true
	equal(t, store.News{Lines: []store.Line{store.LineOf(&kernel.Run{Key: kernel.Key{Namespace: protocol.DefaultNamespace}}, waiting(1))}, Runs: []int64{3}}, store.NewsOf([]*store.Write{
		lost,
		start(2, "new", put(waiting(1)), put(waiting(2))),
		after(start(3, "grown"), signal("s"), put(leased(0))),
		after(start(4, "quiet"), remove(0)),
		check(start(5, "checked")),
	}))
}

func TestANewsboxGathersUntilItIsEmptied(t *testing.T) {
	box := store.NewNewsbox()
	box.Put(store.News{})
	equal(t, 0, len(box.Filled))
	box.Put(store.News{Runs: []int64{1}})
	box.Put(store.News{Runs: []int64{2}})
	equal(t, 1, len(box.Filled))
	equal(t, store.News{Runs: []int64{1, 2}}, box.Take())
	equal(t, store.News{}, box.Take())
}
