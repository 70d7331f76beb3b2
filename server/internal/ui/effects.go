package ui

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/perdure-dev/perdure/internal/protocol"
)

type effectsPage struct {
	frame
	Show    string
	Tabs    []anchor
	Effects []protocol.Effect
	Pager   pager
}

func listEffects(v *visit) (page, error) {
	p := &effectsPage{frame: frame{template: "effects", Title: "Effects", Section: "effects", Live: true}, Show: v.param("show"), Pager: v.pager("")}
	p.Tabs = v.tabs("show", p.Show, choice{"", "Pending"}, choice{"conflicts", "Conflicts"}, choice{"failed", "Failed"}, choice{"settled", "Settled"})
	request := protocol.ListEffectsRequest{After: v.query.Get("after"), Limit: pageSize, Conflicted: p.Show == "conflicts"}
	if !request.Conflicted {
		request.Status = cmp.Or(protocol.EffectStatus(p.Show), protocol.EffectPending)
	}
	found, err := v.namespace.ListEffects(v.ctx, request)
	if p.Effects = found.Effects; found.More {
		p.Pager = v.pager(found.Effects[len(found.Effects)-1].ID)
	}
	return p, err
}

type effectPage struct {
	frame
	Effect   *protocol.Effect
	Input    *value
	Outcomes []outcomeView // the one that stands, and then those that conflict with it
}

type outcomeView struct {
	protocol.EffectOutcome
	Value *value
	Error *failure
}

func (v *visit) effect() (protocol.Effect, error) {
	return v.namespace.DescribeEffect(v.ctx, protocol.EffectRef{ID: v.query.Get("id")})
}

func showEffect(v *visit) (page, error) {
	e, err := v.effect()
	p := &effectPage{frame: frame{template: "effect", Title: e.ID, Section: "effects", Live: e.Outcome == nil}, Effect: &e, Input: v.value("input", e.Input, onPage)}
	if e.Outcome != nil {
		for i, o := range append([]protocol.EffectOutcome{*e.Outcome}, e.Conflicts...) {
			key := "outcome" + strconv.Itoa(i)
			p.Outcomes = append(p.Outcomes, outcomeView{o, v.value(key, o.Result, onPage), v.failure(key, o.Failure, onPage)})
		}
	}
	return p, err
}

func resolveForm(v *visit) (*form, error) {
	const happened, failed = "It happened", "It did not, and is not to be tried again"
	e, err := v.effect()
	return &form{
		frame:   frame{Title: "Settle by hand", Section: "effects"},
		Subject: anchor{Text: e.ID, Href: link("effect", "id", e.ID)}, Submit: "Settle the effect", Grave: true,
		About: "Ask the provider first. Every run that waits for this effect, or asks for it later, is given your answer.",
		Fields: []field{
			{Name: "outcome", Label: "Outcome", Kind: radioField, Required: true, Choices: []string{happened, failed}},
			{Name: "result", Label: "Result", Kind: jsonField, Hint: "If it happened: what the provider answered, as one JSON value."},
			{Name: "reason", Label: "Reason", Kind: lineField, Required: true, Hint: "How you know. It is recorded with your name."},
		},
		submit: func(v *visit) (_ page, err error) {
			outcome := protocol.EffectOutcome{Operator: cmp.Or(v.caller.Subject, "operator"), Reason: v.field("reason")}
			switch result := strings.TrimPrefix(v.field("result"), byteOrderMark); {
			case v.field("outcome") == failed && result == "":
				outcome.Failure = protocol.OperatorFailure(outcome.Reason)
			case v.field("outcome") == happened && result != "":
				outcome.Result, err = fromJSON(result)
			default:
				err = protocol.Invalid.Errorf("an effect that happened needs its result, and one that did not has none")
			}
			if err == nil {
				_, err = v.namespace.ResolveEffect(v.ctx, protocol.ResolveEffectRequest{ID: e.ID, Outcome: outcome})
			}
			if err != nil {
				return nil, err
			}
			return v.redirect(link("effect", "id", e.ID, "done", "resolve"))
		},
	}, err
}
