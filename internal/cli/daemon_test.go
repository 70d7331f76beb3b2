package cli_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/perdure-dev/perdure/internal/cli"
)

// A daemon is "perdure serve" on a port of its own.
type daemon struct {
	site
	http *http.Client
	stop func() outcome // returns once it has exited
}

var servingAt = regexp.MustCompile(`serving.*(https?://127\.0\.0\.1:\d+)`)

// launch returns once the command serves or has exited. Later flags override its own.
func launch(t *testing.T, flags ...string) *daemon {
	d := &daemon{site: site{t: t, db: filepath.Join(t.TempDir(), "serve.db")}, http: &http.Client{Transport: new(http.Transport)}}
	args := slices.Concat([]string{"serve", "--listen=127.0.0.1:0", "--db", d.db}, flags)
	if slices.Equal(flags, []string{"--demo"}) {
		args = slices.Delete(args, 2, 4)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	urls, exited := make(chan string, 1), make(chan outcome, 1)
	go func() {
		defer close(urls)
		var log strings.Builder // slog writes one line at a time
		code := cli.Run(ctx, args, nil, io.Discard, writerFunc(func(line string) {
			log.WriteString(line)
			if match := servingAt.FindStringSubmatch(line); match != nil {
				urls <- match[1]
			}
		}))
		exited <- outcome{t: t, args: args, code: code, stderr: log.String()}
	}()
	d.stop = sync.OnceValue(func() outcome {
		d.http.CloseIdleConnections()
		interrupt()
		return <-exited
	})
	t.Cleanup(func() { d.stop() })
	d.url = <-urls
	d.flag = "--server=" + d.url
	return d
}

func serve(t *testing.T, flags ...string) *daemon {
	t.Helper()
	d := launch(t, flags...)
	if d.url == "" {
		t.Fatalf("it did not start: %s", d.stop().stderr)
	}
	return d
}

// refuses wants a wrong setting reported before a database is made.
func refuses(t *testing.T, reason string, flags ...string) {
	t.Helper()
	d := launch(t, flags...)
	d.stop().fails(2, reason)
	wantNoFile(t, d.db)
}

// request makes one as an official worker would.
func (d *daemon) request(ctx context.Context, method, path, body string) *http.Request {
	d.t.Helper()
	request, err := http.NewRequestWithContext(ctx, method, d.url+path, strings.NewReader(body))
	must(d.t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Durable-Workflow-Protocol-Version", "1.1")
	return request
}

func (d *daemon) send(request *http.Request) (status int, reply map[string]any) {
	d.t.Helper()
	response, err := d.http.Do(request)
	must(d.t, err)
	defer response.Body.Close()
	must(d.t, json.NewDecoder(response.Body).Decode(&reply))
	return response.StatusCode, reply
}

func (d *daemon) register() (reply map[string]any) {
	d.t.Helper()
	status, reply := d.send(d.request(d.t.Context(), http.MethodPost, "/api/worker/register",
		`{"worker_id":"w","task_queue":"idle","runtime":"python","supported_activity_types":["nap"]}`))
	if status != http.StatusCreated {
		d.t.Fatalf("registering a worker: %d %v", status, reply)
	}
	return reply
}
