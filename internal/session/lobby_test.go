package session

import (
	"slices"
	"testing"
)

func TestLobbyTriesOnlyTheFirstOfEachLineThatStays(t *testing.T) {
	var lobby Lobby[int]
	for key := range 100 {
		lobby.Put(key, []string{"cpu", "gpu"}[key%2])
	}
	lobby.Put(0, "")
	lobby.Put(2, "cpu")
	var tried []int
	lobby.Serve(func(key int) string {
		if tried = append(tried, key); key == 2 {
			return ""
		}
		return lobby.wants[key]
	})
	if !slices.Equal(tried, []int{2, 4, 1}) || lobby.Len() != 98 || lobby.Has(2) {
		t.Errorf("it tried %v, and has %d left", tried, lobby.Len())
	}
}
