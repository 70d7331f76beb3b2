package protocol

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/perdure-dev/perdure/internal/history"
)

// A Step with a topic is a watcher. Its worker checks a store or an effect and, if it must
// wait, lets it doze. A change to the topic wakes it for another round of the same attempt.

// A Watch is a watcher that is due a check.
type Watch struct {
	Step  int
	Round int64 // from 1
}

// Doze ends a round. It is ignored if the topic may have changed since that began.
type Doze struct {
	Watch `cbor:"Watch"`
	Until history.Time // when to wake regardless, or zero
}

func (c *Doze) Check() error {
	if c.Until < 0 {
		return Invalid.Errorf("a wait cannot end before 1970")
	}
	return nil
}

// Topic returns that of the store's watchers.
func (k StoreKey) Topic() string { return fmt.Sprintf("%s %q %q", KindStore, k.Name, k.ID) }

// EffectTopic returns that of an effect's.
func EffectTopic(id string) string { return fmt.Sprintf("%s %q", KindEffect, id) }

// EffectOf returns the id of the effect whose topic that is.
func EffectOf(topic string) (id string, ok bool) {
	quoted, ok := strings.CutPrefix(topic, string(KindEffect)+" ")
	id, err := strconv.Unquote(quoted)
	return id, ok && err == nil
}

func checkTopic(topic string) error {
	const maxSize = 2048
	if len(topic) > maxSize || !utf8.ValidString(topic) || strings.ContainsRune(topic, 0) {
		return Invalid.Errorf("a topic is at most %d bytes of text", maxSize)
	}
	return nil
}
