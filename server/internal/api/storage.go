package api

import (
	"cmp"
	"math"
	"net/http"
	"strings"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/store"
)

// A policyReply is what an operator is shown of a namespace's.
type policyReply struct {
	Driver    string       `json:"driver"`
	Enabled   bool         `json:"enabled"`
	Threshold int64        `json:"threshold_bytes"`
	Config    policyConfig `json:"config"`
}

type policyConfig struct {
	Bucket string `json:"bucket,omitempty"`
	Prefix string `json:"prefix,omitempty"`
}

func (a *API) policyOf(n store.Namespace) policyReply {
	p := a.engine.Payloads().Resolve(n.Payloads)
	return policyReply{p.Driver, !p.Disabled, p.Threshold, policyConfig{p.Bucket, p.Prefix}}
}

type policyRequest struct {
	Driver    string `json:"driver"`
	Enabled   *bool  `json:"enabled"`
	Threshold *int64 `json:"threshold_bytes"`
	Config    object[struct {
		policyConfig
		URI  string `json:"uri"`
		Disk string `json:"disk"`
		// These are the process's to say.
		Region      unserved `json:"region"`
		Endpoint    unserved `json:"endpoint"`
		AuthProfile unserved `json:"auth_profile"`
	}] `json:"config"`
}

func (a *API) setPolicy(c *call, in *policyRequest) (out namespaceReply, err error) {
	config := in.Config.orZero()
	policy := store.PayloadPolicy{
		Driver: c.oneOf("driver", in.Driver, payload.Local, payload.S3), Disabled: !*cmp.Or(in.Enabled, new(true)),
		Threshold: c.between("threshold_bytes", in.Threshold, 1, math.MaxInt64, 0), Bucket: c.optionalName("config.bucket", config.Bucket), Prefix: config.Prefix,
	}
	if config.Disk != "" {
		c.oneOf("config.disk", config.Disk, "external-payload-s3")
	}
	if config.Region.given || config.Endpoint.given || config.AuthProfile.given {
		c.add("config", "cannot have a region, endpoint or auth_profile; the server's DW_EXTERNAL_PAYLOAD_S3_ settings give those")
	}
	if err := cmp.Or(c.err(), a.engine.Admit(admission.New)); err != nil {
		return out, err
	}
	if name := strings.ToLower(c.r.PathValue("namespace")); namespaceName.matches(name) {
		if _, err := a.served(c.ctx, name); err != nil {
			return out, err
		} else if err := a.engine.Payloads().SetPolicy(c.ctx, name, policy, config.URI); err != nil {
			return out, err
		}
	}
	return a.describeNamespace(c)
}

type storageTestRequest struct {
	Small  *int64 `json:"small_payload_bytes"`
	Large  *int64 `json:"large_payload_bytes"`
	Driver string `json:"driver"`
}

type storageTestReply struct {
	Status    string      `json:"status"`
	Namespace string      `json:"namespace"`
	Driver    string      `json:"driver"`
	Small     testedBytes `json:"small_payload"`
	Large     testedBytes `json:"large_payload"`
}

type testedBytes struct {
	Status string `json:"status"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
	URI    string `json:"reference_uri"`
}

func (a *API) testStorage(c *call, in *storageTestRequest) (out storageTestReply, err error) {
	small, large := c.between("small_payload_bytes", in.Small, 1, 1<<20, 128), c.between("large_payload_bytes", in.Large, 1, 16<<20, 2<<20+1)
	policy, err := a.engine.Payloads().Policy(c.ctx, c.namespaceName)
	switch err := cmp.Or(c.err(), a.engine.Admit(admission.New), err); {
	case err != nil:
		return out, err
	case policy.Disabled:
		return out, refuse(http.StatusUnprocessableEntity, "external_storage_disabled", "external payload storage is turned off in this namespace")
	case in.Driver != "" && in.Driver != policy.Driver:
		return out, refuse(http.StatusUnprocessableEntity, "external_storage_not_configured", "the namespace's driver is %s, not %.40q", policy.Driver, in.Driver)
	case policy.Problem != "":
		return out, refuse(http.StatusUnprocessableEntity, "storage_driver_unavailable", "the driver is not configured: %s", policy.Problem)
	}
	probe := func(size int64) (tested testedBytes) {
		var r history.Reference
		if err == nil {
			r, err = a.engine.Payloads().Probe(c.ctx, c.namespaceName, policy, int(size))
		}
		return testedBytes{"passed", r.Size, r.SHA256, policy.Driver + ":" + r.ID}
	}
	out = storageTestReply{"passed", c.namespaceName, policy.Driver, probe(small), probe(large)}
	return out, err
}

type cleanupReply[T any] struct {
	Namespace string `json:"namespace"`
	Cleanup   T      `json:"cleanup"`
}

func (a *API) cleanupStatus(c *call) (cleanupReply[payload.Status], error) {
	status, err := a.engine.Payloads().Status(c.ctx, c.namespaceName)
	return cleanupReply[payload.Status]{c.namespaceName, status}, err
}

type passRequest struct {
	Limit *int64 `json:"limit"`
}

func (a *API) cleanupPass(c *call, in *passRequest) (out cleanupReply[payload.Report], err error) {
	limit := c.between("limit", in.Limit, 1, payload.MaxPassSize, payload.DefaultPassSize)
	if err := cmp.Or(c.err(), a.engine.Admit(admission.Finishing)); err != nil {
		return out, err
	}
	out.Namespace = c.namespaceName
	if out.Cleanup, err = a.engine.Payloads().Clean(c.ctx, c.namespaceName, int(limit)); out.Cleanup.Blocked > 0 {
		c.status = http.StatusMultiStatus
	}
	return out, err
}
