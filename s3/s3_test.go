package s3_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/s3test"
	"github.com/perdure-dev/perdure/s3"
)

// roundTrip returns the errors of a put, a get and a delete.
func roundTrip(t *testing.T, bucket s3.Bucket) []error {
	const key, text = "private-key", "some bytes"
	ctx, objects := t.Context(), bucket.Open(t.Context()).Objects
	put := objects.Put(ctx, key, io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))))
	object, get := objects.Get(ctx, key)
	if get == nil {
		defer object.Close()
		var got []byte
		if got, get = io.ReadAll(object); get == nil && string(got) != text {
			t.Errorf("got %q back", got)
		}
	}
	return []error{put, get, objects.Delete(ctx, key)}
}

// guarded is a store that refuses a request unless allowed.
func guarded(t *testing.T, allowed func(http.Header) bool) *httptest.Server {
	store := s3test.Handler(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if allowed(r.Header) {
			store.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, `<Error><Code>AccessDenied</Code><Message>private-id may not use private-bucket</Message></Error>`)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	return server
}

func TestAStoreThatRefusesChecksumTrailersWorks(t *testing.T) {
	server := guarded(t, func(h http.Header) bool {
		headers := strings.ToLower(fmt.Sprint(h))
		return !strings.Contains(headers, "checksum") && !strings.Contains(headers, "trailer") && !strings.Contains(headers, "aws-chunked")
	})
	server.StartTLS() // the client sends trailers only over TLS
	bucket, authority := s3test.At(t, server.URL), filepath.Join(t.TempDir(), "ca.pem")
	wantDiscreet(t, "not trusted", roundTrip(t, bucket)...)
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_CA_BUNDLE", authority)
	if err := errors.Join(roundTrip(t, bucket)...); err != nil {
		t.Error(err)
	}
}

func TestWithNoKeyCredentialsAndRegionComeFromTheEnvironment(t *testing.T) {
	server := guarded(t, func(h http.Header) bool {
		signed := h.Get("Authorization")
		return strings.Contains(signed, "Credential=ambient/") && strings.Contains(signed, "/eu-west-3/") && h.Get("X-Amz-Security-Token") == "token"
	})
	server.Start()
	keyed := s3test.At(t, server.URL)
	keyless := s3.Bucket{Name: keyed.Name, Endpoint: keyed.Endpoint, PathStyle: true}
	wantDiscreet(t, "no credentials", roundTrip(t, keyless)...)
	for name, value := range map[string]string{"ACCESS_KEY_ID": "ambient", "SECRET_ACCESS_KEY": "secret", "SESSION_TOKEN": "token", "REGION": "eu-west-3"} {
		t.Setenv("AWS_"+name, value)
	}
	if err := errors.Join(roundTrip(t, keyless)...); err != nil {
		t.Error(err)
	}
	wantDiscreet(t, "AccessDenied", roundTrip(t, keyed)...)
}

func TestAConfigurationProblemIsOneWord(t *testing.T) {
	sound := s3test.Fake(t)
	for i, test := range []struct {
		want  payload.Problem
		spoil func(*s3.Bucket)
	}{
		{payload.BucketMissing, func(b *s3.Bucket) { b.Name = "" }},
		{payload.CredentialsIncomplete, func(b *s3.Bucket) { b.AccessKeyID = "" }},
		{payload.CredentialsIncomplete, func(b *s3.Bucket) { b.SecretAccessKey = "" }},
		{payload.CredentialsIncomplete, func(b *s3.Bucket) { b.AccessKeyID, b.SecretAccessKey, b.SessionToken = "", "", "token" }},
		{payload.EndpointInvalid, func(b *s3.Bucket) { b.Endpoint = strings.TrimPrefix(b.Endpoint, "http://") }},
		{payload.EndpointInvalid, func(b *s3.Bucket) { b.Endpoint = strings.Replace(b.Endpoint, "http", "ftp", 1) }},
		{payload.ProfileInvalid, func(*s3.Bucket) { t.Setenv("AWS_PROFILE", "absent") }},
	} {
		bucket := sound
		test.spoil(&bucket)
		if got := bucket.Open(t.Context()); got.Problem != test.want || got.Objects != nil {
			t.Errorf("case %d: want %s, got %+v", i, test.want, got)
		}
	}
}

func TestAnOutageIsNeitherAMissingObjectNorALeak(t *testing.T) {
	absent := s3test.Fake(t)
	absent.Name = "private-other"
	wantDiscreet(t, "NoSuchBucket", roundTrip(t, absent)...)

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Content-Length", "10")
		fmt.Fprint(w, "some")
	}))
	defer server.Close()
	errs := roundTrip(t, s3test.At(t, server.URL))
	wantDiscreet(t, "stopped sending", errs[1])
	wantDiscreet(t, "cannot be reached", errs[0], errs[2])
}

func wantDiscreet(t *testing.T, says string, errs ...error) {
	t.Helper()
	for _, err := range errs {
		text := fmt.Sprint(err)
		if !strings.Contains(text, says) || strings.Contains(text, "private") || strings.Contains(text, "127.0.0.1") || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("want an error that says %q and names nothing, got %v", says, err)
		}
	}
}
