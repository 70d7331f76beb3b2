package payload

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/store"
)

// Open returns the text of a payload, verified. The caller closes it.
func (s *Service) Open(ctx context.Context, namespace string, r history.Reference) (spool *Spool, err error) {
	defer func() { s.audited(Fetched, namespace, r, err) }()
	p, err := s.find(ctx, namespace, r)
	if err != nil {
		return nil, err
	}
	return s.spool(ctx, p)
}

func (s *Service) spool(ctx context.Context, p store.Payload) (*Spool, error) {
	spool, err := newSpool(p.Size)
	if err != nil {
		return nil, err
	}
	err = s.read(ctx, p, func(text io.Reader) error { return copyAll(spool, text) })
	if err != nil {
		spool.Close()
		return nil, err
	}
	return spool, nil
}

// Load returns the value, verified.
func (s *Service) Load(ctx context.Context, namespace string, r history.Reference) (value history.Payload, err error) {
	defer func() { s.audited(Fetched, namespace, r, err) }()
	p, err := s.find(ctx, namespace, r)
	if err != nil {
		return nil, err
	}
	err = s.get(ctx, p, func(text io.Reader) (err error) {
		value, err = r.Read(text)
		return err
	})
	return value, err
}

// Pin verifies a reference, and keeps cleanup from it until a commit has had time to claim it.
// Only valid values are ever stored, so the same bytes need not be validated again.
func (s *Service) Pin(ctx context.Context, namespace string, r history.Reference) (err error) {
	defer func() { s.audited("", namespace, r, err) }()
	p, err := s.find(ctx, namespace, r)
	if err == nil {
		err = s.read(ctx, p, discard)
	}
	if until := s.now().Add(pinFor); err == nil && p.Expired(until) {
		if pinned, err := s.store.PinPayload(ctx, p.ID, until); !pinned {
			return cmp.Or(unavailable(err), errExpired)
		}
	}
	return err
}

var errExpired = Expired.Errorf("the payload was not used in time; upload it again")

func (s *Service) find(ctx context.Context, namespace string, r history.Reference) (_ store.Payload, err error) {
	var p *store.Payload
	if r.Payload().IsReference() {
		p, err = s.store.Payload(ctx, namespace, r.ID)
	}
	switch {
	case err != nil:
		err = unavailable(err)
	case p == nil || p.State == store.Writing:
		err = NotFound.Errorf("this namespace has no such payload")
	case p.State == store.Deleting || p.Expired(s.now()):
		err = errExpired
	case p.Reference != r:
		err = IntegrityMismatch.Errorf("the reference's size or SHA-256 is not the payload's")
	default:
		return *p, nil
	}
	return store.Payload{}, err
}

// read gives use the text, whose last read fails unless it is intact.
func (s *Service) read(ctx context.Context, p store.Payload, use func(io.Reader) error) error {
	return s.get(ctx, p, func(text io.Reader) error { return use(p.Verifying(text)) })
}

func (s *Service) get(ctx context.Context, p store.Payload, use func(io.Reader) error) error {
	objects, err := s.objectsOf(p)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	ctx, watch := watchStalls(ctx)
	defer watch.stop()
	text, err := objects.Get(ctx, p.Object)
	if err == nil {
		defer text.Close()
		err = use(watched{text, watch})
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return NotFound.Errorf("the object with SHA-256 %s is missing from its storage (%s)", p.SHA256, p.Place)
	case errors.Is(err, history.ErrMismatch):
		return IntegrityMismatch.Errorf("the object with SHA-256 %s has changed in its storage (%s)", p.SHA256, p.Place)
	}
	return unavailable(err)
}

func discard(text io.Reader) error {
	_, err := io.Copy(io.Discard, text)
	return err
}
