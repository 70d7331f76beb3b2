package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

// BenchmarkIdlePolls reports a server's peak memory while 1,000 official workers
// each hold a long poll. One operation is a round of polls that last two seconds.
func BenchmarkIdlePolls(b *testing.B) {
	const workers = 1000
	server, err := servePerdure(b.Context(), site{Dir: b.TempDir()})
	if err != nil {
		b.Fatal(err)
	}
	defer server.kill()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers}}
	eachPosts := func(path, fields string) {
		group, ctx := errgroup.WithContext(b.Context())
		for i := range workers {
			body := fmt.Sprintf(`{"worker_id": "w%d", "task_queue": "idle", %s}`, i, fields)
			group.Go(func() error { return post(ctx, client, "http://"+server.address+path, body) })
		}
		if err := group.Wait(); err != nil {
			b.Fatal(err)
		}
	}
	eachPosts("/api/worker/register", `"runtime": "python", "supported_activity_types": ["nap"]`)
	for b.Loop() {
		eachPosts("/api/worker/activity-tasks/poll", `"timeout_seconds": 2`)
	}
	peak, err := peakMiB(server.process.Process.Pid)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(peak, "server-MiB")
}

func post(ctx context.Context, client *http.Client, url, body string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Durable-Workflow-Protocol-Version", "1.20")
	request.Header.Set("X-Durable-Workflow-Control-Plane-Version", "2")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %s", response.Status, reply)
	}
	return err
}
