package crashtest

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// The bank is a folder, which outlives each kill, with a file for each errand. It does not
// deduplicate: every charge adds a line.
func bankOf(path string) string { return path + "-bank" }

func statementOf(path, id string) (string, error) {
	lines, err := os.ReadFile(filepath.Join(bankOf(path), id))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return string(lines), err
}

// A till is the one store that every errand adds to. With Sum, a lost update cannot hide a doubled one.
type till struct{ Count, Sum int64 }

var takings = flow.Store[till]{Name: "takings"}

func (t *till) add(id string) {
	t.Count, t.Sum = t.Count+1, t.Sum+int64(crc32.ChecksumIEEE([]byte(id)))
}

func (c *child) pay(ctx *flow.Context) (receipt string, err error) {
	id := ctx.WorkflowID()
	charge := flow.Effect[flow.None, string]{Name: "charge", Perform: c.charge, Lookup: c.findCharge, Timeout: time.Second / 2, Interval: time.Millisecond}
	if receipt, err = charge.Call(ctx, id, flow.None{}); err != nil {
		return "", err
	}
	return receipt, takings.At("all").Update(ctx, func(t *till) error { t.add(id); return nil })
}

// charge is slow on its way to the bank and back, so that kills find it there.
func (c *child) charge(_ context.Context, id string, _ flow.None) (string, error) {
	c.report(entry{Kind: charging, ID: id})
	time.Sleep(3 * time.Millisecond)
	statement, err := os.OpenFile(filepath.Join(bankOf(c.Path), id), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return "", err
	}
	receipt := fmt.Sprintln("charged in life", c.Life)
	_, err = statement.WriteString(receipt)
	c.report(entry{Kind: charged, ID: id})
	time.Sleep(3 * time.Millisecond)
	return receipt, errors.Join(err, statement.Close())
}

func (c *child) findCharge(_ context.Context, id string, _ flow.None) (string, error) {
	receipt, err := statementOf(c.Path, id)
	if err == nil && receipt == "" {
		c.report(entry{Kind: notFound, ID: id})
		return "", flow.ErrNotPerformed
	}
	c.report(entry{Kind: found, ID: id})
	return receipt, err
}

func (c *child) countTakings(ctx context.Context) error {
	now, err := takings.Read(ctx, c.client, "all")
	c.report(entry{Kind: counted, Till: now.State})
	return err
}

// checkPayments wants each errand that ran to have been charged once, and added to the till once.
func checkPayments(t *testing.T, l *ledger, path string) {
	var want till
	for id, a := range l.accounts {
		statement, err := statementOf(path, id)
		must(t, err)
		receipt, charges := "", 0
		if a.outcome != nil {
			receipt, charges = a.outcome.Receipt, 1
			want.add(id)
		}
		if statement != receipt || strings.Count(statement, "\n") != charges {
			t.Errorf("%s has the receipt %q, and the bank has %q", id, receipt, statement)
		}
	}
	if l.till != want {
		t.Errorf("the till has %+v, want %+v", l.till, want)
	}
	t.Logf("%d errands paid; lookups: %v", want.Count, l.lookups)
	if l.lookups[found] == 0 || l.lookups[notFound] == 0 {
		t.Error("kills must land both before and after the bank acts for this run to show anything")
	}
}
