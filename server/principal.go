package server

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/server/internal/auth"
)

// A Principal is one caller's own token.
type Principal struct {
	Token string `json:"token"`
	// Subject is what history records of the commands that it sends.
	Subject string `json:"subject"`
	Roles   []Role `json:"roles"`
	// Tenant, if set, is the only namespace that it can reach or learn of. It cannot then
	// change any namespace's settings, even as an [Admin].
	Tenant string `json:"tenant"`
}

// A Role is what a token may do.
type Role string

// The roles, each of which [Config] also has a token for.
const (
	Worker   Role = "worker"
	Reader   Role = "reader"
	Operator Role = "operator"
	Admin    Role = "admin"
)

func (p Principal) caller() (auth.Caller, error) {
	c := auth.Caller{Subject: p.Subject, Tenant: strings.ToLower(p.Tenant)}
	err := protocol.CheckName("its subject", p.Subject)
	if p.Token == "" || len(p.Roles) == 0 {
		return c, errors.New("it needs a token and a role")
	} else if c.Tenant != "" {
		err = cmp.Or(err, protocol.CheckNamespace(c.Tenant))
	}
	for _, name := range p.Roles {
		role, unknown := auth.ParseRole(string(name))
		c.Roles, err = c.Roles|role, cmp.Or(err, unknown)
	}
	return c, err
}

func (c Config) keys() (auth.Keys, error) {
	keys, everything := auth.Keys{}, auth.Admin
	if c.WorkerToken+c.ReaderToken+c.OperatorToken+c.AdminToken == "" && len(c.Principals) == 0 {
		everything = auth.Any
	}
	err := cmp.Or(
		keys.Add(c.WorkerToken, auth.Caller{Roles: auth.Worker}), keys.Add(c.ReaderToken, auth.Caller{Roles: auth.Reader}),
		keys.Add(c.OperatorToken, auth.Caller{Roles: auth.Operator}), keys.Add(c.AdminToken, auth.Caller{Roles: auth.Admin}),
		keys.Add(c.Token, auth.Caller{Roles: everything}))
	for i, p := range c.Principals {
		caller, wrong := p.caller()
		if wrong == nil {
			wrong = keys.Add(p.Token, caller)
		}
		if wrong != nil {
			return nil, fmt.Errorf("principal %d: %w", i+1, wrong)
		}
	}
	return keys, err
}
