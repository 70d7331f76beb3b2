package payload

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// The bounds of one pass.
const (
	DefaultPassSize = 100
	MaxPassSize     = 1000

	deleteTimeout = 30 * time.Second
)

// A Pass is what one round of cleanup did.
type Pass struct {
	store.Pass
	Full bool // whether it stopped at its limit
	// Next is when another is worth making, or zero if nothing is due to expire.
	Next history.Time
	// Cause is the first failure of the storage.
	Cause error
}

// Clean deletes up to limit expired payloads, oldest first. An empty namespace stands for all.
// Those that this process cannot reach come last, and are counted as blocked.
func (s *Service) Clean(ctx context.Context, namespace string, limit int) (Report, error) {
	if limit < 1 || limit > MaxPassSize {
		return Report{}, protocol.Invalid.Errorf("a pass takes 1 to %d payloads, not %d", MaxPassSize, limit)
	}
	unreachable := slices.DeleteFunc([]store.Place{store.InFolder, store.InS3}, func(place store.Place) bool { return s.places[place] != nil })
	pass, err := s.clean(ctx, namespace, unreachable, limit)
	if err != nil {
		return Report{}, err
	}
	backlog, err := s.backlog(ctx, namespace)
	return Report{countsOf(pass.Pass), backlog, limit, pass.Full, pass.Cause}, err
}

// Sweep is Clean for an engine's own passes, which leave other places to the processes that have them.
func (s *Service) Sweep(ctx context.Context) (Pass, error) {
	return s.clean(ctx, "", nil, DefaultPassSize)
}

func (s *Service) clean(ctx context.Context, namespace string, unreachable []store.Place, limit int) (pass Pass, err error) {
	s.cleaning.Lock()
	defer s.cleaning.Unlock()
	pass.At = s.now()
	candidates, err := s.store.Expiring(ctx, namespace, slices.Sorted(maps.Keys(s.places)), limit+1)
	if err == nil && len(unreachable) > 0 {
		var stranded []store.Payload
		stranded, err = s.store.Expiring(ctx, namespace, unreachable, limit+1)
		candidates = append(slices.DeleteFunc(candidates, func(p store.Payload) bool { return !p.Expired(pass.At) }), stranded...)
	}
	byNamespace := map[string]*store.Pass{}
	if namespace != "" {
		byNamespace[namespace] = &store.Pass{At: pass.At}
	}
	for i := 0; i < len(candidates) && err == nil; i++ {
		p := candidates[i]
		if !p.Expired(pass.At) || i == limit {
			pass.Next, pass.Full = p.ExpiresAt, p.Expired(pass.At)
			break
		}
		var did store.Pass
		var cause error
		did, cause, err = s.reclaim(ctx, p)
		byNamespace[p.Namespace] = cmp.Or(byNamespace[p.Namespace], &store.Pass{At: pass.At})
		byNamespace[p.Namespace].Add(did)
		pass.Add(did)
		pass.Cause = cmp.Or(pass.Cause, cause)
	}
	for name, did := range byNamespace {
		err = cmp.Or(err, s.store.RecordPass(ctx, name, *did))
	}
	return pass, unavailable(err)
}

// reclaim tells a failure of the storage, after which the pass goes on, from one of the database.
func (s *Service) reclaim(ctx context.Context, p store.Payload) (did store.Pass, cause, err error) {
	objects, cause := s.objectsOf(p)
	if cause != nil {
		return store.Pass{Blocked: 1, Failures: 1}, cause, nil
	}
	deleting, cancel := context.WithTimeout(ctx, deleteTimeout)
	defer cancel()
	switch verdict, err := s.store.Condemn(ctx, p.ID, s.now(), s.now().Add(deleteTimeout)); {
	case err != nil:
		return did, nil, err
	case verdict == store.Preserved:
		return store.Pass{Preserved: 1}, nil, nil
	case verdict == store.Renewed:
		return store.Pass{Skipped: 1}, nil, nil
	case verdict == store.OnHold:
		return store.Pass{Blocked: 1}, nil, nil
	}
	// The first write may be what failed to make the folder.
	if cause := objects.Delete(deleting, p.Object); cause != nil && (p.State != store.Writing || !errors.Is(cause, errNoFolder)) {
		return store.Pass{Blocked: 1, Failures: 1}, cause, s.store.DeferDeletion(ctx, p.ID, s.now())
	}
	return store.Pass{Deleted: 1}, nil, s.store.RemovePayload(ctx, p, true)
}
