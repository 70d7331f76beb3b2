package kernel

import (
	"cmp"
	"strings"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// reason returns why the run is open. Only the engine can tell that it has no worker.
func (s *State) reason() (_ protocol.Reason, detail string) {
	switch parked := s.Run.Parked; {
	case s.archived:
		return "", ArchivedDetail
	case !s.Open():
		return "", ""
	case s.pause != nil:
		return protocol.Paused, storable(s.pauseDetail())
	case parked != nil && parked.AtLimit:
		return protocol.AtLimit, storable(excerpt(parked.Fault.Reason))
	case parked != nil:
		return protocol.Parked, storable(excerpt(parked.Fault.Reason))
	case len(s.troubled) > 0:
		a := s.activities[s.lastTroubled]
		return protocol.Retrying, storable(a.Name + ": " + a.lastError)
	case s.tasks[workflowStep] != nil || len(s.activities) > s.effects+s.stores || len(s.sends) > 0:
		return protocol.Working, ""
	case s.effects > 0:
		return protocol.OnEffect, ""
	case s.stores > 0:
		return protocol.OnStore, ""
	case len(s.children) > 0:
		return protocol.OnChild, ""
	case len(s.calls) > 0:
		return protocol.OnCall, ""
	case len(s.waits)+len(s.conditions) == 0 && (len(s.timers) > 0 || s.delayEnds() != 0):
		return protocol.OnTimer, ""
	}
	return protocol.OnSignal, "" // which is all that can wake official code with nothing open
}

// storable returns text that any database holds as it is. An error may have any bytes.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func (s *State) pauseDetail() string {
	detail := "by " + cmp.Or(s.pause.By, "an operator")
	if s.pause.Reason != "" {
		detail += ": " + excerpt(s.pause.Reason)
	}
	return detail
}

// countTopic adds a Step to the count of those that watch its kind of topic.
func (s *State) countTopic(topic string, change int) {
	if strings.HasPrefix(topic, string(protocol.KindEffect)) {
		s.effects += change
	} else if topic != "" {
		s.stores += change
	}
}

func (s *State) troubleEnded(step int) {
	if delete(s.troubled, step); step == s.lastTroubled {
		s.lastTroubled = 0
		for other := range s.troubled {
			s.lastTroubled = max(s.lastTroubled, other)
		}
	}
}
