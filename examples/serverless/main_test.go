package main

import (
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

func TestEachOrderFollowsItsVersion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told []string
		if err := story(t.Context(), filepath.Join(t.TempDir(), "orders.db"), func(line string) { told = append(told, line) }); err != nil {
			t.Fatal(err)
		}
		want := []string{
			"warehouse: packing the mug",
			"warehouse: packing the teapot",
			"courier Swift: no van today",
			"courier Swift: no van today",
			`courier Steady: collecting ["boxed mug" "boxed teapot"]`,
			"order-1: version 1.1, tracking number Steady/order-1",
			"warehouse: packing the spoon",
			`courier Steady: collecting ["boxed spoon"]`,
			"order-2: version 1.0, tracking number Steady/order-2",
		}
		if diff := cmp.Diff(want, told); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}
