package api

import (
	"cmp"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
)

const capsPath = "/api/perdure/v1/caps"

// An admissionReply leaves out each limit that is not set.
type admissionReply struct {
	Status          string   `json:"status"`
	Leases          int64    `json:"server_active_lease_count"`
	QueueLeases     int      `json:"server_max_active_leases_per_queue,omitempty"`
	NamespaceLeases int      `json:"server_max_active_leases_per_namespace,omitempty"`
	QueueRate       float64  `json:"server_max_dispatches_per_minute,omitempty"`
	NamespaceRate   float64  `json:"server_max_dispatches_per_minute_per_namespace,omitempty"`
	Room            *int     `json:"server_remaining_active_lease_capacity,omitempty"`
	Caps            []capRow `json:"caps"`
}

func (c *call) admissionOf(q protocol.Queue, kind protocol.TaskKind) (admissionReply, error) {
	out := admissionReply{Status: "accepting", Leases: q.Tasks[kind].Leased}
	out.Caps = each(slices.DeleteFunc(slices.Clone(q.Caps), func(limit protocol.Cap) bool { return limit.Kind() != kind }), capRowOf)
	for _, limit := range c.namespace.CapsOn(q.Name, kind) {
		leases, rate := &out.QueueLeases, &out.QueueRate
		if limit.Queue == "" {
			leases, rate = &out.NamespaceLeases, &out.NamespaceRate
		} else if limit.Concurrency > 0 {
			out.Room = new(max(limit.Concurrency-int(out.Leases), 0))
		}
		if *leases = limit.Concurrency; limit.Rate > 0 {
			*rate = float64(limit.Rate) * float64(time.Minute) / float64(cmp.Or(limit.Per, time.Second))
		}
		if room, err := c.namespace.Room(c.ctx, limit); err != nil {
			return out, err
		} else if room <= 0 {
			out.Status = "throttled"
		}
	}
	return out, nil
}

type capRow struct {
	Queue       string `json:"task_queue,omitempty"`
	Key         string `json:"fairness_key,omitempty"`
	Kind        string `json:"task_type"`
	Concurrency int    `json:"concurrency,omitempty"`
	Rate        int    `json:"rate,omitempty"`
	Per         *int64 `json:"per_seconds,omitempty"`
}

func capRowOf(c protocol.Cap) capRow {
	return capRow{c.Queue, c.Key, kindNames[c.Kind()], c.Concurrency, c.Rate, timeout(c.Per)}
}

type capList struct {
	Caps []capRow `json:"caps"`
}

func listCaps(c *call) (capList, error) {
	settings, err := c.namespace.Settings(c.ctx, protocol.None{})
	return capList{each(settings.Caps, capRowOf)}, err
}

func setCap(c *call, in *capRow) (capList, error) {
	limit := protocol.Cap{
		Queue: in.Queue, Key: in.Key, Workflows: c.oneOf("task_type", cmp.Or(in.Kind, "activity"), kindNames[:]...) == "workflow",
		Concurrency: in.Concurrency, Rate: in.Rate, Per: c.duration("per_seconds", in.Per, 1),
	}
	if err := c.err(); err != nil {
		return capList{}, err
	} else if _, err := c.namespace.SetCap(c.ctx, limit); err != nil {
		return capList{}, err
	}
	return listCaps(c)
}
