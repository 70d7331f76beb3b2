package flow

import (
	"net/http"

	"github.com/perdure-dev/perdure/internal/remote"
)

// Remote says how to reach a Perdure server. Only the URL is required.
type Remote struct {
	// URL is the server's root, such as "http://127.0.0.1:8080". It has a path if
	// the server is mounted under one.
	URL string
	// Token is needed unless the server has none. Its role must suit what the client
	// is used for.
	Token string
	// Namespace, if empty, is the token's tenant, or else the server's default.
	Namespace string
	// HTTPClient is for TLS settings or a proxy. Its transport should keep many idle
	// connections to a host. Its Timeout and CheckRedirect are ignored: a connection
	// is dropped after 15 s of silence, and no redirect is followed.
	HTTPClient *http.Client
}

// Dial returns a client for a server. It does no I/O, so it fails only with
// [ErrInvalid], and the client needs no closing.
//
// While the server cannot be reached, a call is repeated for 10 s before it returns
// [ErrUnavailable], and never takes effect twice. [Run.Result] and a [Worker] keep
// trying for as long as their contexts last. A refused token is [ErrDenied], and an
// unknown namespace or a URL that is not a Perdure server is [ErrInvalid]; either
// stops a worker.
func Dial(server Remote) (*Client, error) {
	engine, err := remote.Dial(remote.Config{URL: server.URL, Token: server.Token, Namespace: server.Namespace, HTTPClient: server.HTTPClient})
	if err != nil {
		return nil, err
	}
	return NewClient(engine), nil
}
