package payload

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// Upload stores the text that an SDK has declared. Equal bytes in a namespace get one id.
func (s *Service) Upload(ctx context.Context, namespace string, declared history.Reference, text io.Reader) (r history.Reference, err error) {
	defer func() { s.audited(Uploaded, namespace, r, err) }()
	policy, err := s.Policy(ctx, namespace)
	if err := cmp.Or(err, s.usable(policy, declared.Size)); err != nil {
		return r, err
	}
	spool, err := newSpool(declared.Size)
	if err != nil {
		return r, err
	}
	defer spool.Close()
	switch err := copyAll(spool, declared.Verifying(text)); {
	case errors.Is(err, history.ErrMismatch):
		return r, IntegrityMismatch.Errorf("%v", err)
	case OutcomeOf(err) != "":
		return r, err
	case err != nil:
		return r, Unavailable.Errorf("the upload was cut short: %v", err)
	}
	validated := sync.OnceValue(func() error { return validate(spool.Content()) })
	if declared.Size > spillAbove {
		var meanwhile sync.WaitGroup // for the storage, which is mostly waited for
		meanwhile.Go(func() { _ = validated() })
		defer meanwhile.Wait()
	} else if err := validated(); err != nil {
		return r, err
	}
	return s.put(ctx, s.newRecord(policy, namespace, declared), upload{spool.Content(), s.config.UploadExpiry, validated})
}

// An upload is text on its way to the storage.
type upload struct {
	text      *io.SectionReader
	keepFor   time.Duration
	validated func() error
}

func validate(text io.Reader) error {
	err := avro.ValidateStream(history.DecodeText(text))
	if _, invalid := errors.AsType[*avro.Error](err); invalid {
		return Unsupported.Errorf("the payload is not a value: %v", err)
	}
	return unavailable(withoutPath(err))
}

// Offload returns what history should hold for a valid value: itself, or a reference that is pinned.
func (s *Service) Offload(ctx context.Context, namespace string, value history.Payload) (history.Payload, error) {
	return s.offload(ctx, namespace, value, func(p store.Payload, text *io.SectionReader) (history.Reference, error) {
		return s.put(ctx, p, upload{text, max(s.config.UploadExpiry, pinFor), func() error { return nil }})
	})
}

// OffloadIn is Offload for the application's transaction. The value goes in the database, so
// that it is kept if and only if that commits. An error of the database is returned as it is.
func (s *Service) OffloadIn(ctx context.Context, tx store.Tx, namespace string, value history.Payload) (history.Payload, error) {
	return s.offload(ctx, namespace, value, func(p store.Payload, text *io.SectionReader) (history.Reference, error) {
		p.Place, p.State = store.InDatabase, store.Ready
		if err := tx.AddPayload(ctx, p, s.config.Quota); err != nil {
			return p.Reference, overQuota(err)
		}
		s.Expires(p.ExpiresAt)
		return p.Reference, putParts(ctx, tx.PutPart, p.Object, text)
	})
}

// minOffloaded is the size up to which a reference would save too little.
const minOffloaded = 512

// Concerns reports whether a payload is a reference, or could become one.
func Concerns(value history.Payload) bool { return len(value) > minOffloaded || value.IsReference() }

func (s *Service) offload(ctx context.Context, namespace string, value history.Payload, put func(store.Payload, *io.SectionReader) (history.Reference, error)) (history.Payload, error) {
	policy, leaves, err := s.route(ctx, namespace, value)
	if !leaves {
		return value, err
	}
	if err := protocol.CheckPayload("a value", value); err != nil {
		return value, err
	}
	text, r := value.Text()
	r, err = put(s.newRecord(policy, namespace, r), contentOf(text))
	s.audited(Uploaded, namespace, r, err)
	switch outcome := OutcomeOf(err); {
	case err == nil:
		return r.Payload(), nil
	case len(value) <= protocol.MaxInlineSize && (outcome == BytesExhausted || outcome == ObjectsExhausted):
		return value, nil // its sender never asked for the storage
	}
	return value, err
}

// Fits refuses a value that [Service.Offload] never could keep.
func (s *Service) Fits(ctx context.Context, namespace string, value history.Payload) (err error) {
	if len(value) > protocol.MaxInlineSize {
		_, _, err = s.route(ctx, namespace, value)
	}
	return err
}

// route reports whether the value goes outside history.
func (s *Service) route(ctx context.Context, namespace string, value history.Payload) (policy Policy, leaves bool, err error) {
	size, mayStay := int64(base64.StdEncoding.EncodedLen(len(value))), len(value) <= protocol.MaxInlineSize
	if policy, err = s.Policy(ctx, namespace); err != nil || mayStay && size <= policy.Threshold {
		return policy, false, err
	}
	switch err = s.usable(policy, size); {
	case err != nil && mayStay:
		return policy, false, nil
	case OutcomeOf(err) == Unsupported:
		err = Oversized.Errorf("the value is %d bytes, and with external payload storage turned off the limit is %d", len(value), protocol.MaxInlineSize)
	}
	return policy, err == nil, err
}

// newRecord outlasts its writing, so that cleanup cannot come before the bytes do.
func (s *Service) newRecord(policy Policy, namespace string, r history.Reference) store.Payload {
	r.ID = "ep_" + ulid.MustNew(ulid.Timestamp(s.clock()), rand.Reader).String()
	return store.Payload{
		Reference: r, Namespace: namespace, Place: policy.place, Object: policy.Prefix + namespace + "/" + r.ID,
		State: store.Writing, ExpiresAt: s.now().Add(max(s.config.UploadExpiry, 2*transferTimeout)),
	}
}

// put also repairs an earlier copy that cannot be read.
func (s *Service) put(ctx context.Context, fresh store.Payload, u upload) (history.Reference, error) {
	p, err := s.store.RegisterPayload(ctx, fresh, s.now().Add(u.keepFor), s.config.Quota)
	if err = overQuota(err); err != nil && OutcomeOf(err) == "" && s.config.Quota != (store.Quota{}) {
		err = QuotaUnavailable.Errorf("the namespace's use of storage cannot be read: %v", err)
	}
	if err != nil {
		return history.Reference{}, unavailable(err)
	}
	if s.places[p.Place] == nil { // the same bytes, in a place that is no longer configured
		if err := s.store.DetachPayload(ctx, p.ID); err != nil {
			return history.Reference{}, unavailable(err)
		}
		return s.put(ctx, fresh, u)
	}
	s.Expires(s.now().Add(u.keepFor))
	if p.State == store.Ready {
		if s.read(ctx, p, discard) == nil {
			return p.Reference, nil
		}
		if pinned, err := s.store.PinPayload(ctx, p.ID, fresh.ExpiresAt); !pinned {
			return p.Reference, unavailable(cmp.Or(err, errOvertaken))
		}
	}
	var added history.Time
	if p.ID == fresh.ID {
		added = fresh.ExpiresAt
	}
	return p.Reference, unavailable(s.write(ctx, p, added, u))
}

var errOvertaken = errors.New("the upload expired while it was being written")

func (s *Service) write(ctx context.Context, p store.Payload, added history.Time, u upload) error {
	objects, err := s.objectsOf(p)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	moving, watch := watchStalls(ctx)
	defer watch.stop()
	if err := objects.Put(moving, p.Object, io.NewSectionReader(watchedAt{u.text, watch}, 0, u.text.Size())); err != nil {
		return cmp.Or(u.validated(), err)
	}
	if err := u.validated(); OutcomeOf(err) == Unsupported && objects.Delete(ctx, p.Object) == nil {
		return cmp.Or(s.store.RemovePayload(ctx, p, false), err)
	} else if err != nil {
		return err
	}
	if promoted, err := s.store.PromotePayload(ctx, p.ID, added, s.now().Add(u.keepFor)); promoted || err != nil {
		return err
	}
	return errors.Join(errOvertaken, objects.Delete(ctx, p.Object))
}

func overQuota(err error) error {
	switch {
	case errors.Is(err, store.ErrBytesExhausted):
		return BytesExhausted.Errorf("%v", err)
	case errors.Is(err, store.ErrObjectsExhausted):
		return ObjectsExhausted.Errorf("%v", err)
	}
	return err
}
