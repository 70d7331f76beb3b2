package protocol

import (
	"strings"
	"testing"
)

func TestEachStoreAndEffectHasItsOwnTopic(t *testing.T) {
	// A soft hyphen is among the characters that quoting lengthens most.
	names := []string{"a", "a a", `a" "a`, `a\`, strings.Repeat("\u00ad", MaxNameSize/2), strings.Repeat(`"`, MaxNameSize)}
	var topics []string
	for _, name := range names {
		topics = append(topics, EffectTopic(name))
		for _, id := range names {
			topics = append(topics, StoreKey{name, id}.Topic())
		}
	}
	seen := map[string]bool{}
	for _, topic := range topics {
		if err := checkTopic(topic); err != nil || seen[topic] {
			t.Errorf("%.60s: it is taken, or refused: %v", topic, err)
		}
		seen[topic] = true
	}
}
