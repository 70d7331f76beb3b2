package cli_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/payload"
)

const (
	owner = "11111111-1111-4111-8111-111111111111"
	rival = "22222222-2222-4222-8222-222222222222"
)

// withExpired returns a database with that many uploads that nothing claimed, long ago.
func withExpired(t *testing.T, kind dbtest.Kind, folder string, count int) string {
	t.Helper()
	db := kind.New(t)
	driver, err := db.Open(t.Context())
	must(t, err)
	service := payload.New(driver, payload.Config{Folder: folder, Threshold: 1}, func() time.Time { return time.Unix(1e9, 0) })
	for i := range count {
		value, err := avro.FromJSON([]byte(`"` + strings.Repeat("x", i) + `"`))
		must(t, err)
		_, err = service.Offload(t.Context(), "default", value)
		must(t, err)
	}
	must(t, driver.Close())
	return db.Address
}

// reports is fails for a command that prints its JSON all the same.
func (o outcome) reports(code int, reason string) outcome {
	o.t.Helper()
	o.fails(code, reason)
	o.code = 0
	return o
}

func TestBackupHold(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, kind dbtest.Kind) {
		db := withExpired(t, kind, "", 0)
		hold := func(verb string, flags ...string) outcome {
			return run(t, append([]string{"payloads", "backup-hold", verb, "--db", db}, flags...)...)
		}
		hold("status").prints(`{"active":false}`)
		taken := hold("acquire", "--owner", owner, "--ttl", "60")
		taken.prints(`{"active":true,"owner":"` + owner + `","acquired_at":"TIME","expires_at":"TIME","renewable_until":"TIME"}`)
		expiry := taken.field("expires_at")[0]
		hold("acquire", "--owner", owner, "--ttl", "600").has("expires_at", expiry)
		if renewed := hold("renew", "--owner", owner).field("expires_at")[0]; renewed <= expiry {
			t.Errorf("renewed until %s, from %s", renewed, expiry)
		}

		for verb, reason := range map[string]string{"acquire": "another backup", "release": "another backup", "renew": "not active", "status": "not active"} {
			hold(verb, "--owner", rival).reports(6, reason).has("active", "false")
		}
		hold("status").has("owner", `"`+owner+`"`)
		hold("status", "--owner", owner).has("active", "true")

		hold("release", "--owner", owner).has("active", "false")
		hold("release", "--owner", owner).has("active", "false")
		for _, verb := range []string{"acquire", "renew", "status"} {
			hold(verb, "--owner", owner).fails(6, "new UUID")
		}
		hold("acquire", "--owner", rival).has("active", "true")
	})
}

func TestPayloadsRefusesAWrongCommandLine(t *testing.T) {
	db, absent := withExpired(t, dbtest.SQLite, "", 0), filepath.Join(t.TempDir(), "absent.db")
	for line, reason := range map[string]string{
		"backup-hold acquire":                             `"owner" not set`,
		"backup-hold acquire --owner=nightly":             "takes a UUID",
		"backup-hold status --owner=":                     "takes a UUID", // as an unset variable gives
		"backup-hold acquire --ttl=0 --owner=" + owner:    "positive",
		"backup-hold acquire --ttl=3601 --owner=" + owner: "1 to 3600",
		"cleanup --limit=0":                               "1 to 1000",
		"cleanup --limit=1001":                            "1 to 1000",
	} {
		run(t, append(strings.Fields("payloads "+line), "--db", db)...).fails(2, reason)
	}
	run(t, "payloads", "cleanup", "--db", absent).fails(2, "there is no database")
	run(t, "payloads", "backup-hold", "status", "--db", absent).fails(2, "there is no database")
	wantNoFile(t, absent)
}

func TestPayloadsCleanup(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, kind dbtest.Kind) {
		folder := t.TempDir()
		t.Setenv("DW_EXTERNAL_PAYLOAD_FOLDER", folder)
		db := withExpired(t, kind, folder, 3)
		clean := func(flags ...string) outcome {
			return run(t, append([]string{"payloads", "cleanup", "--db", db}, flags...)...)
		}
		clean("--namespace=other").has("processed", "0")
		clean("--limit=1").has("deleted_references", "1")

		run(t, "payloads", "backup-hold", "acquire", "--db", db, "--owner", owner).succeeds()
		clean().reports(1, "a backup has the hold").has("blocked", "2")
		run(t, "payloads", "backup-hold", "release", "--db", db, "--owner", owner).succeeds()
		wantObjects(t, folder, 2)
		clean().has("backlog", `{"expired_unclaimed":0}`)
		wantObjects(t, folder, 0)
	})
}

func wantObjects(t *testing.T, folder string, want int) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(folder, "default", "ep_*"))
	if err != nil || len(files) != want {
		t.Fatalf("want %d objects, got %q (%v)", want, files, err)
	}
	return files
}
