package engine_test

import (
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// list returns every page, each as its workflow ids run together.
func (f *fixture) list(request protocol.ListRequest) (pages []string) {
	f.t.Helper()
	for range 10 { // in case it never ends
		reply, err := f.List(f.ctx, request)
		must(f.t, err)
		var page strings.Builder
		for _, run := range reply.Runs {
			page.WriteString(run.WorkflowID)
		}
		pages = append(pages, page.String())
		if request.Before = reply.Next; reply.Next.IsZero() {
			break
		}
	}
	return pages
}

func TestListFiltersAndPagesNewestFirst(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		for _, id := range []string{"a", "b", "c", "d", "e", "f"} {
			request := order(id)
			if id == "b" || id == "e" {
				request.Workflow = "refund"
			}
			f.start(request)
		}
		f.stop("b", protocol.Cancelled)
		f.stop("d", protocol.Terminated)
		stopped := []protocol.Status{protocol.Cancelled, protocol.Terminated}

		equal(t, "all", []string{"fedc", "ba"}, f.list(protocol.ListRequest{Limit: 4}))
		equal(t, "a full last page", []string{"fed", "cba"}, f.list(protocol.ListRequest{Limit: 3}))
		equal(t, "by workflow", []string{"e", "b"}, f.list(protocol.ListRequest{Workflow: "refund", Limit: 1}))
		equal(t, "by status", []string{"db"}, f.list(protocol.ListRequest{Statuses: stopped, Limit: 9}))
		equal(t, "by both", []string{"d"}, f.list(protocol.ListRequest{Workflow: "order", Statuses: stopped, Limit: 9}))
	})
}

func TestListShowsWhatAStartWasTold(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		request := order("a")
		request.BusinessKey = "cart-7"
		f.register("w") // or the list alone would say that it has no worker
		started := f.start(request)
		reply, err := f.List(f.ctx, protocol.ListRequest{Limit: 1})
		must(t, err)
		equal(t, "the page", protocol.ListReply{Runs: []protocol.Summary{started.Summary}}, reply)
		equal(t, "the business key", "cart-7", started.BusinessKey)
	})
}

func TestListRefusesAMalformedRequest(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		for _, request := range []protocol.ListRequest{{}, {Limit: protocol.MaxListSize + 1}, {Limit: 1, Statuses: []protocol.Status{"paused"}}} {
			_, err := f.List(f.ctx, request)
			wantError(t, protocol.Invalid, err)
		}
	})
}
