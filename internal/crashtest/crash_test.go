package crashtest

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
)

var (
	seed  = flag.Uint64("seed", 1, "chooses the load, and the point in it of each kill")
	kills = flag.Int("kills", 32, "how many processes to kill")
)

func TestKilledAgainAndAgain(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	path := filepath.Join(t.TempDir(), "crash.db")
	must(t, os.Mkdir(bankOf(path), 0o700))
	l := newLedger(t)
	var underLoad int
	for life := range *kills {
		b := brief{Path: path, Seed: random.Uint64(), Life: life, Rounds: l.rounds}
		// Some die while they create the tables, or recover from the kill before.
		if life%4 == 0 {
			delay := time.Duration(random.IntN(10_000)) * time.Microsecond
			run(t, l, b, func(entry) bool { time.Sleep(delay); return true })
			continue
		}
		// The rest die after so much work, however fast the machine does it.
		guards, work, at := 0, 20+random.IntN(600), []kind{began, charging, began, charged, began}[life%5]
		run(t, l, b, func(e entry) bool {
			if work--; e.Kind == guarding {
				guards++
			}
			return guards == len(guardIDs) && work <= 0 && e.Kind == at
		})
		underLoad++
	}
	run(t, l, brief{Path: path, Life: *kills, Rounds: l.rounds, Last: true, Errands: l.ids()}, func(entry) bool { return false })
	l.close(*kills)
	checkPayloads(t, path)
	checkPayments(t, l, path)

	t.Logf("seed %d: %d errands, %d rounds and %d kills, %d under load; %d lives repeated an interrupted stage; %d calls were cut short",
		*seed, len(l.accounts), l.rounds, *kills, underLoad, len(l.repeatedIn), l.cutCalls)
	if len(l.repeatedIn) < underLoad/3 || l.cutCalls == 0 || l.rounds <= roundsPerRun {
		t.Error("too few kills landed in the middle of work for this run to show anything")
	}
}

// run follows one life of the child, and sends it SIGKILL when due first says so.
func run(t *testing.T, l *ledger, b brief, due func(entry) bool) {
	self, err := os.Executable()
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var stderr strings.Builder
	child := exec.CommandContext(ctx, self)
	child.Env, child.Stderr = append(os.Environ(), childVariable+"=1"), &stderr
	stdin, err := child.StdinPipe()
	must(t, err)
	stdout, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	must(t, json.NewEncoder(stdin).Encode(b))

	var killed bool
	var opened time.Time
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		var e entry
		must(t, json.Unmarshal(lines.Bytes(), &e))
		l.record(b.Life, e)
		switch e.Kind {
		case opening:
			opened = time.Now()
		case guarding:
			// The guards held leases at the last kill, taken or renewed moments
			// before. Had those been left to expire, most of a term would have passed.
			if waited := time.Since(opened); waited > protocol.LeaseTerm/2 {
				t.Errorf("life %d resumed %s only after %v, as if it had waited out the lease", b.Life, e.ID, waited)
			}
		}
		if !killed && due(e) {
			killed = true
			must(t, child.Process.Kill())
		}
	}
	// Anything on standard error is a warning from the engine, or a data race.
	if err := child.Wait(); killed == b.Last || b.Last && err != nil || stderr.Len() > 0 {
		t.Errorf("life %d ended with %v:\n%s", b.Life, err, &stderr)
	}
	if t.Failed() {
		t.Fatalf("stopping after life %d of seed %d", b.Life, *seed)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
