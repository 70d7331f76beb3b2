package serverless

import (
	"maps"
	"slices"
)

// A change is an action's result and its place in the state's data. Lanes gather changes
// instead of making them, so that the outcome does not depend on which finished first.
type change struct {
	at    path
	place []any // keys and indexes
	value any
}

func (m *meter) apply(data any, changes ...change) (_ any, err error) {
	for _, c := range changes {
		data, err = m.update(data, c.place, func(old any) (any, error) {
			if kinds := [2]string{kindOf(c.value), kindOf(old)}; kinds == [2]string{"a list", "an object"} || kinds == [2]string{"an object", "a list"} {
				return nil, badData("cannot merge %s into %s; shape it with results, or place it with toStateData", kinds[0], kinds[1])
			}
			return m.merge(old, c.value), m.spend(0)
		})
		if err != nil {
			return nil, c.at.wrap(err)
		}
	}
	return data, nil
}

// merge joins objects key by key, and adds to a list the items that it lacks. Otherwise the addition wins.
func (m *meter) merge(old, addition any) any {
	m.work += weight(old)
	switch addition := addition.(type) {
	case map[string]any:
		if object, ok := old.(map[string]any); ok {
			object = maps.Clone(object)
			for key, value := range addition {
				object[key] = m.merge(object[key], value)
			}
			return object
		}
	case []any:
		if list, ok := old.([]any); ok {
			return m.union(list, addition)
		}
	}
	return addition
}

func (m *meter) union(list, additions []any) []any {
	identity := func(item any) string {
		text := string(canonical(item))
		m.work += 4 * weight(text)
		return text
	}
	held := make(map[string]bool, len(list))
	for _, item := range list {
		held[identity(item)] = true
	}
	list = slices.Clone(list)
	for _, item := range additions {
		if !held[identity(item)] {
			list = append(list, item)
		}
	}
	return list
}

// update returns data with the value at a place replaced. It makes the objects on the way.
func (m *meter) update(data any, place []any, replace func(old any) (any, error)) (_ any, err error) {
	if len(place) == 0 {
		return replace(data)
	}
	m.work += weight(data)
	switch step := place[0].(type) {
	case string:
		if old, ok := data.(map[string]any); ok || data == nil {
			object := make(map[string]any, len(old)+1)
			maps.Copy(object, old)
			object[step], err = m.update(old[step], place[1:], replace)
			return object, err
		}
	case int:
		if old, ok := data.([]any); ok || data == nil {
			if step < 0 {
				step += len(old)
			}
			if step < 0 || step > len(old) {
				return nil, badData("index %v is outside a list of %d", place[0], len(old))
			}
			list := make([]any, max(len(old), step+1))
			copy(list, old)
			list[step], err = m.update(list[step], place[1:], replace)
			return list, err
		}
	}
	return nil, badData("%s has no place %.80s", kindOf(data), canonical(place[0]))
}
