package ui_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func TestStartIsSafeToSendTwiceAndKeepsWhatWasTyped(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		s.work(handleEcho)
		s.pass(time.Second)
		form := g.get("runs").click("Start a workflow").says("Known: echo")
		form.submit("name", "echo", "arguments", "{\r\n\"a\": “b”}").is(400).says("Line 2 is not JSON", "“b”")
		form.submit("name", "echo", "arguments", strings.Repeat("1", 3<<20)).is(413).says("over the limit of 2.0 MiB")
		first := form.submit("name", " echo ", "arguments", "\ufeff{\r\n\"a\": 7.0}\r\n").says("has been started", `{"a": 7.0}`, "By operator")
		if again := form.submit("name", " echo ", "arguments", "\ufeff{\r\n\"a\": 7.0}\r\n"); again.url.Query().Get("run") != first.url.Query().Get("run") {
			s.Errorf("it started both %v and %v", first.url, again.url)
		}
		s.isNow(first.url.Query().Get("id"), flow.StatusCompleted)
		g.get("start").submit("name", "echo", "id", "../a b?", "arguments", "1").says("../a b?").click("History").says("WorkflowStarted")
		g.get("start").submit("name", "echo", "id", "../a b?", "arguments", "2").is(409)
	})
}

func TestMessagesReachTheRun(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		s.runDemo()
		run := g.get("run?id=claim-88")
		run.click("Update").says("Known: amend").submit("name", "amend", "arguments", "5").says(`Answer {"cents": 5, "for": "train tickets"}`).
			submit("name", "amend", "arguments", "6").says(`"cents": 6`).submit("name", "amend", "arguments", `"x"`).is(400).says("as argument 1")
		run.click("Query").submit("name", "status").says(`"cents": 6`).submit("name", "nope").is(400).says(`has no query "nope"`)
		run.click("Signal").submit("name", "approve").says("has been sent", "received approve", "update amend")
		s.isNow("claim-88", flow.StatusCompleted)
		run.click("Signal").submit("name", "approve").is(409)

		g.get("pause?id=claim-89").submit()
		waiting := g.get("update?id=claim-89").submit("name", "amend", "arguments", "7").says("no outcome yet")
		g.get("resume?id=claim-89").submit()
		waiting.submit("name", "amend", "arguments", "7").says(`"cents": 7`)
		if page := g.get("run?id=claim-89").text(); strings.Count(page, "update amend") != 1 {
			s.Errorf("waiting longer sent it again: %s", page)
		}
	})
}

func TestRepairs(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		s.runDemo()
		g.get("run?id=sync-account-52").click("Pause").submit("reason", "the CRM is down").says("Paused by operator: the CRM is down").omits("Retry now").
			click("Resume").submit().says("Retrying").click("Retry now").submit().says("being tried again")
		g.get("retry?id=claim-88").submit().is(409).says("no step that is waiting to be retried")

		failed := g.get("run?id=order-1008")
		failed.click("Redrive").says("From step 3", "activity book-pickup Failed").submit("reason", "it is back").says("This is the new run", "Redriven from order-1008")
		s.pass(time.Second)
		s.isNow("order-1008", flow.StatusCompleted)
		failed.click("Redrive").says("already been redriven").submit().says("Completed", "Run 2")
		g.get("overview").omits("order-1008")

		fork := g.get("run?id=claim-88").click("Fork from here").says("Caution:", "terminates its run")
		fork.submit("step", "2").is(409)
		fork.submit("step", "2", "force", "on", "preview", "1").says("Caution:")
		g.get("fork?id=claim-88&step=99").omits("It is recorded").says("step")
		fork.submit("step", "2", "as", "copy", "force", "on").says("Nothing has been forked yet", "From step 2 as copy").omits("Caution").
			submit("step", "2", "as", "copy").says("This is the fork", "Forked from claim-88")
		s.isNow("copy", flow.StatusRunning)
		fork.submit("step", "2", "force", "on").says("Run 1 Terminated")

		g.get("run?id=claim-89").click("Cancel").submit("reason", "withdrawn")
		s.isNow("claim-89", flow.StatusCancelled)
		stale := g.get("run?id=subscription-7").click("Run 1").says("Continued as a new run").url
		g.get("terminate?"+stale.RawQuery).submit("reason", "left").says("Terminated after", ": left", "Run 2")

		bundle := g.get("export?id=order-1001").submit().is(200).Body
		if imported, err := s.client.Import(s.ctx, bundle, flow.ImportOptions{DryRun: true}); imported.WorkflowID != "order-1001" && !strings.Contains(fmt.Sprint(err), "order-1001") {
			s.Errorf("the bundle is not that of the run: %v", err)
		}
	})
}

func TestEffectIsSettledByHand(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		s.runDemo()
		form := g.get("effects").says("the connection was reset").click("refund-order-987").omits("Settle by hand").click("See the effect").click("Settle by hand")
		form.submit("outcome", "It happened", "reason", "seen").is(400).says("needs its result")
		form.submit("outcome", "It happened", "result", `"re_1"`).is(400).says("needs a reason")
		form.submit("outcome", "It happened", "result", `"re_1"`, "reason", "seen").says("Settled", "from operator : seen")
		s.isNow("refund-order-987", flow.StatusCompleted)
		g.get("effects").says("No effect awaits")
	})
}

func TestScheduleIsPausedResumedAndTriggered(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		s.must(nap.Schedule(s.ctx, s.client, flow.Schedule{ID: "daily", Every: 24 * time.Hour}, time.Hour))
		g.get("schedule?id=daily").click("Pause").submit("reason", "holiday").says("Paused", "holiday", "None while it is paused").
			click("Resume").submit().says("Active", "It has started none yet").
			click("Trigger").submit().says("has been triggered", "Fired 1").
			click("Trigger").submit().is(409).says("It started nothing")
	})
}

func TestBatchTouchesOnlyWhatItPreviewed(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		s.work(handleNap)
		for _, id := range []string{"paused-later", "a", "resumed", "b"} {
			start(s, nap, id, time.Hour)
			if s.pass(time.Second); id != "paused-later" {
				g.get("pause?id=" + id).submit()
			}
		}
		preview := g.get("runs?show=stuck").click("Terminate").says("Terminate 3 runs", "resumed")
		g.get("pause?id=paused-later").submit()
		g.get("resume?id=resumed").submit()
		start(s, nap, "newer", time.Hour)
		g.get("pause?id=newer").submit()
		preview.submit("previewed", "").is(400).says("needs its preview")
		preview.submit("reason", "tidy").says("Done for 2 runs", "No other run matches")
		g.get("runs?show=open").says("paused-later", "resumed", "newer")
		g.get("run?id=a").says("Terminated", "tidy")
	})
}

func TestLargeBatchGoesOnAThousandAtATime(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		for i := range 1003 {
			s.working.Go(func() { start(s, loop, fmt.Sprint("loop-", i), 0) })
		}
		s.working.Wait()
		g.get("batch?action=signal&show=open").says("More match").submit("name", "hello", "arguments", "nope").is(400).
			submit("name", "hello", "arguments", `"hi"`).says("Done for 1,000 runs", "Signal 3 runs").
			submit("name", "hello", "arguments", `"hi"`).says("Done for 3 runs", "No other run matches")
		s.work(handleLoop)
		s.pass(time.Second)
		g.get("runs?show=open").says("No run matches")
	})
}

func TestFormThatIsEditedAndSentAgainIsANewRequest(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		start(s, loop, "a", 0)
		form := g.get("signal?id=a")
		form.submit("name", "hello", "arguments", `"one"`)
		form.submit("name", "hello", "arguments", `"two"`)
		form.submit("name", "hello", "arguments", `"two"`).says(`"one"`, `"two"`, "3 events")
	})
}

func TestBatchLeavesARunThatWasRedrivenSinceItsPreview(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		gate := flow.Workflow[flow.None, string]{Name: "gate"}
		s.work(func(w *flow.Worker) {
			gate.Handle(w, func(ctx *flow.Context, _ flow.None) (string, error) { return hello.ReceiveWithin(ctx, time.Minute) })
		})
		start(s, gate, "a", flow.None{})
		preview := g.get("batch?action=terminate&workflow=gate").says("Terminate 1 run")
		s.pass(time.Minute)
		s.isNow("a", flow.StatusFailed)
		g.get("fork?id=a&step=1").submit("step", "1")
		preview.submit().says("Done for 0 runs")
		s.isNow("a", flow.StatusRunning)
	})
}
