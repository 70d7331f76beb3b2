package bundle

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// maxInlined bounds the large values that the contract's sections repeat. Any larger is a reference there.
const maxInlined = 2 << 20

// A Source is where a run is exported from.
type Source interface {
	Snapshot(context.Context, protocol.RunRef) (protocol.Snapshot, error)
	History(context.Context, protocol.HistoryRequest) (protocol.Page, error)
	DescribeEffect(context.Context, protocol.EffectRef) (protocol.Effect, error)
	Fetch(context.Context, history.Reference) (history.Payload, error)
}

// Export returns the bundle of a run.
func Export(ctx context.Context, from Source, ref protocol.RunRef, signer Signer, now time.Time) ([]byte, error) {
	snapshot, err := from.Snapshot(ctx, ref)
	if err != nil {
		return nil, err
	}
	b := &Bundle{RunRef: snapshot.RunRef, Held: snapshot.Held.Events, texts: map[string]string{}}
	if err := b.gather(ctx, from, snapshot.Events); err != nil {
		return nil, err
	}
	text, err := json.Marshal(b.document(snapshot, now))
	if err != nil {
		return nil, err
	}
	object, err := parse(text)
	if err != nil {
		return nil, err
	}
	text = appendCanonical(text[:0], object)
	vouched, _ := json.Marshal(signer.vouch(text)) // strings always marshal
	if text = fmt.Appendf(text[:len(text)-1], `,"integrity":%s}`, vouched); len(text) > MaxSize {
		return nil, b.tooLarge()
	}
	return text, nil
}

func (b *Bundle) tooLarge() error {
	return protocol.TooLarge.Errorf("the bundle of workflow %q would be over the limit of %d MiB", b.WorkflowID, MaxSize>>20)
}

// gather reads the events through a position, the effects that they name and the large values of both.
func (b *Bundle) gather(ctx context.Context, from Source, last int64) error {
	room, effects := int64(MaxSize), map[string]bool{}
	for read := int64(0); read < last; read = int64(len(b.Events)) {
		page, err := from.History(ctx, protocol.HistoryRequest{RunRef: b.RunRef, After: read})
		if len(page.Events) == 0 {
			return cmp.Or(err, protocol.Unavailable.Errorf("the history ends too soon"))
		}
		for _, e := range page.Events[:min(int64(len(page.Events)), last-read)] {
			if b.Events, room = append(b.Events, e), room-int64(e.Size()); room < 0 {
				return b.tooLarge()
			}
			if scheduled, ok := e.Body.(*history.ActivityScheduled); ok {
				if id, isEffect := protocol.EffectOf(scheduled.Topic); isEffect {
					effects[id] = true
				}
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(effects)) {
		if effect, err := from.DescribeEffect(ctx, protocol.EffectRef{ID: id}); err == nil {
			b.Effects = append(b.Effects, effect)
		} else if !errors.Is(err, protocol.NoSuchEffect) { // its step has yet to claim it
			return err
		}
	}
	return b.fetchValues(ctx, from, room)
}

func (b *Bundle) fetchValues(ctx context.Context, from Source, room int64) error {
	references := map[string]history.Reference{}
	for _, value := range b.values() {
		if r, stored := value.Reference(); stored && references[r.SHA256].ID == "" {
			references[r.SHA256], room = r, room-r.Size
		}
	}
	if room < 0 {
		return b.tooLarge()
	}
	for hash, r := range references {
		value, err := from.Fetch(ctx, r)
		if err != nil {
			return err
		}
		b.texts[hash] = base64.StdEncoding.EncodeToString(value)
	}
	return nil
}

func (b *Bundle) ownSection(snapshot protocol.Snapshot) *own {
	section := &own{Version: ownVersion, Rows: snapshot.Rows, Leased: snapshot.Leased(), Events: pack(b.Events), Held: pack(b.Held), Values: b.texts}
	section.Progress = map[int]history.Payload{}
	for _, step := range snapshot.Pending {
		if step.Progress != nil {
			section.Progress[step.Step] = step.Progress
		}
	}
	for _, effect := range b.Effects {
		record, _ := cbor.Marshal(&effect) // strings and integers always marshal
		section.Effects = append(section.Effects, record)
	}
	return section
}

func pack(events []history.Event) []byte {
	var batch history.Batch
	for _, e := range events {
		batch.Append(e)
	}
	return batch.Bytes()
}
