package ui

import (
	"cmp"
	"time"

	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/store"
	"github.com/perdure-dev/perdure/server/internal/auth"
)

type storagePage struct {
	frame
	Policy    payload.Policy
	Holdings  []store.Holding
	Retention time.Duration
	Cleanup   *payload.Status // for an admin, as in the API
}

func showStorage(v *visit) (page, error) {
	p := &storagePage{frame: frame{template: "storage", Title: "Storage", Section: "storage"}, Retention: v.namespace.Retention()}
	var noPolicy, noHoldings, noStatus error
	p.Policy, noPolicy = v.engine.Payloads().Policy(v.ctx, v.namespace.Name())
	p.Holdings, noHoldings = v.namespace.Holdings(v.ctx)
	if v.caller.Has(auth.Admin) {
		p.Cleanup = new(payload.Status)
		*p.Cleanup, noStatus = v.engine.Payloads().Status(v.ctx, v.namespace.Name())
	}
	return p, cmp.Or(noPolicy, noHoldings, noStatus)
}
