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
	"Query":       waiting(readers, protocol.Engine.Query),
	"Update":      prompt(clients, protocol.Engine.Update),
	"AwaitUpdate": waiting(readers, protocol.Engine.AwaitUpdate),
	"Enrol":       prompt(workers, protocol.Engine.Enrol),
	"Questions":   waiting(workers, protocol.Engine.Questions),
	"Answer":      prompt(workers, protocol.Engine.Answer),
	"Stop":        prompt(clients, protocol.Engine.Stop),
	"Cancel":      prompt(clients, protocol.Engine.Cancel),
	"Heartbeat":   prompt(workers, protocol.Engine.Heartbeat),
	"Recalled":    waiting(workers, protocol.Engine.Recalled),
	"List":        prompt(readers, protocol.Engine.List),
	"Describe":    prompt(readers, protocol.Engine.Describe),
	"Await":       waiting(readers, protocol.Engine.Await),
	"History":     waiting(readers|workers, protocol.Engine.History),
	"Poll":        waiting(workers, protocol.Engine.Poll),
	"Advance":     prompt(workers, protocol.Engine.Advance),
	"Report":      prompt(workers, protocol.Engine.Report),
	"Renew":       prompt(workers, protocol.Engine.Renew),
	"Abandon":     prompt(workers, protocol.Engine.Abandon),
	"Leave":       prompt(workers, protocol.Engine.Leave),

	"Intervene": prompt(clients, protocol.Engine.Intervene),
	"Fork":      prompt(clients, protocol.Engine.Fork),
	"Snapshot":  prompt(readers, protocol.Engine.Snapshot),
	"Builds":    prompt(readers, protocol.Engine.Builds),
	"RollOut":   prompt(clients, protocol.Engine.RollOut),

	"ReadStore":      prompt(readers|workers, protocol.Engine.ReadStore),
	"WriteStore":     prompt(clients, protocol.Engine.WriteStore),
	"ListStores":     prompt(readers, protocol.Engine.ListStores),
	"ClaimEffect":    prompt(workers, protocol.Engine.ClaimEffect),
	"SettleEffect":   prompt(workers, protocol.Engine.SettleEffect),
	"ResolveEffect":  prompt(clients, protocol.Engine.ResolveEffect),
	"DescribeEffect": prompt(readers, protocol.Engine.DescribeEffect),
	"ListEffects":    prompt(readers, protocol.Engine.ListEffects),

	"Emit":        prompt(clients|workers, protocol.Engine.Emit),
	"ReadOutput":  waiting(readers, protocol.Engine.ReadOutput),
	"ListOutputs": prompt(readers, protocol.Engine.ListOutputs),

	"PutService":    prompt(admins, protocol.Engine.PutService),
	"RemoveService": prompt(admins, protocol.Engine.RemoveService),
	"Call":          prompt(clients, protocol.Engine.Call),
	"DescribeCall":  waiting(readers, protocol.Engine.DescribeCall),
	"CancelCall":    prompt(clients, protocol.Engine.CancelCall),

	"Batch":            prompt(clients, protocol.Engine.Batch),
	"Prune":            prompt(admins, protocol.Engine.Prune),
	"Fleet":            prompt(readers, protocol.Engine.Fleet),
	"Settings":         prompt(readers, protocol.Engine.Settings),
	"SetAttribute":     prompt(clients, protocol.Engine.SetAttribute),
	"SetCap":           prompt(clients, protocol.Engine.SetCap),
	"Namespaces":       prompt(overseers, protocol.Engine.Namespaces),
	"PutNamespace":     prompt(owners, protocol.Engine.PutNamespace),
	"DeleteNamespace":  prompt(owners, protocol.Engine.DeleteNamespace),
	"PutSchedule":      prompt(clients, protocol.Engine.PutSchedule),
	"ControlSchedule":  prompt(clients, protocol.Engine.ControlSchedule),
	"FireSchedule":     prompt(clients, protocol.Engine.FireSchedule),
	"DescribeSchedule": prompt(readers, protocol.Engine.DescribeSchedule),
	"ListSchedules":    prompt(readers, protocol.Engine.ListSchedules),
	"ScheduleHistory":  prompt(readers, protocol.Engine.ScheduleHistory),
}

// roles is a set of kinds of caller.
type roles uint8

const (
	clients roles = 1 << iota
	workers
	readers   // and clients
	admins    // of the namespace
	overseers // readers who are confined to no namespace
	owners    // and such admins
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
