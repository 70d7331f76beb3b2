package ui

import (
	"cmp"
	"net/http"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/server/internal/auth"
)

// A route is one method of one path.
type route struct {
	pattern string
	roles   auth.Role // zero if it needs no sign-in
	handle  handler
}

// A handler returns the page to show. If it returns neither, it has answered.
type handler func(*visit) (page, error)

const inNamespace = "/ns/{namespace}/"

func routes() []route {
	all := []route{
		{"/", 0, func(v *visit) (page, error) { return nil, refusal{http.StatusNotFound, "There is no such page."} }},
		{"GET /static/{file}", 0, serveAsset},
		{"GET /sign-in", 0, askToken},
		{"POST /sign-in", 0, signIn},
		{"POST /sign-out", 0, signOut},
		{"GET /{$}", auth.Reading, home},
		{"GET /ns/{namespace}", auth.Reading, home},
		{"GET " + inNamespace + "{$}", auth.Reading, home},
		{"GET " + inNamespace + "overview", auth.Reading, showOverview},
		{"GET " + inNamespace + "runs", auth.Reading, listRuns},
		{"GET " + inNamespace + "run", auth.Reading, showRun},
		{"GET " + inNamespace + "history", auth.Reading, showHistory},
		{"GET " + inNamespace + "schedules", auth.Reading, listSchedules},
		{"GET " + inNamespace + "schedule", auth.Reading, showSchedule},
		{"GET " + inNamespace + "workers", auth.Reading, listWorkers},
		{"GET " + inNamespace + "effects", auth.Reading, listEffects},
		{"GET " + inNamespace + "effect", auth.Reading, showEffect},
		{"GET " + inNamespace + "stores", auth.Reading, listStores},
		{"GET " + inNamespace + "store", auth.Reading, showStore},
		{"GET " + inNamespace + "storage", auth.Reading, showStorage},
	}
	confirmed := func(name string, roles auth.Role, prepare func(*visit) (*form, error)) {
		all = append(all, route{"GET " + inNamespace + name, roles, confirm(prepare)}, route{"POST " + inNamespace + name, roles, confirm(prepare)})
	}
	confirmed("start", auth.Acting, startForm)
	confirmed("batch", auth.Acting, batchForm)
	confirmed("resolve", auth.Acting, resolveForm)
	confirmed("trigger", auth.Acting, triggerForm)
	confirmed("pause-schedule", auth.Acting, controlForm(protocol.PauseSchedule))
	confirmed("resume-schedule", auth.Acting, controlForm(protocol.ResumeSchedule))
	for _, a := range runActions {
		confirmed(a.name, a.roles, a.form)
	}
	return all
}

// Patterns returns the method and path of every route.
func Patterns() (patterns []string) {
	for _, r := range routes() {
		patterns = append(patterns, r.pattern)
	}
	return patterns
}

func home(v *visit) (page, error) {
	return v.redirect(v.root() + "ns/" + cmp.Or(v.r.PathValue("namespace"), v.caller.Tenant, v.config.DefaultNamespace) + "/overview")
}
