package api

import (
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A worker that keeps a run's history says how much of it, and is sent only the rest. Only the
// server that heard the claim knows of it, and to forget one costs only a longer reply.

const maxStickyClaims = 10_000

type stickyClaims struct {
	*lru.Cache[stickyKey, stickyClaim]
}

type stickyKey struct {
	namespace string
	run       history.RunID
}

type stickyClaim struct {
	worker  string
	through int64
	until   time.Time
}

func newStickyClaims() stickyClaims {
	cache, _ := lru.New[stickyKey, stickyClaim](maxStickyClaims) // fails only for no size
	return stickyClaims{cache}
}

// A stickyCache is a worker's claim.
type stickyCache struct {
	TTL     int64 `json:"ttl_seconds"`
	Through int64 `json:"history_last_sequence"`
}

func (s stickyClaims) note(namespace string, hold engine.Hold, claim *stickyCache) {
	if claim != nil {
		s.Add(stickyKey{namespace, hold.RunID}, stickyClaim{hold.Worker, claim.Through, time.Now().Add(time.Duration(min(claim.TTL, 3600)) * time.Second)})
	}
}

type stickyTerms struct {
	Mode  string `json:"sticky_replay_mode"`
	After int64  `json:"history_after_sequence,omitempty"`
	Last  int64  `json:"history_last_sequence,omitempty"`
}

// spend forgets the claim, since the worker's cache moves on with a task whether or not it claims again.
// A fork is sent whole, as Python caches it under its original's id.
func (s stickyClaims) spend(c *call, task *protocol.Task, forked bool) stickyTerms {
	key := stickyKey{c.namespaceName, task.RunID}
	claim, claimed := s.Peek(key)
	switch s.Remove(key); {
	case !claimed:
		return stickyTerms{Mode: "cold_replay"}
	case claim.worker != c.poller.ID || time.Now().After(claim.until) || forked:
		return stickyTerms{Mode: "forced_cold_replay"}
	case claim.through < 1 || claim.through >= task.Seen || !slices.Contains(c.poller.Capabilities, "sticky_history_suffix"):
		return stickyTerms{Mode: "sticky_hit_expected"}
	}
	return stickyTerms{"sticky_hit_expected", claim.through, task.Seen}
}
