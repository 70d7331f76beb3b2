package cli_test

import (
	"os"
	"path/filepath"
	"testing"
)

const vetted = "../../flowvet/testdata/"

func TestVetIsSilentOnACleanPackage(t *testing.T) {
	t.Chdir(vetted + "calls/ledger")
	run(t, "vet").prints()
}

func TestVetPrintsFindingsAndExitsWith1(t *testing.T) {
	t.Chdir(vetted + "declarations/money")
	run(t, "vet", "./...").reports(1, "findings: 1").prints(
		`money.go:9:10: durable.RegisterConversion records value, which is not durable: chan int cannot be stored; remove it, or tag the field json:"-"`)
}

func TestVetChecksTestsAndReportsEachFindingOnce(t *testing.T) {
	inModule(t, map[string]string{
		"shop.go":      "package shop\n//flowvet:ignore\n",
		"shop_test.go": "package shop\n//flowvet:ignore\n",
	})
	const finding = ":2:1: the waiver gives no reason; write one after //flowvet:ignore"
	run(t, "vet").reports(1, "findings: 2").prints("shop.go"+finding, "shop_test.go"+finding)
}

func TestVetExitsWith2IfPackagesDoNotLoad(t *testing.T) {
	inModule(t, map[string]string{"shop.go": "package shop\nvar total int = missing\n"})
	must(t, os.Mkdir("empty", 0o700))
	run(t, "vet").fails(2, "undefined: missing")
	run(t, "vet", "./absent").fails(2, "absent")
	run(t, "vet", "./empty/...").fails(2, "no packages match")
}

func inModule(t *testing.T, files map[string]string) {
	t.Helper()
	dir := t.TempDir()
	files["go.mod"] = "module shop\ngo 1.26\n"
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	t.Chdir(dir)
}
