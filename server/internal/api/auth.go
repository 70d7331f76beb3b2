package api

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/perdure-dev/perdure/server/internal/auth"
)

// authenticate returns the caller, if it has one of the route's roles.
func (a *API) authenticate(r *http.Request, allowed auth.Role) (caller auth.Caller, _ error) {
	if len(a.config.Keys) == 0 {
		if err := auth.RequireLocal(r); err != nil {
			return caller, refuse(http.StatusForbidden, "forbidden", "%v", err)
		}
		return auth.Caller{Roles: auth.Any}, nil
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); allowed == 0 {
		return caller, nil
	} else if strings.EqualFold(scheme, "Bearer") {
		caller = a.config.Keys.Find(token)
	}
	switch {
	case caller.Roles == 0:
		return caller, refuse(http.StatusUnauthorized, "unauthorized", "the bearer token is missing or wrong")
	case !caller.Has(allowed):
		return caller, refuse(http.StatusForbidden, "forbidden", "this route needs the %s token", strings.Join(allowed.Names(), " or ")).
			with(struct {
				Role         string   `json:"role"`
				AllowedRoles []string `json:"allowed_roles"`
			}{caller.Roles.Names()[0], allowed.Names()})
	}
	return caller, nil
}

// confine answers alike whether or not another namespace exists.
func (c *call) confine(route *route) error {
	named := strings.ToLower(cmp.Or(c.r.PathValue("namespace"), c.namespaceName))
	if c.caller.Tenant != "" && (route.scope == wholeServer || !c.caller.Reaches(named)) {
		return refuse(http.StatusForbidden, "forbidden", "the token is confined to the workflows of namespace %q", c.caller.Tenant)
	}
	return nil
}
