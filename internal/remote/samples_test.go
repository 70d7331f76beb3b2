package remote

import (
	"hash/crc32"
	"maps"
	"reflect"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// calledMethods leaves out Fetch and Import, which have routes of their own.
func calledMethods() []reflect.Method {
	all := slices.Collect(reflect.TypeFor[protocol.Engine]().Methods())
	return slices.DeleteFunc(all, func(m reflect.Method) bool { return m.Name == "Fetch" || m.Name == "Import" })
}

// samples returns a request and a reply for the method, with every field set that is sent.
func samples(m reflect.Method) (request, reply reflect.Value) {
	return sample(m.Type.In(1), "x"), sample(m.Type.Out(0), "x")
}

// sample derives each value from its field's name, so a new field changes no other.
func sample(t reflect.Type, name string) reflect.Value {
	switch t {
	case reflect.TypeFor[[]history.Event]():
		return reflect.ValueOf([]history.Event{
			{Seq: 6, Time: 1, Body: &history.WorkflowCompleted{Result: []byte{1}}},
			{Seq: 7, Time: 2, Body: &history.WorkflowFailed{Failure: history.Failure{Message: "\xff"}}},
		})
	case reflect.TypeFor[[]protocol.Command]():
		all := reflect.Zero(t)
		for _, tag := range slices.Sorted(maps.Keys(commands)) {
			all = reflect.Append(all, sample(reflect.TypeOf(commands[tag]), name))
		}
		return all
	}
	v := reflect.New(t).Elem()
	switch t.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Tag.Get("cbor") != "-" {
				value.Set(sample(field.Type, field.Name))
			}
		}
	case reflect.Pointer:
		v.Set(sample(t.Elem(), name).Addr())
	case reflect.Slice:
		v.Set(reflect.Append(v, sample(t.Elem(), name)))
	case reflect.Array:
		v.Index(0).Set(sample(t.Elem(), name))
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(sample(t.Key(), name), sample(t.Elem(), name))
	case reflect.String:
		v.SetString(name)
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1 + crc32.ChecksumIEEE([]byte(name))%99).Convert(t))
	}
	return v
}
