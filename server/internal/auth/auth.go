// Package auth tells who a caller is, for the API and for the pages.
package auth

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// A Role is a set of the four.
type Role uint8

// The roles.
const (
	Worker Role = 1 << iota
	Reader
	Operator
	Admin

	Any = Worker | Reader | Operator | Admin
	// Acting is those that may change a workflow, and Reading those that may look at one.
	Acting  = Operator | Admin
	Reading = Reader | Acting
)

var roleNames = []string{"worker", "reader", "operator", "admin"}

// ParseRole reads the name of one.
func ParseRole(name string) (Role, error) {
	if i := slices.Index(roleNames, strings.ToLower(strings.TrimSpace(name))); i >= 0 {
		return 1 << i, nil
	}
	return 0, fmt.Errorf("%.40q is not one of the roles %v", name, roleNames)
}

// Names returns them from the least to the most trusted.
func (r Role) Names() (names []string) {
	for i, name := range roleNames {
		if r&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// A Caller is what a token stands for.
type Caller struct {
	Subject string // what the record says; empty on a server with no token
	Roles   Role
	Tenant  string // the only namespace that it may reach, if it is confined
}

// Has reports whether it has any of the roles.
func (c Caller) Has(roles Role) bool { return c.Roles&roles != 0 }

// Reaches reports whether it may ask about the namespace.
func (c Caller) Reaches(namespace string) bool { return c.Tenant == "" || c.Tenant == namespace }

// Keys holds each token's digest, so that the time that a lookup takes says nothing of the token.
type Keys map[[sha256.Size]byte]Caller

// Add does nothing for an empty token. A role's own token has no subject, and may be another role's too.
func (k Keys) Add(token string, c Caller) error {
	digest := digestOf(token)
	other, taken := k[digest]
	switch {
	case token == "":
		return nil
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("a token must be printable ASCII with no spaces, to fit in a header")
	case taken && c.Subject != "":
		return fmt.Errorf("%q has the same token as %q", c.Subject, other.Subject)
	}
	c.Roles |= other.Roles
	names := c.Roles.Names()
	c.Subject = cmp.Or(c.Subject, names[len(names)-1])
	k[digest] = c
	return nil
}

// Find returns a caller with no role if the token is not one of them.
func (k Keys) Find(token string) Caller { return k[digestOf(token)] }

func digestOf(token string) [sha256.Size]byte { return sha256.Sum256([]byte(strings.TrimSpace(token))) }

// RequireLocal guards a server that has no token. A browser on this machine
// sends a foreign page's Origin, or after DNS rebinding its Host.
func RequireLocal(r *http.Request) error {
	const remedy = "a server with no token answers only its own machine; give it a token to reach it from "
	host, origin := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin")
	hostAddress, _ := netip.ParseAddr(host)
	peer, notIP := netip.ParseAddrPort(r.RemoteAddr)
	switch {
	case notIP == nil && !peer.Addr().IsLoopback():
		return fmt.Errorf(remedy+"%v", peer.Addr())
	case !strings.EqualFold(host, "localhost") && !hostAddress.IsLoopback():
		return fmt.Errorf(remedy+"the host name %.100q", host)
	case origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host:
		return fmt.Errorf(remedy+"the origin %.100q", origin)
	}
	return nil
}
