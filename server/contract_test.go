package server_test

import (
	"testing"
	"time"
)

func (r run) trySignal(name string, arguments ...any) reply {
	r.w.Helper()
	return r.post(r.path()+"/signal/"+name, obj{"input": arguments})
}

func TestUndeclaredMessagesAreRefusedAtTheDoor(t *testing.T) {
	inWorld(t, func(w *world) {
		takesNumber := list{obj{"name": "add", "parameters": list{obj{"name": "n", "position": 0, "required": true, "type": "int"}}}}
		r := w.start("a")
		w.register("k", asPython, declaring(obj{
			"signals": list{"add"}, "signal_contracts": takesNumber, "queries": list{"add"}, "query_contracts": takesNumber,
			"updates": list{"add"}, "update_contracts": takesNumber,
		}))
		w.writesNothing(func() {
			for kind, unknown := range map[string]string{"signal": "unknown_signal", "query": "query_not_found", "update": "unknown_update"} {
				path := r.path() + "/" + kind
				w.post(path+"/subtract", nil).refused(404, unknown).has(obj{"command_status": "rejected"})
				for _, input := range []list{{}, {"one"}, {nil}, {1.5}, {1, 2}} {
					w.post(path+"/add", obj{"input": input}).refused(422, "invalid_"+kind+"_arguments")
				}
			}
		})
		r.signal("add", 1)
	})
}

func TestParametersTakeWhatTheirLanguageWould(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("a")
		for _, test := range []struct {
			parameter    obj
			fit, misfits []list
		}{
			{obj{"required": true, "type": "float"}, []list{{1.5}, {1}}, []list{{"1"}, {}}},
			{obj{"required": true, "type": "?string", "allows_null": true}, []list{{"a"}, {nil}}, []list{{1}}},
			{obj{"required": true, "type": "int|bool"}, []list{{1}, {true}}, []list{{"a"}}},
			{obj{"required": true, "type": "array"}, []list{{list{1}}, {obj{"a": 1}}}, []list{{1}}},
			{obj{"required": true, "type": "list[Order] | None"}, []list{{list{}}, {nil}}, []list{{}}},
			{obj{"required": true, "type": nil}, []list{{1}, {nil}}, []list{{1, 2}}},
			{obj{"required": false, "type": "int"}, []list{{}, {1}}, []list{{1, 2}}},
			{obj{"variadic": true, "type": "int"}, []list{{}, {1, 2, 3}}, []list{{1, "a"}}},
		} {
			w.register("k", asPHP, declaring(obj{"signals": list{"put"}, "signal_contracts": list{obj{"name": "put", "parameters": list{test.parameter}}}}))
			for _, input := range test.fit {
				r.signal("put", input...)
			}
			for _, input := range test.misfits {
				r.trySignal("put", input...).refused(422, "invalid_signal_arguments")
			}
		}
	})
}

func TestAnEmptyListOfSignalsMeansNoneExceptFromRust(t *testing.T) {
	inWorld(t, func(w *world) {
		r, none := w.start("a"), declaring(obj{"signals": list{}})
		w.register("k", asPHP, none)
		r.trySignal("any").refused(404, "unknown_signal")
		// PHP writes an empty map as a list.
		for _, silent := range []obj{merged(asRust, none), asRust, declaring(obj{"queries": list{}}), {"workflow_command_contracts": list{}}} {
			w.register("k", silent)
			r.signal("any", 1, 2)
		}
	})
}

func TestInADeployEitherVersionLetsAMessageIn(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("a")
		w.register("old", declaring(obj{"signals": list{"dropped"}}))
		r.trySignal("added").refused(404, "unknown_signal")
		w.register("new", declaring(obj{"signals": list{"added"}}))
		r.signal("added")
		r.signal("dropped")

		w.pass(3 * time.Minute) // the old one died without saying so
		w.post("/worker/heartbeat", obj{"worker_id": "new"}).ok()
		r.trySignal("dropped").refused(404, "unknown_signal")
		r.signal("added")
	})
}

func TestValidatorNeedsItsUpdate(t *testing.T) {
	inWorld(t, func(w *world) {
		contract := declaring(obj{"updates": list{}, "update_validators": list{"deposit"}})
		w.post("/worker/register", merged(registration("k"), contract)).invalid("workflow_command_contracts")
	})
}
