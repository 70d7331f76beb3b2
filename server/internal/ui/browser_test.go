package ui_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/sqlite"
)

// A browser is a real one, and so these tests are on the real clock. They wait for what they expect, and never for a time.
type browser struct {
	*site
	tab      context.Context
	root     string
	expected string // in the console
}

func inBrowser(t *testing.T, test func(*browser)) {
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("PERDURE_REQUIRE_BROWSER") == "" {
		t.Skip("chromium is not on the PATH")
	}
	s := open(t, sqlite.File(t.TempDir()+"/perdure.db"), byRole)
	defer s.stop()
	s.must(err)
	web := httptest.NewServer(s.handler)
	defer web.Close()

	const patience = 3 * time.Minute
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer cancel()
	b := &browser{site: s, root: web.URL + prefix}
	b.tab, cancel = chromedp.NewContext(ctx)
	defer cancel()
	console := chromedp.Console(b.tab)
	test(b)
	b.do(chromedp.Evaluate[chromedp.Void](`console.log("the end")`))
	for message, err := range console {
		if b.must(err); message.Text == "the end" {
			return
		} else if message.Type != "debug" && (b.expected == "" || !strings.Contains(message.Text, b.expected)) {
			t.Errorf("the console has %v", message)
		}
	}
}

type action = chromedp.Action[chromedp.Void]

func (b *browser) do(actions ...action) {
	b.Helper()
	b.must(chromedp.Do(b.tab, actions...))
}

// load does something that leads to another page, and waits for that.
func (b *browser) load(a action) {
	b.Helper()
	_, err := chromedp.RunResponse(b.tab, a)
	b.must(err)
}

func (b *browser) visit(page string) { b.load(chromedp.Navigate(b.root + "/ns/default/" + page)) }

func (b *browser) signIn(token string) {
	b.load(chromedp.Navigate(b.root + "/"))
	b.load(chromedp.SendKeys(chromedp.CSS("#token"), token+kb.Enter))
}

func (b *browser) click(text string) {
	b.Helper()
	b.load(chromedp.Click(fmt.Sprintf(`//main//*[self::a or self::button][text()=%q]`, text)))
}

func evaluate[T any](b *browser, expression string) T {
	b.Helper()
	result, err := chromedp.Run(b.tab, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	b.must(err)
	return result
}

func (b *browser) sees(selector, phrase string) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if text := evaluate[string](b, fmt.Sprintf("document.querySelector(%q)?.innerText ?? ''", selector)); strings.Contains(text, phrase) {
			return
		} else if time.Now().After(deadline) {
			b.Fatalf("%s never said %q, but %q", selector, phrase, text)
		}
	}
}

func TestOnCallFindsAFailedRunRedrivesItAndWatchesItFinish(t *testing.T) {
	inBrowser(t, func(b *browser) {
		pay := flow.Workflow[string, string]{Name: "pay"}
		var reserved, charged atomic.Int32
		bankAnswers := make(chan struct{})
		b.work(func(w *flow.Worker) {
			handleNap(w)
			pay.Handle(w, func(ctx *flow.Context, _ string) (string, error) {
				_, _ = flow.Step(ctx, "reserve", func(context.Context) (string, error) { reserved.Add(1); return strings.Repeat("r", 5000) + "end", nil })
				return flow.Step(ctx, "charge", func(ctx context.Context) (string, error) {
					if charged.Add(1) == 1 {
						return "", fmt.Errorf("charging the card: %w", errors.New("the bank is closed"))
					}
					select {
					case <-bankAnswers:
					case <-ctx.Done():
					}
					return "receipt-7", nil
				})
			})
		})
		_, _ = start(b.site, pay, "pay-42", "card").Result(b.ctx)
		start(b.site, nap, "healthy", time.Hour)

		b.signIn("operator")
		b.sees("#attention", "the bank is closed")
		if cookies := evaluate[string](b, "document.cookie"); cookies != "" {
			b.Errorf("a script can read %q", cookies)
		}
		b.visit("runs")
		b.load(chromedp.KeyEvent("/" + kb.Backspace + "Status = failed" + kb.Enter)) // unlike a keyboard, it types a key that a page has taken
		if listed := evaluate[string](b, "document.querySelector('tbody').innerText"); strings.Contains(listed, "healthy") {
			b.Errorf("the search found %s", listed)
		}
		b.click("pay-42")
		b.sees("#error li + li", "the bank is closed")
		b.click("Redrive")
		b.sees("#again", "charge")
		b.load(chromedp.SendKeys(chromedp.CSS("#field-reason"), "it has opened"+kb.Enter))

		b.do(chromedp.Click(chromedp.CSS("#timeline summary")), chromedp.Click(chromedp.CSS("a[data-load]")))
		b.sees("#timeline", "rrend")
		b.sees("#state", "Working")
		close(bankAnswers)
		b.sees("#state", "Completed")
		b.sees("#result", "receipt-7")
		b.sees("#timeline", "rrend") // so the page was neither loaded again nor folded up
		if reserved.Load() != 1 || charged.Load() != 2 {
			b.Errorf("it reserved %d times and charged %d", reserved.Load(), charged.Load())
		}
	})
}

func TestReadOnlyTokenCannotAct(t *testing.T) {
	inBrowser(t, func(b *browser) {
		start(b.site, nap, "a", time.Hour)
		b.signIn("reader")
		b.visit("run?id=a")
		if offered := evaluate[[]string](b, "[...document.querySelectorAll('main .button')].map(a => a.text)"); !slices.Equal(offered, []string{"Query", "Export"}) {
			b.Errorf("it is offered %q", offered)
		}
		if status := evaluate[int](b, "fetch('terminate?id=a', {method: 'POST'}).then(r => r.status)"); status != 403 {
			b.Errorf("a hand-made request got %d", status)
		}
		b.visit("terminate?id=a")
		b.sees("main", "Your token can only read")
		if run, err := b.client.Describe(b.ctx, "a"); run.Status != flow.StatusRunning {
			b.Errorf("the run is %s: %v", run.Status, err)
		}
		b.load(chromedp.Click(`//button[text()="Sign out"]`))
		b.visit("runs")
		b.sees("h1", "Sign in")
		b.expected = "403"
	})
}

func TestMarkupIsInert(t *testing.T) {
	const markup = `"'></title></textarea></pre><img id=planted src=x onerror=console.error(1)><script>console.error(2)</script>`
	inBrowser(t, func(b *browser) {
		hostile := flow.Workflow[string, string]{Name: markup}
		b.work(func(w *flow.Worker) {
			hostile.Handle(w, func(ctx *flow.Context, text string) (string, error) {
				return flow.Step(ctx, text, func(context.Context) (string, error) { return "", fmt.Errorf("%s: %w", text, errors.New(text)) })
			})
		})
		tagged := hostile.With(flow.Options{BusinessKey: markup, Memo: []flow.MemoEntry{flow.Memo[string]{Name: "note"}.With(markup)}})
		_, _ = start(b.site, tagged, markup, markup).Result(b.ctx)
		b.must(hostile.Schedule(b.ctx, b.client, flow.Schedule{ID: markup, Cron: "@yearly"}, markup))

		b.signIn("admin")
		id := url.QueryEscape(markup)
		for _, page := range []string{
			"overview", "runs?workflow=" + id, "history?id=" + id, "redrive?id=" + id, "fork?step=1&id=" + id, "batch?action=redrive&workflow=" + id,
			"start", "workers", "schedules", "schedule?id=" + id, "run?id=" + id,
		} {
			b.visit(page)
			b.sees("main", markup)
			if evaluate[bool](b, "document.getElementById('planted') !== null || document.scripts.length !== 1") {
				b.Errorf("%s took the text for markup", page)
			}
		}
		b.sees("#error", markup)
		b.sees("#tags", "<img id=planted")
	})
}
