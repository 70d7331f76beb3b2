package payload

import (
	"cmp"
	"context"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// The drivers. Local is the folder or, if the process has none, the database.
const (
	Local = "local"
	S3    = "s3"
)

// A Problem is why a driver cannot be used. It is one of these words, so that it reveals no setting.
type Problem string

// The problems.
const (
	BucketMissing         Problem = "s3_bucket_missing"
	BucketMismatch        Problem = "s3_bucket_mismatch"
	CredentialsIncomplete Problem = "s3_credentials_incomplete"
	EndpointInvalid       Problem = "s3_endpoint_invalid"
	ProfileInvalid        Problem = "s3_configuration_invalid"
)

// trustPolicyFor bounds how late another node's change takes effect.
const trustPolicyFor = time.Second

// A Policy is a namespace's, as it applies in this process.
type Policy struct {
	store.PayloadPolicy
	Problem Problem
	place   store.Place
}

type cachedPolicy struct {
	Policy
	readAt history.Time
}

// Policy returns the one that was set, or else the default.
func (s *Service) Policy(ctx context.Context, namespace string) (Policy, error) {
	now := s.now()
	if cached, ok := s.policies.Get(namespace); ok && now.Sub(cached.readAt).Abs() < trustPolicyFor {
		return cached.Policy, nil
	}
	found, err := s.store.Namespace(ctx, namespace)
	if err != nil {
		return Policy{}, unavailable(err)
	}
	policy := s.Resolve(cmp.Or(found, new(store.Namespace)).Payloads)
	s.policies.Add(namespace, cachedPolicy{policy, now})
	return policy, nil
}

// Resolve fills in a policy, which may be nil.
func (s *Service) Resolve(set *store.PayloadPolicy) Policy {
	p, bucket := Policy{PayloadPolicy: store.PayloadPolicy{Driver: Local}}, cmp.Or(s.config.Bucket, &Bucket{Problem: BucketMissing})
	if set != nil {
		p.PayloadPolicy = *set
	} else if bucket.Name != "" {
		p.Driver = S3
	}
	p.Threshold = min(cmp.Or(p.Threshold, s.config.Threshold), s.config.MaxSize)
	switch {
	case p.Driver == S3:
		if p.place, p.Problem = store.InS3, bucket.Problem; p.Problem == "" && p.Bucket != "" && p.Bucket != bucket.Name {
			p.Problem = BucketMismatch
		}
	case s.config.Folder != "":
		p.place = store.InFolder
	default:
		p.place = store.InDatabase
	}
	return p
}

// usable refuses a payload of that size.
func (s *Service) usable(p Policy, size int64) error {
	switch {
	case size > s.config.MaxSize:
		return Oversized.Errorf("the payload is %d bytes as base64, over the limit of %d", size, s.config.MaxSize)
	case p.Disabled:
		return Unsupported.Errorf("external payload storage is turned off in this namespace")
	case p.Problem != "":
		return Unavailable.Errorf("the storage for payloads is not configured: %s", p.Problem)
	}
	return nil
}

var prefixPattern = regexp.MustCompile(`^([A-Za-z0-9_=-][A-Za-z0-9._=-]*/)*$`)

// SetPolicy leaves what is already stored where it is. uri, if set, is a place within the folder.
func (s *Service) SetPolicy(ctx context.Context, namespace string, p store.PayloadPolicy, uri string) error {
	const maxPrefix = 200
	if uri != "" {
		inner, err := s.withinFolder(uri)
		if p.Driver != Local || err != nil {
			return protocol.Invalid.Errorf("a uri is for the local driver, and must lie within the folder that the server was given; leave it out to use that")
		}
		p.Prefix = inner + "/" + p.Prefix
	}
	if p.Prefix = strings.Trim(strings.TrimPrefix(p.Prefix, "./"), "/"); p.Prefix != "" {
		p.Prefix += "/"
	}
	if len(p.Prefix) > maxPrefix || !prefixPattern.MatchString(p.Prefix) {
		return protocol.Invalid.Errorf("a prefix is at most %d letters, digits or any of . _ = - /, and no part of it starts with a dot", maxPrefix)
	}
	defer s.policies.Remove(namespace)
	return unavailable(s.store.SetPayloadPolicy(ctx, namespace, p))
}

func (s *Service) withinFolder(uri string) (string, error) {
	given, err := url.Parse(uri)
	if err != nil || s.config.Folder == "" || cmp.Or(given.Scheme, "file") != "file" || given.Host != "" {
		return "", fs.ErrInvalid
	}
	inner, err := filepath.Rel(s.config.Folder, filepath.FromSlash(given.Path))
	if err != nil || !filepath.IsLocal(inner) {
		return "", fs.ErrInvalid
	}
	return filepath.ToSlash(inner), nil
}
