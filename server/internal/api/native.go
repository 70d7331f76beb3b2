package api

import (
	"context"
	"net/http"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/remote"
	"github.com/perdure-dev/perdure/server/internal/auth"
)

// nativeCalls serves Go clients and workers.
func (a *API) nativeCalls(c *call) (reply, error) {
	host := remote.Host{
		Engine: c.namespace, AsWorker: c.caller.Has(auth.Worker), AsReader: c.caller.Has(auth.Reader), AsClient: c.caller.Has(auth.Acting),
		AsAdmin: c.caller.Has(auth.Admin), Confined: c.caller.Tenant != "", Admit: func() (func(), error) { return a.Throttle(c.namespace) },
		Draining: a.draining.Done(), Logger: a.config.Logger,
	}
	if c.caller.Roles == auth.Reader {
		host.Engine = readOnly{c.namespace}
	}
	// Over HTTP/2 a write deadline ends the stream even while it is idle.
	if err := remote.Serve(c.ctx, patientWriter{c.w, a.config.RequestTimeout + maxPollTimeout}, c.body, host); err != nil {
		return nil, refuse(http.StatusBadRequest, "malformed_calls", "%v", err)
	}
	return nil, nil
}

// readOnly keeps the one read that can write from doing so.
type readOnly struct{ protocol.Engine }

func (e readOnly) ReadStore(ctx context.Context, r protocol.ReadStoreRequest) (protocol.StoreState, error) {
	r.Initial = nil
	return e.Engine.ReadStore(ctx, r)
}
