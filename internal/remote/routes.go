package remote

import (
	"context"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// routes is the server's side of each method of [protocol.Engine] but Fetch and Import.
var routes = map[string]route{
	"Start":       prompt(clients, protocol.Engine.Start),
	"Signal":      prompt(clients, protocol.Engine.Signal),
	"Append":      prompt(clients, protocol.Engine.Append),
	"Query":       waiting(clients, protocol.Engine.Query),
	"Update":      prompt(clients, protocol.Engine.Update),
	"AwaitUpdate": waiting(clients, protocol.Engine.AwaitUpdate),
	"Enrol":       prompt(workers, protocol.Engine.Enrol),
	"Questions":   waiting(workers, protocol.Engine.Questions),
	"Answer":      prompt(workers, protocol.Engine.Answer),
	"Stop":        prompt(clients, protocol.Engine.Stop),
	"Cancel":      prompt(clients, protocol.Engine.Cancel),
	"Heartbeat":   prompt(workers, protocol.Engine.Heartbeat),
	"Recalled":    waiting(workers, protocol.Engine.Recalled),
	"List":        prompt(clients, protocol.Engine.List),
	"Describe":    prompt(clients, protocol.Engine.Describe),
	"Await":       waiting(clients, protocol.Engine.Await),
	"History":     waiting(clients|workers, protocol.Engine.History),
	"Poll":        waiting(workers, protocol.Engine.Poll),
	"Advance":     prompt(workers, protocol.Engine.Advance),
	"Report":      prompt(workers, protocol.Engine.Report),
	"Renew":       prompt(workers, protocol.Engine.Renew),
	"Abandon":     prompt(workers, protocol.Engine.Abandon),
	"Leave":       prompt(workers, protocol.Engine.Leave),

	"Intervene": prompt(clients, protocol.Engine.Intervene),
	"Fork":      prompt(clients, protocol.Engine.Fork),
	"Snapshot":  prompt(clients, protocol.Engine.Snapshot),
	"Builds":    prompt(clients, protocol.Engine.Builds),
	"RollOut":   prompt(clients, protocol.Engine.RollOut),

	"ReadStore":      prompt(clients|workers, protocol.Engine.ReadStore),
	"WriteStore":     prompt(clients, protocol.Engine.WriteStore),
	"ListStores":     prompt(clients, protocol.Engine.ListStores),
	"ClaimEffect":    prompt(workers, protocol.Engine.ClaimEffect),
	"SettleEffect":   prompt(workers, protocol.Engine.SettleEffect),
	"ResolveEffect":  prompt(clients, protocol.Engine.ResolveEffect),
	"DescribeEffect": prompt(clients, protocol.Engine.DescribeEffect),
	"ListEffects":    prompt(clients, protocol.Engine.ListEffects),
}

// roles is a set of kinds of caller.
type roles uint8

const (
	clients roles = 1 << iota
	workers
)

type route struct {
	openTo roles
	waits  bool
	invoke func(ctx context.Context, engine protocol.Engine, request []byte) (reply []byte, err error)
}

type method[Request, Reply any] = func(protocol.Engine, context.Context, Request) (Reply, error)

// prompt routes to a method that needs only the database.
func prompt[Request, Reply any](openTo roles, m method[Request, Reply]) route {
	return route{openTo: openTo, invoke: func(ctx context.Context, engine protocol.Engine, data []byte) ([]byte, error) {
		var request Request
		if err := decodeRequest(data, &request); err != nil {
			return nil, err
		}
		reply, err := m(engine, ctx, request)
		if err != nil {
			return nil, err
		}
		return encoding.Marshal(&reply)
	}}
}

// waiting routes to a method that may wait for something to happen, and so is
// cut short after [maxWait] or when the server drains.
func waiting[Request, Reply any](openTo roles, m method[Request, Reply]) route {
	r := prompt(openTo, m)
	r.waits = true
	return r
}
