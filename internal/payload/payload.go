// Package payload keeps large values outside history, and deletes those that nothing owns.
//
// A payload is recorded before its bytes are written and forgotten only after they have
// been deleted, so no crash leaves an object that cleanup cannot find. It is claimed by the
// commit that refers to it, which is package store's doing.
package payload

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

const (
	// transferTimeout bounds one object's way to or from its storage.
	transferTimeout = 5 * time.Minute
	// pinFor is how long a reference that has been verified has to reach a commit.
	pinFor = 5 * time.Minute

	maxCachedPolicies = 10_000
)

// Objects is a place that keeps bytes by key. Its errors name no location or secret.
type Objects interface {
	// Put replaces any object of that key, and returns once the new one is durable.
	Put(ctx context.Context, key string, content *io.SectionReader) error
	// Get fails with [fs.ErrNotExist] if there is none.
	Get(ctx context.Context, key string) (io.ReadCloser, error)
	// Delete succeeds if there is none.
	Delete(ctx context.Context, key string) error
}

// A Bucket is the one that a process has been given.
type Bucket struct {
	Name    string
	Objects Objects // nil if there is a Problem
	Problem Problem
}

// Config is perdure.Payloads, which explains it.
type Config struct {
	Folder string
	Bucket *Bucket

	Threshold, MaxSize, CompletionAllowance int64
	Quota                                   store.Quota
	UploadExpiry                            time.Duration
	Audit                                   *slog.Logger
	Log                                     *slog.Logger // of outages; may be nil
}

// A Service is the storage of one database.
type Service struct {
	// Expires, if set, is told of each time at which there may be something to clean up.
	Expires func(history.Time)

	config   Config
	store    *store.Store
	clock    func() time.Time
	places   map[store.Place]Objects // those that this process can reach
	policies *lru.Cache[string, cachedPolicy]
	cleaning sync.Mutex
	warnedAt atomic.Int64
}

// New does no I/O.
func New(driver store.Driver, config Config, clock func() time.Time) *Service {
	config.Folder = cmp.Or(config.Folder, driver.Folder())
	config.Threshold, config.MaxSize = cmp.Or(config.Threshold, 1<<20), cmp.Or(config.MaxSize, 64<<20)
	config.CompletionAllowance = cmp.Or(config.CompletionAllowance, config.MaxSize)
	config.UploadExpiry = cmp.Or(config.UploadExpiry, time.Hour)

	s := &Service{Expires: func(history.Time) {}, config: config, store: store.New(driver), clock: clock}
	s.policies, _ = lru.New[string, cachedPolicy](maxCachedPolicies) // fails only for no size
	s.places = map[store.Place]Objects{store.InDatabase: database{s.store}}
	if config.Folder != "" {
		s.places[store.InFolder] = folder(config.Folder)
	}
	if config.Bucket != nil && config.Bucket.Objects != nil {
		s.places[store.InS3] = config.Bucket.Objects
	}
	return s
}

// Config returns the one in force, with its defaults.
func (s *Service) Config() Config { return s.config }

// ReleasedUntil returns when a payload that loses an owner now should expire.
func (s *Service) ReleasedUntil() history.Time {
	return s.now().Add(max(s.config.UploadExpiry, pinFor))
}

func (s *Service) now() history.Time { return history.TimeOf(s.clock()) }

func (s *Service) objectsOf(p store.Payload) (Objects, error) {
	if objects := s.places[p.Place]; objects != nil {
		return objects, nil
	}
	return nil, Unavailable.Errorf("the payload's storage (%s) is not configured in this process", p.Place)
}

// The events of the audit log.
const (
	Uploaded = "external_payload.uploaded"
	Fetched  = "external_payload.fetched"
	Claimed  = "external_payload.claimed"
	Rejected = "external_payload.rejected"
)

// Audit logs a digest of the id, which would let a reader of the log fetch the value.
func (s *Service) Audit(event, namespace, id string, more ...slog.Attr) {
	if s.config.Audit == nil {
		return
	}
	if id != "" {
		digest := sha256.Sum256([]byte(id))
		more = append(more, slog.String("reference_digest", hex.EncodeToString(digest[:])))
	}
	s.config.Audit.LogAttrs(context.Background(), slog.LevelInfo, event, append(more, slog.String("namespace", namespace))...)
}

// audited logs the event or, for a refusal, that.
func (s *Service) audited(event, namespace string, r history.Reference, err error) {
	if outcome := OutcomeOf(err); outcome != "" {
		s.Audit(Rejected, namespace, r.ID, slog.String("reason", string(outcome)))
		s.warnOfOutage(namespace, err)
	} else if err == nil && event != "" {
		s.Audit(event, namespace, r.ID, slog.Int64("size_bytes", r.Size))
	}
}

// warnOfOutage says, at most once a minute, why runs are waiting.
func (s *Service) warnOfOutage(namespace string, err error) {
	now, last := s.now(), s.warnedAt.Load()
	if s.config.Log != nil && errors.Is(err, protocol.Unavailable) && now.Sub(history.Time(last)).Abs() >= time.Minute && s.warnedAt.CompareAndSwap(last, int64(now)) {
		s.config.Log.Warn("large values cannot be stored or fetched, so the runs that need them wait", "namespace", namespace, "error", err)
	}
}
