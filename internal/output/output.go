// Package output holds the rules of a stream out of a run. Its items are kept apart from
// history, so that they cost replay nothing.
package output

import (
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// AsOf returns a stream as readers see it. One that its run left open has ended with that run.
func AsOf(o protocol.Output, run kernel.Run) protocol.Output {
	if o.ClosedAt != 0 || run.Status == protocol.Running {
		return o
	}
	if o.ClosedAt = run.ClosedAt; run.Status != protocol.Completed && run.Status != protocol.Continued {
		o.End.Error = "its run closed as " + string(run.Status)
	}
	return o
}

// Append gives a new item its place.
func Append(o *protocol.Output, item *protocol.OutputItem, now history.Time) error {
	switch {
	case o.ClosedAt != 0:
		return protocol.OutputEnded.Errorf("stream %q is %s", o.Name, o.Status())
	case o.Length == protocol.MaxOutputItems:
		return protocol.OverLimit.Errorf("stream %q has %d items, which is the most", o.Name, o.Length)
	case o.MaxUnread != 0 && o.Length-o.Read >= o.MaxUnread:
		return protocol.OverLimit.Errorf("stream %q may have at most %d unread items", o.Name, o.MaxUnread)
	}
	o.AppendedAt = max(o.AppendedAt, now)
	item.Offset, item.At = o.Length, o.AppendedAt
	o.Length++
	return nil
}

// Close leaves a stream that has ended as it is.
func Close(o *protocol.Output, end protocol.OutputEnd, now history.Time) {
	if o.ClosedAt == 0 {
		o.ClosedAt, o.End = max(o.AppendedAt, now), end
	}
}

// ExpiresAt returns when its items are deleted, or zero if they last as long as their run.
func ExpiresAt(o protocol.Output) history.Time {
	if o.End.Retention == 0 {
		return 0
	}
	return o.ClosedAt.Add(o.End.Retention)
}

// Expired reports whether that time has come. Its record stays, so that it is not taken for a new one.
func Expired(o protocol.Output, now history.Time) bool {
	return ExpiresAt(o) != 0 && ExpiresAt(o) <= now
}
