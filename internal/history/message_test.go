package history

import "testing"

func TestDigestTellsARepeatFromAConflict(t *testing.T) {
	digest := Digest("add", fromJSON(`[{"a":1,"b":2}]`))
	if Digest("add", fromJSON(`[{"b":2,"a":1}]`)) != digest {
		t.Error("the order of a map's keys changed the digest")
	}
	if Digest("remove", fromJSON(`[{"a":1,"b":2}]`)) == digest || Digest("add", fromJSON(`[{"a":1,"b":3}]`)) == digest {
		t.Error("another name or value has the same digest")
	}
	if want := int64(-4264574533914113200); digest != want {
		t.Errorf("digests are stored, so %d must stay %d", digest, want)
	}
}

func TestAnAcceptedUpdateIsNewToTheRunItIsCarriedTo(t *testing.T) {
	accepted := &UpdateAccepted{UpdateCall{UpdateRef: UpdateRef{ID: "update-1"}}, true}
	if carried := NewUpdate(accepted.Carry()); carried == nil || carried.ID != "update-1" || NewUpdate(accepted) != nil {
		t.Errorf("carried as %+v, from %+v", carried, accepted)
	}
}
