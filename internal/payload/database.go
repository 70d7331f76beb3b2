package payload

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/perdure-dev/perdure/internal/store"
)

const partSize = 1 << 20

// database keeps each object in rows, so that every node can reach it with nothing more to run.
type database struct{ store *store.Store }

func (d database) Put(ctx context.Context, key string, content *io.SectionReader) error {
	if err := putParts(ctx, d.store.PutPart, key, content); err != nil {
		return err
	}
	return d.store.RemoveParts(ctx, key, (content.Size()+partSize-1)/partSize) // of a longer one that it replaces
}

func putParts(ctx context.Context, put func(context.Context, string, int64, []byte) error, key string, content *io.SectionReader) error {
	buffer := make([]byte, min(content.Size(), partSize))
	for part := int64(0); part*partSize < content.Size(); part++ {
		n, err := content.ReadAt(buffer, part*partSize)
		if err == nil || errors.Is(err, io.EOF) {
			err = put(ctx, key, part, buffer[:n])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d database) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	first, err := d.store.Part(ctx, key, 0)
	if first == nil && err == nil {
		err = fs.ErrNotExist
	}
	return io.NopCloser(&parts{ctx, d.store, key, 0, first}), err
}

type parts struct {
	ctx   context.Context
	store *store.Store
	key   string
	part  int64
	rest  []byte
}

func (r *parts) Read(p []byte) (n int, err error) {
	if len(r.rest) == 0 {
		r.part++
		if r.rest, err = r.store.Part(r.ctx, r.key, r.part); err == nil && len(r.rest) == 0 {
			err = io.EOF
		}
	}
	n = copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, err
}

func (d database) Delete(ctx context.Context, key string) error {
	return d.store.RemoveParts(ctx, key, 0)
}
