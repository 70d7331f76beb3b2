package ui_test

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/server"
	"github.com/perdure-dev/perdure/server/internal/ui"
	"github.com/perdure-dev/perdure/sqlite"
)

// The least that each page needs.
var (
	public     = strings.Fields("/ {file} sign-in sign-out")
	forReaders = strings.Fields("{$} {namespace} overview runs run history schedules schedule workers effects effect stores store storage query export")
	forActors  = strings.Fields("start batch resolve trigger pause-schedule resume-schedule redrive retry resume signal update pause fork cancel terminate")
)

func TestEachPageAdmitsOnlyItsRolesAndItsTenant(t *testing.T) {
	onSite(t, func(s *site, operator *guest) {
		s.must(s.client.PutNamespace(s.ctx, flow.Namespace{Name: "blue"}))
		reader, neighbour, foreign := s.signIn("reader"), s.signIn("neighbour"), s.signIn("admin")
		foreign.header.Set("Sec-Fetch-Site", "same-site")
		for _, pattern := range ui.Patterns() {
			method, route, _ := strings.Cut(pattern, " ")
			name := path.Base(pattern)
			if slices.Contains(public, name) {
				continue
			} else if !slices.Contains(forReaders, name) && !slices.Contains(forActors, name) {
				s.Fatalf("%s has no rule", pattern)
			}
			visit := func(g *guest, namespace string) view {
				return g.send(method, locate(strings.NewReplacer("{namespace}", namespace, "{$}", "").Replace(route)+"?id=a"), nil)
			}
			visit(s.stranger(), "default").says("Sign in Token")
			visit(s.stranger(), "nowhere").says("Sign in Token")
			if strings.Contains(route, "{namespace}") {
				visit(neighbour, "default").is(403).says("confined").omits("default")
				visit(neighbour, "nowhere").is(403).says("confined")
			}
			if method == http.MethodPost {
				visit(foreign, "default").is(403).says("another site")
			}
			admitted := []view{visit(operator, "default"), visit(neighbour, "blue")}
			if slices.Contains(forActors, name) {
				visit(reader, "default").is(403).says("can only read")
			} else {
				admitted = append(admitted, visit(reader, "default"))
			}
			for _, v := range admitted {
				if v.Code == http.StatusForbidden || v.Code >= 500 || strings.HasSuffix(v.url.Path, "sign-in") {
					s.Errorf("%s: %s", pattern, v.text())
				}
			}
		}
		neighbour.get("/").says("blue").omits("default")
		reader.get("/").click("blue").is(200)
		reader.get("storage").omits("Cleanup")
		s.signIn("admin").get("storage").says("Cleanup")
	})
}

func TestSignIn(t *testing.T) {
	onSite(t, func(s *site, _ *guest) {
		g := s.stranger()
		asked := g.get("runs?show=failed")
		asked.submit("token", "guess").is(403).says("not one of this server's tokens")
		asked.submit("token", "worker").is(403).says("worker's token")
		if len(g.cookies) > 0 {
			s.Fatal("a refused sign-in set a cookie")
		}
		if landed := asked.submit("token", " reader\r\n"); *landed.url != *locate("runs?show=failed") {
			s.Errorf("it led to %v", landed.url)
		}
		if c := g.cookies[0]; !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Secure || c.Path != "" || strings.Contains(c.Value, "reader") {
			s.Errorf("the cookie is %v", c)
		}
		g.get("/api/workflows").is(401)

		forged := s.signIn("reader")
		forged.cookies[0].Value = "9" + forged.cookies[0].Value
		forged.get("runs").says("Sign in Token")
		s.pass(12*time.Hour - time.Second)
		g.get("runs").says("reader read-only")
		s.pass(time.Second)
		g.get("runs").says("Sign in Token")

		g = s.stranger()
		g.header.Set("Origin", "https://localhost")
		if g.get("/sign-in").submit("token", "admin"); !g.cookies[0].Secure {
			s.Error("the cookie of an HTTPS page may be sent in the clear")
		}
		g.send(http.MethodPost, locate("/sign-out"), nil)
		g.get("runs").says("Sign in Token")
	})
}

func TestSignInLeadsOnlyToOurOwnPages(t *testing.T) {
	onSite(t, func(s *site, _ *guest) {
		for _, next := range []string{"//example.com", "https://example.com", `/\example.com`, "../../x", "ns/"} {
			if landed := s.stranger().get("/sign-in?next="+url.QueryEscape(next)).submit("token", "reader"); *landed.url != *locate("overview") {
				s.Errorf("%q led to %v", next, landed.url)
			}
		}
	})
}

func TestWithNoTokenOnlyItsOwnMachineIsServed(t *testing.T) {
	onSiteWith(t, sqlite.File(t.TempDir()+"/perdure.db"), server.Config{}, func(s *site) {
		g := s.stranger()
		if policy := g.get("/sign-in").says("Overview", "Start a workflow").Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
			s.Errorf("the policy is %q", policy)
		}
		rebound := locate("runs")
		rebound.Host = "example.com"
		g.send(http.MethodGet, rebound, nil).is(403).omits("default")
		g.header.Set("Origin", "http://localhost:3000")
		g.send(http.MethodPost, locate("start"), url.Values{"name": {"a"}}).is(403)
	})
}

func TestPagesCanBeTurnedOff(t *testing.T) {
	onSiteWith(t, sqlite.File(t.TempDir()+"/perdure.db"), server.Config{DisableUI: true}, func(s *site) {
		s.stranger().get("/").is(404).says("not_found")
		s.stranger().get("/api/health").is(200)
	})
}

func TestCommandsCountAgainstTheQuotaAndLookingDoesNot(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		s.must(s.client.PutNamespace(s.ctx, flow.Namespace{Name: "default", Quota: flow.Quota{RequestsPerMinute: 1}}))
		g.get("start").submit("name", "a").says("has been started")
		g.get("start").submit("name", "a").is(429).says("at most 1 requests a minute")
	})
}
