package engine

import (
	"cmp"
	"context"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/engine/effect"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// ClaimEffect implements [protocol.Engine].
func (n *Namespace) ClaimEffect(ctx context.Context, r protocol.ClaimEffectRequest) (claim protocol.EffectClaim, err error) {
	_, err = n.changeEffect(ctx, r.ID, &r, func(e *protocol.Effect, now history.Time) (err error) {
		claim, err = effect.Claim(e, r, now)
		return err
	})
	return claim, err
}

// SettleEffect implements [protocol.Engine].
func (n *Namespace) SettleEffect(ctx context.Context, r protocol.SettleEffectRequest) (protocol.SettleEffectReply, error) {
	e, err := n.changeEffect(ctx, r.ID, &r, func(e *protocol.Effect, now history.Time) error { return effect.Settle(e, r, now) })
	return protocol.SettleEffectReply{Outcome: e.Outcome}, err
}

// ResolveEffect implements [protocol.Engine].
func (n *Namespace) ResolveEffect(ctx context.Context, r protocol.ResolveEffectRequest) (protocol.Effect, error) {
	if r.Outcome.Operator != "" {
		r.Outcome.Operator = n.actor(r.Outcome.Operator)
	}
	return n.changeEffect(ctx, r.ID, &r, func(e *protocol.Effect, now history.Time) error { return effect.Resolve(e, r, now) })
}

// A carrying request is one that may carry large values.
type carrying interface {
	history.Carrier
	Check() error
}

func (n *Namespace) admit(ctx context.Context, work admission.Work, r carrying) error {
	if n.engine.running.Err() != nil {
		return protocol.Shutdown
	} else if err := r.Check(); err != nil {
		return err
	}
	return n.takeIn(ctx, work, r.Values().All())
}

func (n *Namespace) changeEffect(ctx context.Context, id string, r carrying, decide func(*protocol.Effect, history.Time) error) (protocol.Effect, error) {
	e := n.engine
	if err := n.admit(ctx, admission.Finishing, r); err != nil {
		return protocol.Effect{}, err
	}
	var refusal error
	conflicts := 0
	record, err := e.store.ChangeEffect(ctx, id, e.wakeup(n.name, protocol.EffectTopic(id)), func(record *protocol.Effect) {
		conflicts = len(record.Conflicts)
		refusal = decide(record, e.now())
	})
	if record.Outcome != nil {
		signal(e.wakeups) // even after an error, which may hide a commit
	}
	if err == nil && len(record.Conflicts) > conflicts {
		e.log.Error("an effect has had two different outcomes; the first stands", "namespace", n.name, "effect_id", id)
	}
	return record, cmp.Or(e.storeError(ctx, err), refusal)
}

// DescribeEffect implements [protocol.Engine].
func (n *Namespace) DescribeEffect(ctx context.Context, ref protocol.EffectRef) (protocol.Effect, error) {
	if err := protocol.CheckName("effect id", ref.ID); err != nil {
		return protocol.Effect{}, err
	}
	record, err := n.engine.store.Effect(ctx, n.name, ref.ID)
	if record == nil {
		return protocol.Effect{}, cmp.Or(n.engine.storeError(ctx, err), effect.Missing(ref.ID))
	}
	return *record, nil
}

// ListEffects implements [protocol.Engine].
func (n *Namespace) ListEffects(ctx context.Context, r protocol.ListEffectsRequest) (protocol.EffectList, error) {
	if err := r.Check(); err != nil {
		return protocol.EffectList{}, err
	}
	list, err := n.engine.store.Effects(ctx, n.name, r, pageBytes)
	for i := range list.Effects {
		for _, value := range list.Effects[i].AllValues() {
			*value = nil
		}
	}
	return list, n.engine.storeError(ctx, err)
}
