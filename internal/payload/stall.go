package payload

import (
	"context"
	"io"
	"time"
)

// stallTimeout ends a transfer to or from the storage that has stopped moving.
const stallTimeout = 30 * time.Second

type stallWatch struct {
	timer  *time.Timer
	cancel context.CancelFunc
}

// watchStalls returns a context that ends unless the watch keeps being told of reads.
func watchStalls(ctx context.Context) (context.Context, stallWatch) {
	ctx, cancel := context.WithCancel(ctx)
	return ctx, stallWatch{time.AfterFunc(stallTimeout, cancel), cancel}
}

func (w stallWatch) stop() {
	w.timer.Stop()
	w.cancel()
}

type watched struct {
	from  io.Reader
	watch stallWatch
}

func (w watched) Read(p []byte) (int, error) {
	w.watch.timer.Reset(stallTimeout)
	return w.from.Read(p)
}

type watchedAt struct {
	from  io.ReaderAt
	watch stallWatch
}

func (w watchedAt) ReadAt(p []byte, offset int64) (int, error) {
	w.watch.timer.Reset(stallTimeout)
	return w.from.ReadAt(p, offset)
}
