package protocol

import (
	"fmt"
	"slices"
	"strings"
)

// A Reason is why a run is still open. A closed run has none.
type Reason string

// The reasons. A run that has several shows the first.
const (
	Paused   Reason = "paused"
	AtLimit  Reason = "limit"
	Parked   Reason = "parked"
	Unserved Reason = "no_worker"
	Retrying Reason = "retrying"
	Working  Reason = "working"
	OnEffect Reason = "effect"
	OnStore  Reason = "store"
	OnChild  Reason = "child"
	OnCall   Reason = "call"
	OnSignal Reason = "signal"
	OnTimer  Reason = "timer"
)

// Reasons lists them all.
var Reasons = []Reason{Paused, AtLimit, Parked, Unserved, Retrying, Working, OnEffect, OnStore, OnChild, OnCall, OnSignal, OnTimer}

// YieldsToUnserved reports whether having no worker would be the greater reason.
func (r Reason) YieldsToUnserved() bool {
	return slices.Index(Reasons, r) > slices.Index(Reasons, Unserved)
}

// NeedsAttention reports whether such a run is likely to stay as it is until someone acts.
func (r Reason) NeedsAttention() bool { return r == AtLimit || r == Parked || r == Unserved }

var awaited = map[Reason][]StepKind{
	Working: {KindStep, KindActivity, KindSend}, OnEffect: {KindEffect}, OnStore: {KindStore}, OnChild: {KindChild, KindDetach, KindJoin},
	OnCall: {KindCall}, OnSignal: {KindSignal, KindCondition, KindReceive}, OnTimer: {KindTimer},
}

// Awaited returns the first step that accounts for the run's reason, or nil.
func (d Description) Awaited() *PendingStep {
	for i, p := range d.Pending {
		if slices.Contains(awaited[d.Reason], p.Kind) || d.Reason == Retrying && p.LastError != "" {
			return &d.Pending[i]
		}
	}
	return nil
}

// Why says in a few words what the run is waiting for, or nothing once it has closed.
func (d Description) Why() string {
	step := d.Awaited()
	switch {
	case d.Detail != "":
		return d.Detail
	case step == nil && d.Reason == Working:
		return "its code is due to run, or running"
	case step == nil:
		return ""
	}
	text := strings.TrimSpace(fmt.Sprintf("waiting for %s %s", step.Kind, step.Name))
	if step.Until != 0 {
		text += " until " + step.Until.String()
	}
	return text
}
