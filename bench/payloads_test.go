package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/remote"
)

// largeValue returns the nth of distinct values, each a string that is just 64 MiB as base64.
func largeValue(n int) ([]byte, history.Reference) {
	return history.Payload(avro.Text(fmt.Sprintf("%08d", n) + strings.Repeat("é-", 16<<20-8))).Text()
}

// BenchmarkLargePayloads reports a server's peak memory while 16 callers each upload a
// value, which validates it, then fetch it and start a workflow with it.
func BenchmarkLargePayloads(b *testing.B) {
	const callers = 16
	server, err := servePerdure(b.Context(), site{Dir: b.TempDir()})
	if err != nil {
		b.Fatal(err)
	}
	defer server.kill()
	for round := 0; b.Loop(); round++ {
		group, ctx := errgroup.WithContext(b.Context())
		made := make(chan struct{})
		for i := range callers {
			text, r := largeValue(round*callers + i)
			group.Go(func() error {
				<-made
				return useLargeValue(ctx, server.address, text, r)
			})
		}
		close(made)
		if err := group.Wait(); err != nil {
			b.Fatal(err)
		}
	}
	peak, err := peakMiB(server.process.Process.Pid)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(peak, "server-MiB")
}

// BenchmarkUpload compares an upload with hashing the same bytes and syncing them to a file.
func BenchmarkUpload(b *testing.B) {
	dir := b.TempDir()
	server, err := servePerdure(b.Context(), site{Dir: dir})
	if err != nil {
		b.Fatal(err)
	}
	defer server.kill()
	var uploading, syncing time.Duration
	for n := 0; b.Loop(); n++ {
		text, r := largeValue(n)
		runtime.GC() // or it would compete with the server for the cores
		began := time.Now()
		if _, err := upload(b.Context(), server.address, text, r); err != nil {
			b.Fatal(err)
		}
		uploaded := time.Now()
		if err := hashAndSync(filepath.Join(dir, fmt.Sprint(n)), text); err != nil {
			b.Fatal(err)
		}
		uploading, syncing = uploading+uploaded.Sub(began), syncing+time.Since(uploaded)
	}
	b.ReportMetric(float64(64*b.N)/uploading.Seconds(), "MiB/s")
	b.ReportMetric(syncing.Seconds()/uploading.Seconds(), "of-hash-and-sync")
}

func hashAndSync(path string, text []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.MultiWriter(sha256.New(), file).Write(text)
	return errors.Join(err, file.Sync(), file.Close())
}

func useLargeValue(ctx context.Context, address string, text []byte, r history.Reference) error {
	r, err := upload(ctx, address, text, r)
	if err != nil {
		return err
	}
	err = transfer(ctx, http.MethodGet, "http://"+address+remote.PayloadPath+"/"+r.ID, nil, r, func(body io.Reader) error {
		_, err := io.Copy(io.Discard, r.Verifying(body))
		return err
	})
	if err != nil {
		return err
	}
	return post(ctx, http.DefaultClient, "http://"+address+"/api/workflows", fmt.Sprintf(`{"workflow_type": "large", "input": %s}`, r.Payload().AppendEnvelope(nil)))
}

func upload(ctx context.Context, address string, text []byte, r history.Reference) (history.Reference, error) {
	var reply struct{ Reference history.Reference }
	err := transfer(ctx, http.MethodPost, "http://"+address+remote.PayloadPath, text, r, func(body io.Reader) error { return json.NewDecoder(body).Decode(&reply) })
	return reply.Reference, err
}

func transfer(ctx context.Context, method, url string, text []byte, r history.Reference, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(text))
	if err != nil {
		return err
	}
	remote.DescribePayload(request.Header, r)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		reply, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s: %s", response.Status, reply)
	}
	return read(response.Body)
}
