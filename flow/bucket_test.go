package flow_test

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const lowThreshold = 1 << 10

// large is over lowThreshold, and huge is more than history can hold.
func large(name string) string { return name + strings.Repeat(".", lowThreshold) }
func huge(name string) string  { return name + strings.Repeat(".", protocol.MaxInlineSize) }

// brief keeps a long value out of a failure's message.
func brief(value string) string {
	name := strings.TrimRight(value, ".")
	switch value {
	case large(name):
		return "large " + name
	case huge(name):
		return "huge " + name
	}
	return value[:min(len(value), 200)]
}

func (w *world) lowerThreshold() {
	w.config.Payloads.Threshold = lowThreshold
	w.restart()
}

// keepInline leaves in history every value that it can hold.
func (w *world) keepInline() {
	w.config.Payloads.Threshold = 2 * protocol.MaxInlineSize
	w.restart()
}

// A bucket is storage for large values that a test can watch and break.
type bucket struct {
	unreadable, unwritable atomic.Bool
	gets                   atomic.Int64

	mu      sync.Mutex
	objects map[string][]byte
}

// useBucket restarts the world with a new one, and a low threshold.
func (w *world) useBucket(config perdure.Payloads) *bucket {
	b := &bucket{objects: map[string][]byte{}}
	config.S3, config.Threshold = b, lowThreshold
	w.config.Payloads = config
	w.restart()
	return b
}

func (b *bucket) Open(context.Context) *payload.Bucket {
	return &payload.Bucket{Name: "test", Objects: b}
}

func (b *bucket) Put(_ context.Context, key string, content *io.SectionReader) error {
	if b.unwritable.Load() {
		return errDisk
	}
	text, err := io.ReadAll(content)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.objects[key] = text
	return err
}

func (b *bucket) Get(_ context.Context, key string) (io.ReadCloser, error) {
	b.gets.Add(1)
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.unreadable.Load():
		return nil, errDisk
	case b.objects[key] == nil:
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(b.objects[key])), nil
}

func (b *bucket) Delete(_ context.Context, key string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.objects, key)
	return nil
}

// damage changes every object. One that becomes nil is missing.
func (b *bucket) damage(change func([]byte) []byte) (repair func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	intact := maps.Clone(b.objects)
	for key, text := range intact {
		b.objects[key] = change(text)
	}
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		maps.Copy(b.objects, intact)
	}
}
