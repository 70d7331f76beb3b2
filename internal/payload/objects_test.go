package payload_test

import (
	"io"
	"io/fs"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/s3test"
	"github.com/perdure-dev/perdure/internal/store"
)

func content(text string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
}

func TestEveryDriverKeepsTheContract(t *testing.T) {
	for name, open := range map[string]func(*testing.T) payload.Objects{
		"folder": func(t *testing.T) payload.Objects {
			return newNode(t, dbtest.SQLite, store.InFolder).Objects(store.InFolder)
		},
		"sqlite":   func(t *testing.T) payload.Objects { return newNode(t, dbtest.SQLite, "").Objects(store.InDatabase) },
		"postgres": func(t *testing.T) payload.Objects { return newNode(t, dbtest.Postgres, "").Objects(store.InDatabase) },
		"gofakes3": func(t *testing.T) payload.Objects { return s3test.Fake(t).Open(t.Context()).Objects },
		"minio":    func(t *testing.T) payload.Objects { return s3test.MinIO(t).Open(t.Context()).Objects },
	} {
		t.Run(name, func(t *testing.T) { testObjects(&world{T: t}, open(t)) })
	}
}

func testObjects(w *world, objects payload.Objects) {
	const key, neighbour = "a=b/c.d/ep_1", "a=b/c.d/ep_12"
	ctx, noise := w.Context(), make([]byte, 2*payload.PartSize+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	has := func(key, want string) {
		w.Helper()
		object, err := objects.Get(ctx, key)
		w.must(err)
		defer object.Close()
		if got, err := io.ReadAll(object); err != nil || string(got) != want {
			w.Fatalf("want the %d bytes that were put, got %d and %v", len(want), len(got), err)
		}
	}

	var writers sync.WaitGroup
	var errs [4]error
	for i := range errs {
		writers.Go(func() { errs[i] = objects.Put(ctx, neighbour, content("the same bytes")) })
	}
	writers.Wait()
	w.equal([4]error{}, errs)
	w.is(fs.ErrNotExist, errOf(objects.Get(ctx, key)))
	w.must(objects.Delete(ctx, key))

	for i, size := range []int{1, len(noise), payload.PartSize, 3} { // each replaces the last
		want := string(noise[i%2*(len(noise)-size):][:size])
		w.must(objects.Put(ctx, key, content(want)))
		has(key, want)
	}
	for range 2 {
		w.must(objects.Delete(ctx, key))
		w.is(fs.ErrNotExist, errOf(objects.Get(ctx, key)))
	}
	has(neighbour, "the same bytes")
}
