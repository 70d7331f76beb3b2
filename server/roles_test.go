package server_test

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	frames "github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/remote"
	"github.com/perdure-dev/perdure/internal/remote/remotetest"
	"github.com/perdure-dev/perdure/server"
)

var everyRole = []server.Role{server.Worker, server.Reader, server.Operator, server.Admin}

// byRole gives each role a token that is its name. The owner is confined to the default
// namespace and the neighbour to another, and both have every role.
var byRole = server.Config{
	WorkerToken: "worker", ReaderToken: "reader", OperatorToken: "operator", AdminToken: "admin",
	Principals: []server.Principal{
		{Token: "owner", Subject: "ada", Roles: everyRole, Tenant: "default"},
		{Token: "neighbour", Subject: "bob", Roles: everyRole, Tenant: "Blue"},
	},
}

func (r reply) isAdmitted() {
	r.w.Helper()
	if r.status == http.StatusUnauthorized || r.status == http.StatusForbidden {
		r.w.Fatalf("%s: turned away: %v", r.origin, r.document)
	}
}

// furnish gives the routes something to show and to change, beside the neighbour's namespace.
func (w *world) furnish() scene {
	owner := w.as("owner")
	s := owner.scene()
	owner.schedule("hourly")
	owner.post("/search-attributes", obj{"name": "Region", "type": "keyword"}).expect(201)
	w.as("admin").post("/namespaces", obj{"name": "blue"}).expect(201)
	return s
}

// TestEveryRouteIsInTheTable sees to it that this misses none.
func TestEachRouteAdmitsOnlyItsRolesAndItsTenant(t *testing.T) {
	inWorldWith(t, byRole, func(w *world) {
		s, neighbour := w.furnish(), w.as("neighbour")
		// An unknown namespace and a bad version are not revealed first.
		nosy := w.in("nowhere").with(controlVersion, "9").with(workerVersion, "9")
		w.writesNothing(func() {
			for _, e := range endpoints {
				call := func(c caller) reply { return c.send(e.method, s.pathOf(e), nil).wait() }
				if e.roles == nil {
					call(w.as("")).ok()
					continue
				}
				call(nosy.as("")).refused(401, e.words("unauthorized"))
				for _, role := range anyRole.roles {
					if !slices.Contains(e.roles, role) {
						if denied := call(w.as(role)).refused(403, e.words("forbidden")); e.path != uploads {
							denied.has(obj{"role": role, "allowed_roles": e.roles})
						}
						call(nosy.as(role)).refused(403, e.words("forbidden"))
					} else if role == "reader" {
						call(w.as(role)).isAdmitted()
					}
				}

				denied := call(neighbour.in("default")).refused(403, e.words("forbidden"))
				call(neighbour.in("nowhere")).has(obj{"message": denied.text("message")})
				neighbour.send(e.method, s.pathOf(e)+"?namespace=DEFAULT", nil).wait().refused(403, e.words("forbidden"))
				if e.wholeServer || strings.Contains(e.path, "{namespace}") {
					call(neighbour.in("blue")).refused(403, "forbidden")
				}
				if e.wholeServer {
					call(w.as("owner")).refused(403, "forbidden")
				}
			}
		})
		for _, e := range endpoints {
			for _, role := range e.roles {
				w.as(role).send(e.method, s.pathOf(e), nil).wait().isAdmitted()
			}
			if !e.wholeServer {
				w.as("owner").send(e.method, s.pathOf(e), nil).wait().isAdmitted()
			}
		}
	})
}

func TestTenantThatNamesNoNamespaceHasItsOwn(t *testing.T) {
	inWorldWith(t, byRole, func(w *world) {
		s, neighbour := w.furnish(), w.as("neighbour")
		w.writesNothing(func() {
			neighbour.get("/namespaces/BLUE").ok().has(obj{"name": "blue"})
			neighbour.get(s.run.path()).refused(404, "instance_not_found")
			neighbour.in("blue").get(s.run.path()+"?namespace=default").refused(404, "instance_not_found")
			neighbour.delete("/schedules/hourly").refused(404, "schedule_not_found")
			neighbour.delete("/workers/"+s.worker.id).refused(404, "worker_not_found")
			neighbour.delete("/search-attributes/Region").refused(404, "attribute_not_found")
			neighbour.post(batches, obj{"action": "terminate", "query": "Status = running"}).ok().has(obj{"results": list{}})
			neighbour.get("/deployments/default/default@unversioned").refused(400, "namespace_mismatch")
			neighbour.post("/deployments/default/default@unversioned/drain", nil).refused(400, "namespace_mismatch")
			for path, field := range map[string]string{
				"/workflows": "workflows", "/schedules": "schedules", "/workers": "workers", "/task-queues": "task_queues", "/deployments": "deployments",
			} {
				neighbour.get(path).ok().has(obj{field: list{}})
			}
		})
		neighbour.tryStart("a", obj{"namespace": "default"}).expect(201).has(obj{"namespace": "blue"})
	})
}

// calls holds the rule for each method of [protocol.Engine].
var calls = []struct {
	rule
	methods string
}{
	{anyRole, "History ReadStore"},
	{uploaders, "Emit"},
	{workers, "Enrol Questions Answer Heartbeat Recalled Poll Advance Report Renew Abandon Leave ClaimEffect SettleEffect"},
	{readers, "Query AwaitUpdate List Describe Await Snapshot Builds ListStores DescribeEffect ListEffects Fleet Settings DescribeSchedule ListSchedules ScheduleHistory ReadOutput ListOutputs DescribeCall"},
	{operators, "Start Signal Append Update Stop Cancel Intervene Fork RollOut WriteStore ResolveEffect Batch SetAttribute SetCap PutSchedule ControlSchedule FireSchedule Call CancelCall"},
	{admins, "Prune PutService RemoveService"},
	{overseers, "Namespaces"},
	{owners, "PutNamespace DeleteNamespace"},
}

func (w *world) engineAs(token string) protocol.Engine {
	w.Helper()
	e, err := remote.Dial(remote.Config{URL: remotetest.URL, Token: token, Namespace: "default", HTTPClient: w.network.Client()})
	w.must(err)
	return e
}

func TestEachNativeCallAdmitsOnlyItsRolesAndItsTenant(t *testing.T) {
	inWorldWith(t, byRole, func(w *world) {
		rules := map[string]rule{}
		for _, group := range calls {
			for name := range strings.FieldsSeq(group.methods) {
				rules[name] = group.rule
			}
		}
		for _, token := range append([]string{"", "neighbour", "owner"}, anyRole.roles...) {
			engine := reflect.ValueOf(w.engineAs(token))
			for method := range reflect.TypeFor[protocol.Engine]().Methods() {
				r, listed := rules[method.Name]
				if method.Name == "Fetch" || method.Name == "Import" { // which go by routes of their own
					continue
				} else if !listed {
					w.Fatalf("%s has no rule", method.Name)
				}
				ctx, cancel := context.WithTimeout(w.Context(), time.Second)
				err, _ := reflect.TypeAssert[error](engine.MethodByName(method.Name).Call([]reflect.Value{reflect.ValueOf(ctx), reflect.Zero(method.Type.In(1))})[1])
				cancel()
				if admitted := slices.Contains(r.roles, token) || token == "owner" && !r.wholeServer; errors.Is(err, protocol.Denied) == admitted {
					w.Errorf("%s as %q gave %v, want admitted to be %v", method.Name, token, err, admitted)
				}
			}
		}
	})
}

func TestReaderCannotCreateAStoreByReadingIt(t *testing.T) {
	inWorldWith(t, byRole, func(w *world) {
		read := func(role string) error {
			_, err := w.engineAs(role).ReadStore(w.Context(), protocol.ReadStoreRequest{StoreKey: protocol.StoreKey{Name: "box", ID: "a"}, Initial: frames.MapOf(nil)})
			return err
		}
		w.writesNothing(func() { w.equal(errors.Is(read("reader"), protocol.NoSuchStore), true) })
		w.must(read("operator"))
		w.must(read("reader"))
	})
}

func TestHistorySaysWhoSentEachCommand(t *testing.T) {
	inWorldWith(t, byRole, func(w *world) {
		r := w.as("owner").start("a")
		w.as("operator").post(r.path()+"/signal/go", nil).expect(202)
		_, err := w.engineAs("admin").Stop(w.Context(), protocol.StopRequest{RunRef: protocol.RunRef{WorkflowID: "a"}, As: protocol.Terminated})
		w.must(err)
		senders := obj{}
		for _, event := range r.history().items("*") {
			if principal, ok := event.(obj)["principal"].(obj); ok {
				senders[event.(obj)["event_type"].(string)] = principal["id"]
			}
		}
		w.equal(senders, obj{"WorkflowStarted": "ada", "SignalReceived": "operator", "TerminateRequested": "admin"})
	})
}

func TestBadPrincipalIsRefusedWithoutItsToken(t *testing.T) {
	inWorld(t, func(w *world) {
		good := server.Principal{Token: "hush-1", Subject: "ada", Roles: everyRole}
		for complaint, bad := range map[string]server.Principal{
			"needs a token":  {Subject: "bob", Roles: everyRole},
			"and a role":     {Token: "hush-2", Subject: "bob"},
			"subject":        {Token: "hush-2", Roles: everyRole},
			`"root" is not`:  {Token: "hush-2", Subject: "bob", Roles: []server.Role{"root"}},
			`not "a/b"`:      {Token: "hush-2", Subject: "bob", Roles: everyRole, Tenant: "a/b"},
			"no spaces":      {Token: "hush 2", Subject: "bob", Roles: everyRole},
			`token as "ada"`: {Token: "hush-1", Subject: "bob", Roles: everyRole},
			`as "worker"`:    {Token: "hush-0", Subject: "bob", Roles: everyRole},
		} {
			_, err := server.New(w.engine, server.Config{WorkerToken: "hush-0", Principals: []server.Principal{good, bad}})
			if err == nil || !strings.HasPrefix(err.Error(), "principal 2: ") || !strings.Contains(err.Error(), complaint) || strings.Contains(err.Error(), "hush") {
				w.Errorf("got %v, want a complaint with %s", err, complaint)
			}
		}
	})
}
