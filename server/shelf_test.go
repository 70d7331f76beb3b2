package server_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/server"
)

const (
	uploads   = "/external-payloads/v1"
	cleanup   = "/system/external-payload-cleanup"
	unknownID = "ep_00000000000000000000000000"

	codecHeader = "X-Durable-Workflow-Payload-Codec"
	sizeHeader  = "X-Durable-Workflow-Payload-Size"
	hashHeader  = "X-Durable-Workflow-Payload-SHA256"

	transportSchema = "durable-workflow.v2.runtime-external-payload-"
)

// These are small, so that large values can be too.
const (
	threshold    = 1 << 10
	requestLimit = 8 << 10
	largestValue = 32 << 10
	uploadExpiry = 20 * time.Minute
)

// large returns arguments over the threshold, and huge ones over the limit on a request.
func large(mark string) list { return list{mark + strings.Repeat(".", threshold)} }
func huge(mark string) list  { return list{mark + strings.Repeat(".", requestLimit)} }

// A shelf is a bucket in memory that a test can watch, and break.
type shelf struct {
	objects sync.Map
	reads   atomic.Int64
	down    atomic.Bool
}

var errShelf = errors.New("the shelf is out of reach")

func (s *shelf) Open(context.Context) *payload.Bucket {
	return &payload.Bucket{Name: "private-bucket", Objects: s}
}

func (s *shelf) Put(_ context.Context, key string, content *io.SectionReader) error {
	if s.down.Load() {
		return errShelf
	}
	text, err := io.ReadAll(content)
	s.objects.Store(key, text)
	return err
}

func (s *shelf) Get(_ context.Context, key string) (io.ReadCloser, error) {
	s.reads.Add(1)
	switch text, ok := s.objects.Load(key); {
	case s.down.Load():
		return nil, errShelf
	case ok:
		return io.NopCloser(bytes.NewReader(text.([]byte))), nil
	}
	return nil, fs.ErrNotExist
}

func (s *shelf) Delete(_ context.Context, key string) error {
	if s.down.Load() {
		return errShelf
	}
	s.objects.Delete(key)
	return nil
}

func (s *shelf) keys() (keys []string) {
	for key := range maps.Collect(s.objects.Range) {
		keys = append(keys, key.(string))
	}
	slices.Sort(keys)
	return keys
}

// damage changes one byte of an object in the default namespace.
func (s *shelf) damage(v stored) {
	s.objects.Store("default/"+v.id, []byte(v.text[:100]+"A"+v.text[101:]))
}

// withShelf runs a test against a server whose large values go on a shelf.
func withShelf(t *testing.T, test func(*world, *shelf), prepare ...func(*world)) {
	shelve := func(w *world) {
		w.storage = perdure.Payloads{S3: new(shelf), Threshold: threshold, MaxSize: largestValue, UploadExpiry: uploadExpiry}
	}
	inWorldWith(t, server.Config{Token: token, MaxRequestSize: requestLimit}, func(w *world) { test(w, w.storage.S3.(*shelf)) },
		append([]func(*world){shelve}, prepare...)...)
}

// A stored is a value as the transport carries it. It has an id once it is uploaded.
type stored struct{ id, text string }

func textOf(value any) stored {
	return stored{unknownID, base64.StdEncoding.EncodeToString(avro(value)["blob"].([]byte))}
}

func (v stored) hash() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(v.text))) }

func (v stored) reference() obj {
	return obj{"schema": transportSchema + "reference.v1", "reference_id": v.id, "codec": "avro", "size_bytes": len(v.text), "sha256": v.hash()}
}

func (v stored) envelope(changes ...obj) obj {
	return obj{"codec": "avro", "external_payload": merged(v.reference(), merged(changes...))}
}

// about sends no version, which the transport does not need.
func (c caller) about(v stored) caller {
	return c.with(controlVersion, "").with(workerVersion, "").with("Content-Type", "application/octet-stream").
		with(codecHeader, "avro").with(sizeHeader, fmt.Sprint(len(v.text))).with(hashHeader, v.hash())
}

func (c caller) tryUpload(value any) reply {
	c.w.Helper()
	v := textOf(value)
	return c.about(v).post(uploads, v.text)
}

func (c caller) upload(value any) stored {
	c.w.Helper()
	return stored{c.tryUpload(value).expect(201).text("reference.reference_id"), textOf(value).text}
}

func (c caller) fetch(v stored) reply {
	c.w.Helper()
	return c.about(v).get(uploads + "/" + v.id)
}

func (c caller) setPolicy(namespace string, policy obj) reply {
	c.w.Helper()
	return c.send(http.MethodPut, "/namespaces/"+namespace+"/external-storage", policy).wait()
}

// older is a caller that predates the transport.
func (c caller) older() caller { return c.with(workerVersion, "1.19") }

// typed checks one of the transport's outcomes. It is retryable if it has a wait, in seconds.
func (r reply) typed(status int, outcome string, wait ...int) {
	r.w.Helper()
	r.refused(status, "external_payload_"+outcome).has(obj{"schema": transportSchema + "error.v1", "status": status, "retryable": wait != nil})
	if wait == nil {
		r.w.equal(r.header.Get("Retry-After"), "")
		return
	}
	r.has(obj{"retry_after_seconds": wait[0]})
	r.w.equal(r.header.Get("Retry-After"), fmt.Sprint(wait[0]))
}

// hides checks that none of the secrets is in some text.
func (w *world) hides(text string, secrets ...string) {
	w.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			w.Fatalf("%q is shown in %.3000s", secret, text)
		}
	}
}
