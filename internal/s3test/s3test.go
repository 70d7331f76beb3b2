// Package s3test gives tests an empty bucket on loopback.
package s3test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/perdure-dev/perdure/s3"
)

// At returns the settings for a bucket at that URL. It also replaces the machine's AWS
// environment, so that a client looks nowhere else for credentials and does not retry.
func At(t *testing.T, endpoint string) s3.Bucket {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	return s3.Bucket{Name: bucket, Endpoint: endpoint, PathStyle: true, AccessKeyID: "private-id", SecretAccessKey: "private-secret"}
}

const bucket = "private-bucket"

// Handler is gofakes3, with the bucket that [At] names.
func Handler(t *testing.T) http.Handler {
	t.Helper()
	backend := s3mem.New()
	if err := backend.CreateBucket(bucket); err != nil {
		t.Fatal(err)
	}
	return gofakes3.New(backend).Server()
}

// Fake serves a [Handler] until the test ends.
func Fake(t *testing.T) s3.Bucket {
	t.Helper()
	server := httptest.NewServer(Handler(t))
	t.Cleanup(server.Close)
	return At(t, server.URL)
}

// MinIO runs the binary that PERDURE_TEST_MINIO names until the test ends, or skips it.
func MinIO(t *testing.T) s3.Bucket {
	t.Helper()
	binary, dir := os.Getenv("PERDURE_TEST_MINIO"), t.TempDir()
	if binary == "" {
		t.Skip("PERDURE_TEST_MINIO does not name a MinIO binary")
	}
	if err := os.MkdirAll(filepath.Join(dir, "data", bucket), 0o700); err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	_ = listener.Close()
	b := At(t, "http://"+address)
	server := exec.CommandContext(t.Context(), binary, "server", "--quiet", "--address", address, filepath.Join(dir, "data"))
	server.Env = []string{"HOME=" + dir, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_ROOT_USER=" + b.AccessKeyID, "MINIO_ROOT_PASSWORD=" + b.SecretAccessKey}
	server.Stdout, server.Stderr = t.Output(), t.Output()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // it has been killed
	objects := b.Open(t.Context()).Objects
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if err := objects.Delete(t.Context(), "absent"); err == nil {
			return b
		} else if time.Now().After(deadline) {
			t.Fatal("MinIO did not start:", err)
		}
	}
}
