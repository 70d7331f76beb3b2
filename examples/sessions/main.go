// Sessions has two activities that must run on one worker, since the second reads what the first left in its memory.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/sqlite"
)

var (
	// Thumbnail takes the name of a video.
	Thumbnail = flow.Workflow[string, string]{Name: "thumbnail"}
	// Download leaves the video with its worker, and Render needs it there.
	Download = flow.Activity[string, flow.None]{Name: "download"}
	// Render returns what it made.
	Render = flow.Activity[string, string]{Name: "render"}
)

func thumbnail(ctx *flow.Context, video string) (string, error) {
	for {
		image, err := onOneWorker(ctx, video)
		if _, lost := errors.AsType[*flow.SessionLostError](err); !lost {
			return image, err
		}
	}
}

func onOneWorker(ctx *flow.Context, video string) (string, error) {
	session, err := flow.OpenSession(ctx, flow.SessionOptions{Within: time.Minute})
	if err != nil {
		return "", err
	}
	if _, err := Download.In(session).Call(ctx, video); err != nil {
		return "", err
	}
	image, err := Render.In(session).Call(ctx, video)
	return image, errors.Join(err, session.Close(ctx))
}

// A machine is one worker's own disk.
type machine struct{ files sync.Map }

func (m *machine) download(_ context.Context, video string) (flow.None, error) {
	m.files.Store(video, true)
	return flow.None{}, nil
}

func (m *machine) render(_ context.Context, video string) (string, error) {
	if _, here := m.files.Load(video); !here {
		return "", fmt.Errorf("%s is on another machine", video)
	}
	return video + ".png", nil
}

func main() {
	folder, err := os.MkdirTemp("", "sessions")
	if err == nil {
		err = errors.Join(run(context.Background(), filepath.Join(folder, "sessions.db")), os.RemoveAll(folder))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, file string) error {
	engine, err := perdure.Open(ctx, perdure.Config{DB: sqlite.File(file)})
	if err != nil {
		return err
	}
	working, stop := context.WithCancel(ctx)
	var workers errgroup.Group
	for range 3 {
		worker, m := flow.NewWorker(engine.Client(), flow.WorkerConfig{MaxSessions: 2}), new(machine)
		Thumbnail.Handle(worker, thumbnail)
		Download.Handle(worker, m.download)
		Render.Handle(worker, m.render)
		workers.Go(func() error { return worker.Run(working) })
	}
	err = story(ctx, engine.Client())
	stop()
	return errors.Join(err, workers.Wait(), engine.Close())
}

func story(ctx context.Context, client *flow.Client) error {
	for _, video := range []string{"intro", "talk", "credits"} {
		started, err := Thumbnail.Start(ctx, client, video, video)
		if err != nil {
			return err
		}
		image, err := started.Result(ctx)
		if err != nil {
			return err
		}
		fmt.Println(image)
	}
	return nil
}
