package ui_test

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
)

func onEachDatabase(t *testing.T, test func(*site, *guest)) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, kind dbtest.Kind) {
		synctest.Test(t, func(t *testing.T) {
			s := open(t, kind.Migrated(t), byRole)
			defer s.stop()
			test(s, s.signIn("admin"))
		})
	})
}

func TestEveryLinkOfTheDemoLeadsToAPage(t *testing.T) {
	onEachDatabase(t, func(s *site, g *guest) {
		s.runDemo()
		const samples = 12 // of each page
		pending, seen, visits := []view{g.get("/")}, map[string]bool{}, map[string]int{}
		for ; len(pending) > 0; pending = pending[1:] {
			from := pending[0]
			for _, a := range anchors.FindAllStringSubmatch(from.Body.String(), -1) {
				to, err := from.url.Parse(html.UnescapeString(a[1]))
				s.must(err)
				if to.Fragment = ""; !seen[to.String()] && (visits[path.Base(to.Path)] < samples || path.Base(to.Path) == "run") {
					seen[to.String()] = true
					visits[path.Base(to.Path)]++
					pending = append(pending, g.send(http.MethodGet, to, nil).is(200))
				}
			}
		}
		for _, name := range slices.Concat(forReaders[2:], forActors) {
			if visits[name] == 0 && !strings.HasPrefix(name, "resume") {
				s.Errorf("no link leads to %s", name)
			}
		}
	})
}

func TestEachRunSaysWhyItIsAsItIs(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		s.runDemo()
		for id, phrases := range map[string][]string{
			"order-1001":       {"Completed in", "child ship-order-1001", `"tracking": "track-order-1001"`, `{"Region": "eu"}`},
			"order-1003":       {"charge-card ×3", "attempt 2: failed", "backoff", "the bank did not answer in time"},
			"order-1008":       {"Failed after", "caused by demo.statusError the courier answered 503", `{"service": "the courier", "status": 503}`},
			"ship-order-1001":  {"Parent order-1001", "timer 1s"},
			"invoice-311":      {"Parked: the code", `History recorded #1 step "add-tax"`, `The code attempted #1 step "apply-discount" at demo/deploy.go:`},
			"sync-account-52":  {"Retrying activity push-to-crm: updating account-52", "the next is due", "Last error"},
			"claim-88":         {"Waiting for signal approve. The wait times out in 29d 23h."},
			"subscription-7":   {"Sleeping until 2000-01-31", "Run 1 Continued"},
			"resize-4410":      {`Stuck: no live worker takes workflow "resize-photo" on queue "media".`, "It has taken no step yet"},
			"refund-order-987": {"Retrying effect", "See the effect"},
		} {
			g.get("run?id=" + id).says(phrases...)
		}
		g.get("overview").says("invoice the code does not take the steps", "invoice-311 3 runs", "sync-account-52 2 runs", "order-1008 1 run", "1 effect", "media 1 4s ago 0 None").
			click("3 runs").says("invoice-311", "reason: parked").omits("sync-account")
		g.get("schedules").says("nightly Active sales-report 0 2 * * MON-FRI in Europe/Paris in 2d").click("nightly").says("Mon 2000-01-03 01:00:00 UTC")
		g.get("workers").says("1.5.0 Active billing 1")
		g.get("stores").click("today").says(`"kettle":`)
	})
}

func TestEmptyPagesSayWhatToDo(t *testing.T) {
	onSite(t, func(_ *site, g *guest) {
		for page, advice := range map[string]string{
			"overview": "Start a worker", "runs": "perdure workflow start", "runs?q=x": "Show them all", "schedules": "perdure schedule set",
			"workers": "perdure build promote", "effects": "No effect awaits", "stores": "flow.Store", "storage": "over 256.0 KiB",
		} {
			g.get(page).is(200).says(advice)
		}
	})
}

func TestWrongURLsAreRefusedByName(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		start(s, nap, "a", 0)
		for page, complaint := range map[string]string{
			"runs?q=Status+%3D+late": `column 10: "late" is not one of`, "runs?show=x": `no filter "x"`, "runs?after=x": "not a run id", "runs?reason=x": "not one of the reasons",
			"run": "id is empty", "run?id=a&run=1": "not a run id", "run?id=a&from=-1": "whole number", "history?id=a&from=x": "whole number", "run?id=%zz": "cannot be read",
			"effects?show=x": "not one of the statuses", "batch?action=terminate": "needs a query or a filter", "batch?action=x&show=open": "not one of the actions",
		} {
			g.get(page).is(400).says(complaint)
		}
		for page, complaint := range map[string]string{
			"run?id=b": `the id "b"`, "run?id=a&value=x": "no longer has", "nowhere": "no such page", "/ns/red/runs": `no namespace "red"`, "/static/x": "no such file",
			"schedule?id=b": `"b"`, "effect?id=b": `"b"`, "store?name=a&id=b": `"b"`,
		} {
			g.get(page).is(404).says(complaint)
		}
		g.get("runs?done=Call+555").is(200).omits("555")
	})
}

var nap = flow.Workflow[time.Duration, flow.None]{Name: "nap"}

// handleNap fails a run that is given no time.
func handleNap(w *flow.Worker) {
	nap.Handle(w, func(ctx *flow.Context, d time.Duration) (flow.None, error) {
		if d == 0 {
			return flow.None{}, fmt.Errorf("%s got no sleep", ctx.WorkflowID())
		}
		return flow.None{}, flow.Sleep(ctx, d)
	})
}

func TestChartCountsEachRunWhenItStartedAndWhenItClosed(t *testing.T) {
	onEachDatabase(t, func(s *site, g *guest) {
		s.work(handleNap)
		s.must(s.client.PutNamespace(s.ctx, flow.Namespace{Name: "blue"}))
		start(s, nap, "before", 70*time.Minute)
		s.pass(time.Hour)
		start(s, nap, "quick", time.Second)
		start(s, nap, "open", time.Hour)
		s.pass(20 * time.Minute)
		start(s, nap, "failed-1", 0)
		start(s, nap, "failed-22", 0)
		s.pass(time.Second)
		g.get("overview").says("Started 4 Completed 2 Failed 2 Open now 1", "01:00 UTC: 2 started, 1 completed, 0 failed", "01:10 UTC: 0 started, 1 completed", "01:20 UTC: 2 started, 0 completed, 2 failed").
			says("failed-22 failed-1 2 runs").click("24h").says("Started 5")
		g.get("/ns/blue/overview").says("Started 0 Completed 0 Failed 0 Open now 0", "Nothing is stuck")
	})
}

func TestListKeepsItsStateInTheURL(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		s.work(handleNap)
		for i := range 110 {
			start(s, nap, fmt.Sprintf("nap-%03d", i), time.Duration(i%2)*time.Hour)
			s.pass(time.Millisecond)
		}
		first := g.get("runs?q=nap-").click("Open").says("nap-109", "nap-011").omits("nap-108", "nap-009")
		first.click("Next page").says("nap-009", "nap-001").omits("nap-011", "nap-008", "Next page").click("Failed").says("nap-108").omits("nap-109")
	})
}

func TestFailuresAreGroupedByCauseHoweverManyWereRedriven(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		var mended atomic.Bool
		pay := flow.Workflow[string, int]{Name: "pay"}
		s.work(func(w *flow.Worker) {
			pay.Handle(w, func(ctx *flow.Context, complaint string) (int, error) {
				return flow.Step(ctx, "charge", func(context.Context) (int, error) {
					if mended.Load() {
						return 0, nil
					}
					return 0, errors.New(complaint)
				})
			})
		})
		var last *flow.Run[int]
		for i, complaint := range []string{"order-1 got 503", "order-22 got 503", "order-3 got 401"} {
			last = start(s, pay, fmt.Sprint("old-", i), complaint)
			s.pass(time.Second)
		}
		for i := range 205 {
			s.working.Go(func() { start(s, pay, fmt.Sprint("new-", i), "outage") })
		}
		s.pass(4 * time.Minute)
		mended.Store(true)
		g.get("batch?action=redrive&q=new-").says("outage").submit().says("Done for 205 runs")
		s.pass(time.Second)
		g.get("overview").says("order-3 got 401 old-2 1 run").omits("outage").click("2 runs").says("old-0 order-1 got 503", "old-1").omits("old-2")
		g.get("run?id=new-1").says("in the original, <1ms", "0 2m 4m").omits("running, 4m")
		g.get("runs?q=" + last.RunID()).says("old-2").omits("old-1")
	})
}
