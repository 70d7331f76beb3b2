package server_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/server"
)

func TestLoneTokenOpensEveryRoute(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.scene()
		for _, e := range endpoints {
			w.send(e.method, s.pathOf(e), nil).wait().isAdmitted()
		}
	})
}

func TestTokenIsOnlyAnAdminsBesideRoleTokens(t *testing.T) {
	inWorldWith(t, server.Config{Token: token, WorkerToken: "worker"}, func(w *world) {
		w.post("/namespaces", obj{"name": "tenant"}).expect(201)
		w.register("k").poll("workflow").wait().refused(403, "forbidden").has(obj{"role": "admin"})
		w.with("Authorization", "Bearer ").get("/workflows").refused(401, "unauthorized") // is not the unset operator token
	})
}

func TestTokenMustBeExact(t *testing.T) {
	inWorld(t, func(w *world) {
		w.writesNothing(func() {
			for _, authorization := range []string{"", "Bearer", "Bearer secre", "Bearer secrets", "Bearer SECRET", "Basic secret", "secret"} {
				stranger := w.with("Authorization", authorization)
				stranger.tryStart("a").refused(401, "unauthorized")
				stranger.post("/worker/register", registration("k")).refused(401, "unauthorized")
				stranger.get("/cluster/info").refused(401, "unauthorized")
			}
		})
		w.with("Authorization", "bearer secret").tryStart("a").expect(201)
	})
}

func TestGoCallersAreHeldToTheirRoles(t *testing.T) {
	inWorldWith(t, byRole, func(w *world) {
		start := func(remote flow.Remote) error {
			_, err := goOrder.Start(w.patience(), w.dial(remote), "a", payment{})
			return err
		}
		work := func(role string) error {
			worker := flow.NewWorker(w.dial(flow.Remote{Token: role}), flow.WorkerConfig{Logger: w.config.Logger})
			goCharge.Handle(worker, chargeUpTo100)
			return worker.Run(w.patience())
		}
		w.writesNothing(func() {
			for i, err := range []error{start(flow.Remote{}), start(flow.Remote{Token: "worker"}), work(""), work("operator"), work("admin")} {
				if !errors.Is(err, flow.ErrDenied) {
					w.Errorf("call %d gave %v, want it denied", i, err)
				}
			}
			w.equal(errors.Is(start(flow.Remote{Token: "admin", Namespace: "nowhere"}), flow.ErrInvalid), true)
		})
		w.must(start(flow.Remote{Token: "operator"}))
		w.must(work("worker"))
	})
}

func TestServerWithNoTokenAnswersOnlyItsOwnMachine(t *testing.T) {
	inWorldWith(t, server.Config{}, func(w *world) {
		const local, foreign = "127.0.0.1:50000", "192.0.2.1:50000"
		for _, test := range []struct {
			peer, host, origin string
			status             int
		}{
			{local, "127.0.0.1:8080", "", 200},
			{local, "LocalHost", "", 200},
			{"[::1]:50000", "[::1]:8080", "", 200},
			{"[::ffff:127.0.0.1]:50000", "localhost:8080", "", 200},
			{"@", "localhost", "", 200}, // a Unix socket
			{local, "localhost:8080", "http://localhost:8080", 200},

			{foreign, "localhost:8080", "", 403},
			{"[2001:db8::1]:50000", "localhost:8080", "", 403},
			{local, "rebound.example:8080", "", 403},
			{local, "rebound.example:8080", "http://rebound.example:8080", 403},
			{local, "localhost.example", "", 403},
			{local, "127.0.0.1.example", "", 403},
			{local, "", "", 403},
			{local, "localhost:8080", "https://page.example", 403},
			{local, "localhost:8080", "http://localhost:3000", 403},
			{local, "localhost:8080", "null", 403},
		} {
			// The handler is called directly, as the network cannot vary the peer.
			request := w.with("Origin", test.origin).with("X-Forwarded-For", "127.0.0.1").request(http.MethodGet, "/workflows", http.NoBody)
			request.RemoteAddr, request.Host = test.peer, test.host
			response := httptest.NewRecorder()
			if w.server.ServeHTTP(response, request); response.Code != test.status {
				w.Errorf("%+v: got %d", test, response.Code)
			}
		}
	})
}

func TestServerWithNoTokenGuardsEveryRoute(t *testing.T) {
	inWorldWith(t, server.Config{}, func(w *world) {
		s := w.scene()
		w.writesNothing(func() {
			for _, e := range endpoints {
				w.with("Origin", "https://page.example").send(e.method, s.pathOf(e), nil).wait().refused(403, e.words("forbidden"))
				w.with("Host", "rebound.example").send(e.method, s.pathOf(e), nil).wait().refused(403, e.words("forbidden"))
			}
		})
	})
}

func TestServerWithATokenAnswersToAnyName(t *testing.T) {
	inWorld(t, func(w *world) {
		w.with("Host", "jobs.example").with("Origin", "https://console.example").tryStart("a").expect(201)
	})
}
