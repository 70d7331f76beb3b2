package protocol

import (
	"github.com/perdure-dev/perdure/internal/history"
)

// These implement [history.Carrier]. A command that embeds an event has that event's method.

func (r *StartRequest) Values() history.Values  { return history.Values{&r.Input} }
func (r *AppendRequest) Values() history.Values { return history.Values{&r.Input} }
func (r *UpdateRequest) Values() history.Values { return history.Values{&r.Input} }
func (r *QueryRequest) Values() history.Values  { return history.Values{&r.Input} }
func (r *ReportRequest) Values() history.Values { return r.Result.Values() }

func (r *SignalRequest) Values() history.Values {
	if r.Start == nil {
		return history.Values{&r.Input}
	}
	return history.Values{&r.Input, &r.Start.Input}
}

func (a *Answer) Values() history.Values {
	return history.Values{&a.Result, history.DetailsOf(a.Failure)}
}
func (r *Result) Values() history.Values {
	return history.Values{&r.Value, history.DetailsOf(r.Failure)}
}

func (c *ScheduleActivity) Values() history.Values {
	return history.Values{&c.Input, history.DetailsOf(c.Refusal)}
}

func (c *FinishStep) Values() history.Values {
	if c.Write == nil {
		return c.Result.Values()
	}
	return history.Values{&c.Result.Value, history.DetailsOf(c.Result.Failure), &c.Write.State}
}

func (c *CompleteUpdate) Values() history.Values   { return c.Result.Values() }
func (c *RejectUpdate) Values() history.Values     { return history.Values{&c.Failure.Details} }
func (c *CompleteWorkflow) Values() history.Values { return history.Values{&c.Result} }
func (c *FailWorkflow) Values() history.Values     { return history.Values{&c.Failure.Details} }
func (c *ContinueAsNew) Values() history.Values    { return history.Values{&c.Input} }

func (r *ReadStoreRequest) Values() history.Values     { return history.Values{&r.Initial} }
func (r *WriteStoreRequest) Values() history.Values    { return history.Values{&r.State} }
func (r *ClaimEffectRequest) Values() history.Values   { return history.Values{&r.Input} }
func (r *SettleEffectRequest) Values() history.Values  { return r.Outcome.Values() }
func (r *ResolveEffectRequest) Values() history.Values { return r.Outcome.Values() }

func (o *EffectOutcome) Values() history.Values {
	if o == nil {
		return history.Values{}
	}
	return history.Values{&o.Result, history.DetailsOf(o.Failure)}
}

// ValuesOf returns those of all the commands.
func ValuesOf(commands []Command) (values []*history.Payload) {
	for _, command := range commands {
		if carrier, ok := command.(history.Carrier); ok {
			values = append(values, carrier.Values().All()...)
		}
	}
	return values
}
