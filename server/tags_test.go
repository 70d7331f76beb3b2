package server_test

import (
	"fmt"
	"strings"
	"testing"
)

func upsertMemo(entries obj) obj { return obj{"type": "upsert_memo", "entries": avro(entries)} }

func upsertAttributes(attributes obj, fields ...obj) obj {
	return merged(obj{"type": "upsert_search_attributes", "attributes": attributes}, merged(fields...))
}

func numberedAttributes(prefix string, count int) obj {
	attributes := obj{}
	for i := range count {
		attributes[fmt.Sprint(prefix, i)] = i
	}
	return attributes
}

func TestUpsertsMergeAndNullRemoves(t *testing.T) {
	inWorld(t, func(w *world) {
		given := obj{"Kept": "a", "Gone": "b"}
		r, k := w.start("a", obj{"memo": given, "search_attributes": given}), w.register("k")
		changes := obj{"Gone": nil, "Added": list{"c"}}
		k.take("workflow").decide(upsertMemo(changes), upsertAttributes(changes), upsertAttributes(changes), schedule())
		w.restart(0)

		want := obj{"Kept": "a", "Added": list{"c"}}
		r.describe().has(obj{"memo": want, "search_attributes": want})
		w.get("/workflows").ok().has(obj{"workflows.0.search_attributes": want})
		// The SDKs count a step even for one that changes nothing.
		r.payloads("SearchAttributesUpserted").has(obj{"*.sequence": list{2, 3}})
		r.payloads("ActivityScheduled").has(obj{"0.sequence": 4})
	})
}

func TestSearchAttributesKeepEveryDigit(t *testing.T) {
	inWorld(t, func(w *world) {
		started, upserted := obj{"Big": verbatim("9007199254740993")}, obj{"Least": verbatim("-9223372036854775808"), "Whole": verbatim("7.0")}
		r := w.start("a", obj{"search_attributes": started})
		w.register("k").take("workflow").decide(upsertAttributes(upserted, obj{"attribute_types": obj{"Least": "int", "Whole": "float"}}))
		r.describe().at("search_attributes").is(merged(started, upserted))
		w.get("/workflows").ok().at("workflows.0.search_attributes").is(merged(started, upserted))
	})
}

func TestTagsPastTheirLimitsChangeNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		half := strings.Repeat("x", 128<<10)
		w.start("a", obj{"search_attributes": numberedAttributes("A", 100), "memo": obj{"first": half}})
		task := w.register("k").take("workflow")
		w.writesNothing(func() {
			for _, bad := range []obj{numberedAttributes("A", 101), {"two words": 1}, {"Nested": obj{"a": 1}}, {"Mixed": list{1}}, {"Long": strings.Repeat("x", 2049)}} {
				w.tryStart("b", obj{"search_attributes": bad}).refused(422, "validation_failed")
				task.tryDecide(upsertAttributes(bad)).refused(422, "validation_failed")
			}
			w.tryStart("b", obj{"search_attributes": list{1}}).invalid("search_attributes")
			w.tryStart("b", obj{"visibility_labels": obj{"team": 1}}).refused(422, "validation_failed")
			for _, misfit := range []string{"int", "datetime", "flavour"} {
				task.tryDecide(upsertAttributes(obj{"A0": "text"}, obj{"attribute_types": obj{"A0": misfit}})).refused(422, "validation_failed")
			}
			task.tryDecide(upsertAttributes(obj{"OneMore": 1})).refused(422, "structural_limit_exceeded")
			task.tryDecide(upsertMemo(obj{"second": half})).refused(422, "structural_limit_exceeded")
		})
	})
}
