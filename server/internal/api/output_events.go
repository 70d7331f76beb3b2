package api

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// keepAliveEvery is how long a stream of events stays silent, which proxies do not bear for long.
const keepAliveEvery = 15 * time.Second

// followOutput sends a stream's items as server-sent events, each with its value as plain JSON.
// An event's id names its run too, so that a browser which reconnects stays with that run.
func (a *API) followOutput(c *call) (_ reply, err error) {
	request := protocol.ReadOutputRequest{From: c.number("from", 0, math.MaxInt32, 0), Limit: protocol.MaxOutputBatch}
	run := c.query("run_id")
	if last := c.r.Header.Get("Last-Event-ID"); last != "" {
		var offset string
		run, offset, _ = strings.Cut(last, "-")
		seen, err := strconv.ParseUint(offset, 10, 31)
		if request.From = int64(seen) + 1; err != nil {
			c.add("Last-Event-ID", "is not one that this server gave")
		}
	}
	c.r.SetPathValue("run", run)
	if request.OutputRef, err = c.output(); err != nil {
		return nil, err
	}
	for wait := time.Duration(0); a.draining.Err() == nil || !c.answering; wait = keepAliveEvery {
		page, err := a.awaitOutput(c, request, wait)
		if err == nil {
			err = a.sendEvents(c, page)
		}
		if err != nil || page.Last() {
			return nil, err
		}
		request.RunID, request.From = page.RunID, page.Next
	}
	return nil, nil
}

func (a *API) sendEvents(c *call, page protocol.OutputPage) error {
	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("Cache-Control", "no-store")
	c.w.Header().Set("X-Accel-Buffering", "no") // for nginx
	out := bufio.NewWriter(replyWriter{c, a.config.RequestTimeout})
	if len(page.Items) == 0 && !page.Last() {
		_, _ = out.WriteString(":\n\n") // an error stays for the flush
	}
	for _, item := range page.Items {
		if r, stored := item.Value.Reference(); stored {
			item.Value = c.fetch(r)
		}
		text, err := plain(item.Value).MarshalJSON()
		if err := cmp.Or(c.unfetched, err); err != nil {
			return err
		}
		fmt.Fprintf(out, "id: %v-%d\ndata: %s\n\n", page.RunID, item.Offset, text)
	}
	if page.Last() {
		text, _ := json.Marshal(outputStateOf(page.Output)) // text and numbers always marshal
		fmt.Fprintf(out, "event: end\ndata: %s\n\n", text)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_ = http.NewResponseController(c.w).Flush() // not every ResponseWriter can
	return nil
}
