package cli_test

import (
	"errors"
	"testing"

	"github.com/perdure-dev/perdure/flow"
)

func handleAccount(worker *flow.Worker) {
	deposit, balance := flow.Update[int64, int64]{Name: "deposit"}, flow.Query[flow.None, int64]{Name: "balance"}
	notes := flow.Stream[string]{Name: "notes"}
	flow.Workflow[int64, string]{Name: "account"}.Handle(worker, func(ctx *flow.Context, cents int64) (string, error) {
		balance.Handle(ctx, func(flow.None) (int64, error) { return cents, nil })
		positive := func(more int64) error {
			if more <= 0 {
				return errors.New("must be positive")
			}
			return nil
		}
		deposit.HandleIf(ctx, positive, func(_ *flow.Context, more int64) (int64, error) {
			cents += more
			return cents, nil
		})
		note, err := notes.Receive(ctx)
		return note.Value + note.CorrelationID + note.Reference, err
	}, deposit, balance, notes)
}

func TestUpdateAndQuery(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		s.workflow("start", "account", "1", "--id=a").succeeds()
		s.workflow("update", "a", "deposit", "9007199254740992", "--update-id=u", "--wait=requested").prints("a: update u is requested")
		s.workflow("describe", "a", "--json").has("open_updates", `[{"id":"u","name":"deposit","stage":"requested"}]`)
		s.work()
		s.workflow("update-result", "a", "u").prints("9007199254740993")
		s.workflow("update", "a", "deposit", "9007199254740992", "--update-id=u", "--json").has("result", "9007199254740993")
		s.workflow("query", "a", "balance").prints("9007199254740993")

		s.workflow("update", "a", "deposit", "0").fails(8, "rejected: Error: must be positive")
		s.workflow("update", "a", "deposit", "2", "--update-id=u").fails(6, "something else under that key")
		s.workflow("update", "a", "deposit", `"2"`).fails(2, "takes an integer as argument 1, and was given a string")
		s.workflow("update", "a", "deposit", "2", "--wait=soon").fails(2, "requested, accepted, completed")
		s.workflow("update-result", "a", "v").fails(5, `no update "v"`)
		s.workflow("query", "a", "total").fails(5, `it declares "balance"`)
	})
}

func TestAppend(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		s.workflow("start", "account", "1", "--id=a").succeeds()
		note := []string{"append", "a", "notes", `"x"`, "--key=k", "--correlation-id=y", "--reference=z", "--expires-in=1h"}
		s.workflow(note...).prints("a: appended at position 1 (run RUN)")
		s.workflow(note...).prints("a: existed at position 1 (run RUN)")
		s.workflow("describe", "a", "--json").has("streams", `[{"name":"notes","cursor":0,"last":1}]`)
		s.work()
		s.workflow("result", "a").prints(`"xyz"`)
	})
}

func TestSignalWithStart(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		s.work()
		s.workflow("signal", "a", "answer", "1", "--again").fails(2, "need --start")
		s.workflow("signal", "a", "answer", "1", "--start=await").prints("a: signalled (run RUN)")
		s.workflow("result", "a").prints("1")
		s.workflow("signal", "a", "answer", "2", "--start=await").fails(6, "completed")
		s.workflow("signal", "a", "answer", "3", "--start=await", "--again").succeeds()
		s.workflow("result", "a").prints("3")
	})
}

func TestStartWithTags(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		s.workflow("start", "await", "--id=a", "--business-key=PO-7", "--label=shop=a=b", `--memo=note={"x":[1]}`, "--attribute=Total=9007199254740993").succeeds()
		described := s.workflow("describe", "a", "--json")
		described.has("business_key", `"PO-7"`)
		described.has("labels", `{"shop":"a=b"}`)
		described.has("memo", `{"note":{"x":[1]}}`)
		s.workflow("list", "--json").has("search_attributes", `{"Total":9007199254740993}`)
		s.workflow("start", "await", "--memo=note").fails(2, "NAME=VALUE")
		s.workflow("start", "await", "--attribute=Stage=paid").fails(2, "not JSON")
		s.workflow("start", "await", `--attribute=Stage={}`).fails(2, `"Stage" is not a valid`)
	})
}
