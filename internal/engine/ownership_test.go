package engine_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func large(s string) string { return strings.Repeat(s, 2*threshold) }

// wantKept first gives cleanup all the time that it needs.
func (f *fixture) wantKept(when string, payloads, owners int) {
	f.t.Helper()
	time.Sleep(3 * time.Hour)
	synctest.Wait()
	equal(f.t, "payloads and owners "+when, [2]int{payloads, owners}, [2]int{f.rowsOf("perdure_payloads"), f.rowsOf("perdure_payload_owners")})
}

func (f *fixture) wantValue(want string, value history.Payload) {
	f.t.Helper()
	r, stored := value.Reference()
	equal(f.t, "whether it is stored outside", true, stored)
	got, err := f.Fetch(f.ctx, r)
	must(f.t, err)
	equal(f.t, "the value", text(want), got)
}

func TestAStoreOwnsOnlyItsCurrentState(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		notes, writer := flow.Store[string]{Name: "notes", Initial: large("a")}, flow.Workflow[string, flow.None]{Name: "writer"}
		write := func(id, state string) {
			must(t, errOf(notes.ChangeOnce(f.ctx, f.client(), id, time.Now().String(), func(s *string) error { *s = state; return nil })))
		}
		read := func(id string) protocol.StoreState {
			state, err := f.ReadStore(f.ctx, protocol.ReadStoreRequest{StoreKey: protocol.StoreKey{Name: notes.Name, ID: id}})
			must(t, err)
			return state
		}
		work(t, f.client(), cachedRuns, func(w *flow.Worker) {
			writer.Handle(w, func(ctx *flow.Context, letter string) (none flow.None, _ error) {
				return none, notes.Update(ctx, func(s *string) error { *s = large(letter); return nil })
			})
		})

		write("x", large("a"))
		write("y", large("a"))
		f.wantKept("when two stores are written with the state that they have", 1, 2)
		must(t, notes.Delete(f.ctx, f.client(), "y"))
		f.wantKept("when one of them is deleted", 1, 1)

		old := read("x")
		must(t, errOf(writer.Start(f.ctx, f.client(), "x", "b")))
		time.Sleep(time.Minute)
		f.wantValue(large("a"), old.State) // for a reader that is slow to fetch it
		f.wantKept("when a run has replaced it", 1, 1)
		f.wantValue(large("b"), read("x").State)

		stale := protocol.StoreWrite{StoreKey: old.StoreKey, Revision: old.Revision, State: text(large("c"))}
		reply, err := f.WriteStore(f.ctx, protocol.WriteStoreRequest{StoreWrite: stale})
		must(t, err)
		equal(t, "the reply to a stale write", protocol.WriteStoreReply{}, reply)
		f.wantKept("after that write", 1, 1)

		write("x", "small")
		f.wantKept("when it is small again", 0, 0)
	})
}

func TestAnEffectOwnsWhatItsRecordHolds(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		claim := func(input string) error {
			return errOf(f.ClaimEffect(f.ctx, protocol.ClaimEffectRequest{ID: "e", Operation: "charge", Input: text(large(input)), WorkflowID: "a", Holder: "a", Term: time.Minute}))
		}
		must(t, claim("i"))
		must(t, claim("i"))
		wantError(t, protocol.KeyMismatch, claim("x"))
		for _, result := range []string{"r", "r", "c"} {
			must(t, errOf(f.SettleEffect(f.ctx, protocol.SettleEffectRequest{ID: "e", Holder: "a", Outcome: &protocol.EffectOutcome{Result: text(large(result))}})))
		}
		verdict := protocol.EffectOutcome{Result: text(large("y")), Operator: "ann", Reason: "seen"}
		wantError(t, protocol.KeyMismatch, errOf(f.ResolveEffect(f.ctx, protocol.ResolveEffectRequest{ID: "e", Outcome: verdict})))

		f.wantKept("but for those of the refusals", 3, 3)
		record, err := f.DescribeEffect(f.ctx, protocol.EffectRef{ID: "e"})
		must(t, err)
		f.wantValue(large("i"), record.Input)
		f.wantValue(large("r"), record.Outcome.Result)
		f.wantValue(large("c"), record.Conflicts[0].Result)
	})
}
