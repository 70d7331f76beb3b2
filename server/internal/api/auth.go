package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// A role is a set of the three.
type role uint8

const (
	worker role = 1 << iota
	operator
	admin
	anyRole = worker | operator | admin
)

func (r role) names() (names []string) {
	for i, name := range []string{"worker", "operator", "admin"} {
		if r&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// nameOf returns what the record says of a caller.
func (a *API) nameOf(r role) string {
	if len(a.keys) == 0 {
		return ""
	}
	return r.names()[len(r.names())-1]
}

// A key is a token's digest, so that comparing it reveals not even its length.
type key struct {
	digest [sha256.Size]byte
	roles  role
}

func keysOf(config Config) (keys []key) {
	add := func(token string, roles role) {
		if token != "" {
			keys = append(keys, key{sha256.Sum256([]byte(token)), roles})
		}
	}
	add(config.WorkerToken, worker)
	add(config.OperatorToken, operator)
	add(config.AdminToken, admin)
	if len(keys) == 0 {
		add(config.Token, anyRole)
	} else {
		add(config.Token, admin)
	}
	return keys
}

// authorize returns the caller's roles, if one of them is allowed.
func (a *API) authorize(r *http.Request, allowed role) (role, error) {
	switch {
	case len(a.keys) == 0:
		return anyRole, requireLocal(r)
	case allowed == 0:
		return 0, nil
	}
	roles := a.rolesOf(r.Header.Get("Authorization"))
	switch {
	case roles == 0:
		return 0, refuse(http.StatusUnauthorized, "unauthorized", "the bearer token is missing or wrong")
	case roles&allowed == 0:
		return 0, refuse(http.StatusForbidden, "forbidden", "this route needs the %s token", strings.Join(allowed.names(), " or ")).
			with(struct {
				Role         string   `json:"role"`
				AllowedRoles []string `json:"allowed_roles"`
			}{roles.names()[0], allowed.names()})
	}
	return roles, nil
}

func (a *API) rolesOf(authorization string) (roles role) {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return 0
	}
	digest := sha256.Sum256([]byte(strings.TrimSpace(token)))
	for _, k := range a.keys {
		roles |= k.roles * role(subtle.ConstantTimeCompare(digest[:], k.digest[:]))
	}
	return roles
}

// requireLocal guards a server that has no token. A browser on this machine
// sends a foreign page's Origin, or after DNS rebinding its Host.
func requireLocal(r *http.Request) error {
	const remedy = "a server with no token answers only its own machine; give it a token to reach it from "
	host, origin := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin")
	hostAddress, _ := netip.ParseAddr(host)
	peer, notIP := netip.ParseAddrPort(r.RemoteAddr)
	switch {
	case notIP == nil && !peer.Addr().IsLoopback():
		return refuse(http.StatusForbidden, "forbidden", remedy+"%v", peer.Addr())
	case !strings.EqualFold(host, "localhost") && !hostAddress.IsLoopback():
		return refuse(http.StatusForbidden, "forbidden", remedy+"the host name %.100q", host)
	case origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host:
		return refuse(http.StatusForbidden, "forbidden", remedy+"the origin %.100q", origin)
	}
	return nil
}
