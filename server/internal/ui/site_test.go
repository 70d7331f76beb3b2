package ui_test

import (
	"context"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/demo"
	"github.com/perdure-dev/perdure/server"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// prefix is where every test mounts the handler, so that a link which is not relative fails.
const prefix = "/ops/flows"

// byRole gives each role a token that is its name.
var byRole = server.Config{
	WorkerToken: "worker", ReaderToken: "reader", OperatorToken: "operator", AdminToken: "admin",
	Principals: []server.Principal{{Token: "neighbour", Subject: "bob", Roles: []server.Role{server.Admin}, Tenant: "blue"}},
}

// A site is a real engine behind its handler.
type site struct {
	testing.TB
	ctx     context.Context
	engine  *perdure.Engine
	client  *flow.Client
	handler http.Handler
	working sync.WaitGroup
	stop    func()
}

func open(t testing.TB, db perdure.Database, config server.Config) *site {
	ctx, cancel := context.WithCancel(t.Context())
	s := &site{TB: t, ctx: ctx}
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	var err error
	s.engine, err = perdure.Open(ctx, perdure.Config{DB: db, Logger: config.Logger, Payloads: perdure.Payloads{Threshold: 256 << 10}})
	s.must(err)
	handler, err := server.New(s.engine, config)
	s.must(err)
	s.client, s.handler = s.engine.Client(), http.StripPrefix(prefix, handler)
	s.stop = func() {
		cancel()
		s.working.Wait()
		s.must(s.engine.Close())
	}
	return s
}

// onSite runs a test on a virtual clock, with an operator signed in.
func onSite(t *testing.T, test func(*site, *guest)) {
	t.Parallel()
	onSiteWith(t, dbtest.SQLite.Migrated(t), byRole, func(s *site) { test(s, s.signIn("operator")) })
}

func onSiteWith(t *testing.T, db perdure.Database, config server.Config, test func(*site)) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, db, config)
		defer s.stop()
		test(s)
	})
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) work(handle func(*flow.Worker)) {
	worker := flow.NewWorker(s.client, flow.WorkerConfig{Logger: slog.New(slog.DiscardHandler)})
	handle(worker)
	s.working.Go(func() { worker.Run(s.ctx) })
}

func (s *site) runDemo() {
	s.working.Go(func() {
		if err := demo.Run(s.ctx, s.client); err != nil {
			s.Error(err)
		}
	})
	s.pass(4 * time.Second)
}

func (s *site) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func start[In, Out any](s *site, workflow flow.Workflow[In, Out], id string, input In) *flow.Run[Out] {
	s.Helper()
	run, err := workflow.Start(s.ctx, s.client, id, input)
	s.must(err)
	return run
}

func (s *site) isNow(id string, want flow.Status) flow.Description {
	s.Helper()
	s.pass(2 * time.Second)
	run, err := s.client.Describe(s.ctx, id)
	if s.must(err); run.Status != want {
		s.Fatalf("%s is %s, want %s", id, run.Status, want)
	}
	return run
}

// A guest is a browser with no script.
type guest struct {
	site    *site
	cookies []*http.Cookie
	header  http.Header
}

func (s *site) stranger() *guest { return &guest{site: s, header: http.Header{}} }

func (s *site) signIn(token string) *guest {
	g := s.stranger()
	g.get("/sign-in").submit("token", token).is(http.StatusOK)
	return g
}

// A view is a page that a guest has been given.
type view struct {
	*guest
	url *url.URL
	*httptest.ResponseRecorder
}

var home, _ = url.Parse("http://localhost" + prefix + "/ns/default/")

// locate takes a page of the default namespace, or a path under the prefix.
func locate(page string) *url.URL {
	if strings.HasPrefix(page, "/") {
		page = prefix + page
	}
	found, _ := home.Parse(page)
	return found
}

func (g *guest) get(page string) view { return g.send(http.MethodGet, locate(page), nil) }

// send follows redirects.
func (g *guest) send(method string, to *url.URL, form url.Values) view {
	r := httptest.NewRequestWithContext(g.site.ctx, method, to.String(), strings.NewReader(form.Encode()))
	r.RemoteAddr, r.Header = "127.0.0.1:1", g.header.Clone()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, c := range g.cookies {
		r.AddCookie(c)
	}
	v := view{g, to, httptest.NewRecorder()}
	g.site.handler.ServeHTTP(v.ResponseRecorder, r)
	if cookie, err := http.ParseSetCookie(v.Header().Get("Set-Cookie")); err == nil {
		g.cookies = []*http.Cookie{cookie}
	}
	if v.Code == http.StatusSeeOther {
		return v.follow(v.Header().Get("Location"))
	}
	return v
}

func (v view) follow(href string) view {
	to, err := v.url.Parse(href)
	v.site.must(err)
	return v.send(http.MethodGet, to, nil)
}

var (
	tags    = regexp.MustCompile(`<[^>]*>`)
	anchors = regexp.MustCompile(`<a [^>]*href="([^"]*)"[^>]*>([^<]*)`)
	hidden  = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)">`)
)

func (v view) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(v.Body.String(), " "))), " ")
}

// click follows the last link whose text starts so, which is in the content if one is.
func (v view) click(text string) view {
	v.site.Helper()
	for _, a := range slices.Backward(anchors.FindAllStringSubmatch(v.Body.String(), -1)) {
		if strings.HasPrefix(html.UnescapeString(a[2]), text) {
			return v.follow(html.UnescapeString(a[1]))
		}
	}
	v.site.Fatalf("%v has no link %q:\n%s", v.url, text, v.text())
	return v
}

// submit sends the page's form, with each field's name and value.
func (v view) submit(fields ...string) view {
	form := url.Values{}
	for _, input := range hidden.FindAllStringSubmatch(v.Body.String(), -1) {
		form.Set(input[1], html.UnescapeString(input[2]))
	}
	for pair := range slices.Chunk(fields, 2) {
		form.Set(pair[0], pair[1])
	}
	return v.send(http.MethodPost, v.url, form)
}

func (v view) is(status int) view {
	v.site.Helper()
	if v.Code != status {
		v.site.Fatalf("%v answered %d, want %d:\n%.2000s", v.url, v.Code, status, v.text())
	}
	return v
}

func (v view) says(phrases ...string) view {
	v.site.Helper()
	text := v.text()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			v.site.Fatalf("%v does not say %q:\n%.6000s", v.url, phrase, text)
		}
	}
	return v
}

func (v view) omits(phrases ...string) view {
	v.site.Helper()
	text := v.text()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			v.site.Fatalf("%v says %q:\n%.6000s", v.url, phrase, text)
		}
	}
	return v
}
