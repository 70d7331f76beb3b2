package ui_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/sqlite"
)

var (
	loop  = flow.Workflow[int, flow.None]{Name: "loop"}
	hello = flow.Signal[string]{Name: "hello"}
)

// handleLoop takes that many steps, of which the third fails.
func handleLoop(w *flow.Worker) {
	loop.Handle(w, func(ctx *flow.Context, steps int) (flow.None, error) {
		for i := 1; i <= steps; i++ {
			_, _ = flow.Step(ctx, fmt.Sprintf("s%05d", i), func(context.Context) (string, error) {
				if i == 3 {
					return "", errors.New("it slipped")
				}
				return strings.Repeat("x", 100), nil
			})
		}
		_, err := hello.Receive(ctx)
		return flow.None{}, err
	})
}

func TestLongRunOpensAtItsEndAndCanBePagedThrough(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		s.work(handleLoop)
		start(s, loop, "a", 149)
		s.pass(time.Second)
		last := g.get("run?id=a").says("51–150 of 150", "s00051", "signal hello").omits("s00050")
		last.click("Earlier").says("1–100 of 150", "s00001").omits("s00101").click("Later").says("101–150 of 150")
		last.click("Open or failed").says("s00003", "it slipped", "signal hello").omits("s00004").click("In history").says("SignalWaitOpened").omits("s00149")
		last.click("History").says("351–450 of 450").click("First").says("WorkflowStarted", `"workflow_type": "loop"`)
	})
}

func TestTimelineSaysHowEachWaitEnded(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		waits, slow := flow.Workflow[flow.None, flow.None]{Name: "waits"}, flow.Activity[flow.None, flow.None]{Name: "slow", Timeouts: flow.Timeouts{ScheduleToStart: time.Second}}
		s.work(func(w *flow.Worker) {
			waits.Handle(w, func(ctx *flow.Context, none flow.None) (flow.None, error) {
				_, _ = hello.ReceiveWithin(ctx, time.Minute)
				_, _ = flow.Race(ctx, flow.Signal[int]{Name: "never"}.Go(ctx), flow.After(ctx, 5*time.Second))
				_, _ = slow.Call(ctx, none)
				_, _ = flow.Step(ctx, "stubborn", func(context.Context) (int, error) { return 0, errors.New("no") }, flow.Retry{Attempts: 100, MaxDelay: time.Second})
				return none, flow.Sleep(ctx, time.Hour)
			})
		})
		start(s, waits, "a", flow.None{})
		s.pass(10 * time.Minute)
		g.get("terminate?id=a").submit().says(
			"signal hello expired, 1m 1m Expired", "signal never cancelled, 5s 5s Cancelled", "timer 5s waiting, 5s 5s Completed", "activity slow timed_out, 1s 1s Timed out",
			"stubborn ×100 earlier attempts", "attempt 100: failed", "timer 1h abandoned", "Input (none)",
		).omits("attempt 50:")
	})
}

func TestErrorsShowTheirCausesAndStacks(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		boom := flow.Workflow[bool, int]{Name: "boom"}
		s.work(func(w *flow.Worker) {
			boom.Handle(w, func(ctx *flow.Context, inCode bool) (int, error) {
				if inCode {
					panic("in the code")
				}
				_, err := flow.Step(ctx, "a", func(context.Context) (int, error) { panic("in a step") })
				return 0, errors.Join(err, fmt.Errorf("also: %w", os.ErrPermission))
			})
		})
		start(s, boom, "step", false)
		start(s, boom, "code", true)
		s.pass(time.Second)
		g.get("run?id=step").says("caused by PanicError", `{"value": "in a step"} Stack`, "run_test.go:", "caused by Error also: permission denied")
		g.get("run?id=code").says("Parked:", "in the code", "Where ui/run_test.go:", "Stack")
	})
}

var echo = flow.Workflow[any, any]{Name: "echo"}

func handleEcho(w *flow.Worker) {
	echo.Handle(w, func(ctx *flow.Context, input any) (any, error) {
		return flow.Step(ctx, "repeat", func(context.Context) (any, error) { return input, nil })
	})
}

func TestValuesAreExact(t *testing.T) {
	onSite(t, func(s *site, g *guest) {
		s.work(handleEcho)
		var deep any
		for range 900 {
			deep = []any{deep}
		}
		start(s, echo, "deep", deep)
		start(s, echo, "a", any([]any{int64(1<<63 - 1), 7.0, []byte{0xff}, "<é> & \"q\"\n\u202e\u00a0\U000e0001", nil}))
		s.pass(time.Second)
		g.get("run?id=a").says(`9223372036854775807, 7.0, {"$type":"bytes","base64":"/w=="}, "<é> & \"q\"\n\u202e\u00a0\udb40\udc01", null`)
		if size := g.get("run?id=deep").is(200).Body.Len(); size > 30<<10 {
			s.Errorf("a deep value made a page of %d bytes", size)
		}
	})
}

func TestLargeValuesLoadOnRequestAndALostOneSpoilsNoPage(t *testing.T) {
	folder := t.TempDir()
	onSiteWith(t, sqlite.File(filepath.Join(folder, "perdure.db")), byRole, func(s *site) {
		s.work(handleEcho)
		g, huge := s.signIn("reader"), strings.Repeat("z", 2<<20)
		start(s, echo, "inline", any(strings.Repeat("y", 100<<10)+"end"))
		start(s, echo, "stored", any(huge))
		s.pass(time.Second)
		for _, page := range []string{"run", "history"} {
			if v := g.get(page + "?id=inline"); v.Body.Len() > 20<<10 {
				s.Errorf("%s has %d bytes", page, v.Body.Len())
			} else {
				v.click("Load 100.0 KiB").says("yyend").omits("only its start")
			}
		}
		var downloaded string
		s.must(json.Unmarshal(g.get("run?id=stored").click("Load 2.7 MiB").says("only its start").click("Download").Body.Bytes(), &downloaded))
		if downloaded != huge {
			s.Errorf("%d bytes were downloaded", len(downloaded))
		}
		g.get("storage").says("Folder 2 5.3 MiB")

		places, _ := filepath.Glob(filepath.Join(folder, "*payloads", "*"))
		for _, place := range places {
			s.must(os.RemoveAll(place))
		}
		g.get("history?id=stored").is(200)
		g.get("run?id=stored").is(200).says("Completed").click("Load").is(503).says("payload")
	})
}
