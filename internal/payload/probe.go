package payload

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/store"
)

// Probe writes, reads and deletes an object of that size where the policy says, and returns what it wrote.
func (s *Service) Probe(ctx context.Context, namespace string, policy Policy, size int) (history.Reference, error) {
	text := bytes.Repeat([]byte("A"), size)
	sum := sha256.Sum256(text)
	p := s.newRecord(policy, namespace, history.Reference{Size: int64(size), SHA256: hex.EncodeToString(sum[:])})
	objects, err := s.objectsOf(p)
	if err != nil {
		return p.Reference, err
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	// It is recorded like any other, so that cleanup finds it after a crash.
	err = s.store.Transact(ctx, "probe", func(ctx context.Context, tx store.Tx) error { return tx.AddPayload(ctx, p, store.Quota{}) })
	if s.Expires(p.ExpiresAt); err == nil {
		err = objects.Put(ctx, p.Object, contentOf(text))
	}
	if err == nil {
		err = cmp.Or(s.read(ctx, p, discard), objects.Delete(ctx, p.Object))
	}
	if err == nil {
		err = s.store.RemovePayload(ctx, p, false)
	}
	return p.Reference, unavailable(err)
}
