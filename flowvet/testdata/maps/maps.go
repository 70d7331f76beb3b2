package maps

import (
	"errors"
	"maps"
	"slices"
	"sort"

	"github.com/perdure-dev/perdure/flow"
)

var ship = flow.Activity[string, int]{Name: "ship"}

func orderMatters(ctx *flow.Context, m, out map[string]int, names map[int]string) (text string, keys []string, n int, sum float64) {
	for k := range m { // want `^workflow code ranges over a map; range over slices.Sorted\(maps.Keys\(m\)\)$`
		out[k], _ = ship.Call(ctx, k)
	}
	for k := range m { // want `ranges over a map`
		out[k] = ctx.Rand().Int()
	}
	for k := range m { // want `ranges over a map`
		text += k
	}
	for _, v := range m { // want `ranges over a map`
		sum += float64(v)
	}
	for k, v := range m { // want `ranges over a map`
		names[v] = k
	}
	for k := range m { // want `ranges over a map`
		out[k] = n
		n++
	}
	for k := range m { // want `ranges over a map`
		delete(m, k)
		break
	}
	for k := range m { // want `ranges over a map`
		if len(out) < 3 {
			out[k] = 1
		}
	}
	for k, v := range m { // want `ranges over a map`
		if v > n {
			n, text = v, k
		}
	}
	for text = range m { // want `ranges over a map`
	}
	for k := range m { // want `ranges over a map`
		keys = append(keys, k)
	}
	ship.Call(ctx, keys[0])
	slices.Sort(keys)
	for k := range m { // want `ranges over a map`
		return k, nil, 0, 0
	}
	return
}

func iterators(ctx *flow.Context, m map[string]int) []int {
	for k := range maps.Keys(m) { // want `calls maps.Keys; range over slices.Sorted`
		ship.Call(ctx, k)
	}
	return slices.Collect(maps.Values(m)) // want `calls maps.Values`
}

func generic[M ~map[string]int](ctx *flow.Context, m M) {
	for k := range m { // want `ranges over a map`
		ship.Call(ctx, k)
	}
}

func sorted(ctx *flow.Context, m, other map[string]int) {
	for _, k := range slices.Sorted(maps.Keys(m)) {
		ship.Call(ctx, k)
	}

	var keys []string
	for k, v := range m {
		if v > 0 {
			keys = append(keys, k)
		}
	}
	for k := range other {
		keys = append(keys, k)
	}
	sort.Strings(keys)

	filled, i := make([]string, len(m)), 0
	for k := range m {
		filled[i] = k
		i++
	}
	sort.Sort(sort.StringSlice(filled))

	values := slices.Collect(maps.Values(m))
	slices.Sort(values)
}

func anyOrder(ctx *flow.Context, m, out map[string]int, set map[int]bool) (total, most, least int, found bool, _ error) {
	for range m {
		flow.Sleep(ctx, 1)
	}
	for k, v := range maps.All(m) {
		out[k] = v
	}
	maps.Insert(out, maps.All(m))
	for k, v := range m {
		if v == 0 {
			delete(m, k)
			continue
		}
		double := 2 * v
		out[k] = out[k] + double
		set[v] = true
		total += v
		least = min(least, v)
		if v > most {
			most = v
		}
	}
	for _, v := range m {
		if v > 9 {
			found = true
			break
		}
	}
	for _, v := range m {
		if v < 0 {
			return 0, 0, 0, false, errors.New("negative")
		}
	}
	return
}
