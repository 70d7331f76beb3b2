package visibility

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
)

func TestNumbersAreInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var keys []Key
	var exact []*big.Float
	float := func(values ...float64) {
		for _, f := range values {
			keys, exact = append(keys, numberOf(f, 0)), append(exact, big.NewFloat(f))
		}
	}
	around := func(values ...int64) {
		for _, n := range values {
			for _, n := range []int64{n - 1, n, n + 1} {
				keys, exact = append(keys, integerOf(n)), append(exact, new(big.Float).SetInt64(n))
			}
			float(float64(n), math.Nextafter(float64(n), math.Inf(1)), math.Nextafter(float64(n), math.Inf(-1)))
		}
	}
	float(math.Copysign(0, -1), math.MaxFloat64, -math.MaxFloat64)
	around(0, 1<<53, -1<<53, math.MaxInt64, math.MinInt64, math.MaxInt64-511)
	for range 60 {
		around(int64(random.Uint64()) >> random.IntN(20))
		float(random.NormFloat64())
	}
	for i, a := range keys {
		if low, high := a.Bounds(); bytes.Compare(low, a) >= 0 || bytes.Compare(a, high) >= 0 {
			t.Fatalf("%x is outside its bounds", a)
		}
		for j, b := range keys {
			if got := bytes.Compare(a, b); got != exact[i].Cmp(exact[j]) {
				t.Fatalf("the keys of %f and %f compare as %d", exact[i], exact[j], got)
			}
		}
	}
}

func TestTimesAreInOrder(t *testing.T) {
	var last Key
	for _, at := range []time.Time{{}, time.UnixMicro(-1), time.UnixMicro(0), time.UnixMicro(1), history.MaxTime.Std()} {
		if bytes.Compare(last, timeOf(at)) >= 0 {
			t.Errorf("%v is out of order", at)
		}
		last = timeOf(at)
	}
}

func TestStoredKeysAreFrozen(t *testing.T) {
	for json, want := range map[string]string{
		`true`:                               `["btrue"]`,
		`1`:                                  `["n\xbf\xf0\x00\x00\x00\x00\x00\x00\x80\x00\x00\x00\x00\x00\x00\x00"]`,
		`"gold"`:                             `["tgold"]`,
		`"1970-01-01T01:00:00+01:00"`:        `["d\x80\x00\x00\x00\x00\x00\x00\x00" "t1970-01-01T01:00:00+01:00"]`,
		`["b","a","b"]`:                      `["ta" "tb"]`,
		`[]`:                                 `["v"]`,
		`null`:                               `[]`,
		`"` + strings.Repeat("x", 256) + `"`: `["u\x85\xe6*`,
	} {
		frame, err := avro.FromJSON([]byte(json))
		if got := fmt.Sprintf("%+q", KeysOf(history.Attribute{Value: frame})); err != nil || !strings.HasPrefix(got, want) {
			t.Errorf("%.30s: want %s, got %s (%v)", json, want, got, err)
		}
	}
}
