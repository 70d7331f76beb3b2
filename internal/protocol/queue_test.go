package protocol

import (
	"slices"
	"testing"
)

func TestTheCapThatNamesAScopeWins(t *testing.T) {
	caps := []Cap{ // each is known by its concurrency
		{Queue: Each, Key: Each, Concurrency: 1},
		{Queue: Each, Key: "acme", Concurrency: 2},
		{Queue: "mail", Key: Each, Concurrency: 3},
		{Queue: "mail", Key: "vip", Concurrency: 4},
		{Queue: Each, Concurrency: 5},
		{Queue: "mail", Concurrency: 6},
		{Queue: "mail", Concurrency: 7},
		{Key: Each, Concurrency: 8},
		{Concurrency: 9},
		{Workflows: true, Concurrency: 10},
	}
	for _, test := range []struct {
		queue, key string
		kind       TaskKind
		want       []int
	}{
		{"bulk", "", ActivityTask, []int{5, 9}},
		{"bulk", "other", ActivityTask, []int{1, 5, 8, 9}},
		{"mail", "other", ActivityTask, []int{3, 6, 8, 9}},
		{"mail", "acme", ActivityTask, []int{2, 6, 8, 9}},
		{"mail", "vip", ActivityTask, []int{4, 6, 8, 9}},
		{"mail", "vip", WorkflowTask, []int{10}},
	} {
		var got []int
		for _, c := range CapsOn(caps, test.queue, test.kind, test.key) {
			if got = append(got, c.Concurrency); c.Queue == Each || c.Key == Each {
				t.Errorf("%+v: %+v is not the task's own", test, c)
			}
		}
		if slices.Sort(got); !slices.Equal(got, test.want) {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestTheLowerOfEachLimitWins(t *testing.T) {
	own, ceilings := []Cap{{Concurrency: 500, Rate: 1}, {Queue: "mail", Rate: 9}}, []Cap{{Concurrency: 1, Rate: 2}, {Queue: "mail", Concurrency: 3, Rate: 4}, {Key: "k", Rate: 5}}
	if got, want := Tightest(own, ceilings), []Cap{{Concurrency: 1, Rate: 1}, ceilings[1], ceilings[2]}; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
