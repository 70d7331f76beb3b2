package payload

import (
	"context"
	"time"

	"github.com/perdure-dev/perdure/internal/store"
)

// These are the contract's forms. They hold counts alone, and no location or reference.

// Counts are what passes did. No two references share an object, so those numbers are equal.
type Counts struct {
	Processed  int64 `json:"processed"`
	References int64 `json:"deleted_references"`
	Objects    int64 `json:"deleted_backing_objects"`
	Preserved  int64 `json:"shared_objects_preserved"`
	Skipped    int64 `json:"skipped"`
	Blocked    int64 `json:"blocked"`
	Failures   int64 `json:"storage_driver_failures"`
}

func countsOf(p store.Pass) Counts {
	return Counts{p.Deleted + p.Preserved + p.Skipped + p.Blocked, p.Deleted, p.Deleted, p.Preserved, p.Skipped, p.Blocked, p.Failures}
}

// A Backlog is the payloads that wait to be deleted.
type Backlog struct {
	Expired int64     `json:"expired_unclaimed"`
	Since   time.Time `json:"oldest_expired_at,omitzero"`
}

func (s *Service) backlog(ctx context.Context, namespace string) (Backlog, error) {
	count, oldest, err := s.store.Backlog(ctx, namespace, s.now())
	return Backlog{count, oldest.Std()}, unavailable(err)
}

// A Report is of one pass that was asked for.
type Report struct {
	Counts
	Backlog Backlog `json:"backlog"`
	Limit   int     `json:"scan_limit"`
	Full    bool    `json:"scan_pressure"`
	Cause   error   `json:"-"` // the first failure of the storage
}

// Status is where a namespace's cleanup stands.
type Status struct {
	Backlog Backlog `json:"backlog"`
	Totals  struct {
		Counts
		Passes int64 `json:"passes"`
	} `json:"totals"`
	Last   *lastPass `json:"last_pass"`
	Bounds struct {
		Default int `json:"default_batch_size"`
		Max     int `json:"max_batch_size"`
	} `json:"bounds"`
}

type lastPass struct {
	Counts
	At time.Time `json:"started_at"`
}

// Status counts the passes of every node.
func (s *Service) Status(ctx context.Context, namespace string) (status Status, err error) {
	all, err := s.store.Cleanups(ctx, namespace)
	if err != nil {
		return status, unavailable(err)
	}
	if status.Totals.Counts, status.Totals.Passes = countsOf(all.Pass), all.Passes; all.Last != nil {
		status.Last = &lastPass{countsOf(*all.Last), all.Last.At.Std()}
	}
	status.Bounds.Default, status.Bounds.Max = DefaultPassSize, MaxPassSize
	status.Backlog, err = s.backlog(ctx, namespace)
	return status, err
}
