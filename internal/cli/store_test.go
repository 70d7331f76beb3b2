package cli_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/server"
)

func (s *site) store(args ...string) outcome {
	return run(s.t, slices.Concat([]string{"store", s.flag}, args)...)
}

func (s *site) create(name, id, state string) {
	s.t.Helper()
	_, err := s.engine.ReadStore(s.t.Context(), protocol.ReadStoreRequest{StoreKey: protocol.StoreKey{Name: name, ID: id}, Initial: s.value(state)})
	must(s.t, err)
}

func TestStoreCommands(t *testing.T) {
	bothWays(t, func(_ *testing.T, s *site) {
		s.create("cart", "a/1", `{"cents":9007199254740993}`)
		s.create("box", "b", "null")
		s.store("list").prints("NAME  ID   VERSION  UPDATED", "box   b    1        TIME", "cart  a/1  1        TIME")
		s.store("list", "--name=cart", "--json").prints(`{"name":"cart","id":"a/1","instance":"RUN","version":1,"updated_at":"TIME"}`)
		s.store("get", "cart", "a/1").prints(`{"cents":9007199254740993}`)
		s.store("get", "box", "b", "--json").prints(`{"name":"box","id":"b","instance":"RUN","version":1,"updated_at":"TIME","state":null}`)

		s.store("delete", "cart").fails(2, "ID is missing")
		s.store("delete", "cart", "").fails(2, "empty")
		s.store("delete", "cart", "a/1").prints("cart a/1: deleted")
		s.store("delete", "cart", "a/1").fails(5, `no store "cart" has the id "a/1"`)
		s.store("get", "cart", "a/1").fails(5, `no store "cart" has the id "a/1"`)
		s.store("delete", "box", "b", "--json").prints(`{"outcome":"deleted","name":"box","id":"b"}`)
		s.store("list", "--json").prints()
	})
}

func TestStoresAreListedPastOnePage(t *testing.T) {
	s := newSite(t, server.Config{})
	var ids []string
	for i := range protocol.MaxListSize + 1 {
		id := fmt.Sprintf("%04d", i)
		s.create("box", id, "1")
		ids = append(ids, `"`+id+`"`)
	}
	s.store("list", "--json", "--limit=0").has("id", ids...)
}

func TestLargeStateAndResultArePrintedWhole(t *testing.T) {
	large := `"` + strings.Repeat("x", 1<<20) + `"`
	bothWays(t, func(t *testing.T, s *site) {
		s.create("box", "a", large)
		s.attempt("a", "no answer", nil)
		s.effect("resolve", "a", "--result", save(t, large), "--reason=r", "--by=ada").succeeds()
		wantObjects(t, s.db+"-payloads", 1)
		for _, o := range []outcome{s.store("get", "box", "a"), s.effect("describe", "a", "--json")} {
			if !strings.Contains(o.succeeds(), large) {
				t.Errorf("%q printed %.300s", o.args, o.stdout)
			}
		}
	})
}
