package perdure_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/perdure-dev/perdure"

// layers lists the top-level packages. Each may import only itself and those
// after it.
var layers = []string{
	"cmd", "examples", "internal/cli", "internal/demo", "internal/crashtest", "internal/clustertest", "internal/simtest", "internal/upgradetest", "internal/bench", "internal/dbcopy", "internal/dbtest", "internal/s3test",
	"server", "serverless", "telemetry", "flowvet", "flowtest", "", "postgres", "flow", "sqlite", "s3", "internal/remote",
	"internal/metrics", "internal/engine", "internal/payload", "internal/store", "internal/schedule", "internal/output", "internal/service", "internal/session", "internal/visibility", "internal/bundle", "internal/kernel", "internal/protocol", "internal/history",
	"durable", "internal/avro", "internal/release", "internal/apitest",
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func layerOf(t *testing.T, pkg string) int {
	t.Helper()
	path := strings.TrimPrefix(strings.TrimPrefix(pkg, module), "/")
	layer := slices.IndexFunc(layers, func(l string) bool { return path == l || strings.HasPrefix(path, l+"/") })
	if layer < 0 {
		t.Fatalf("%s is in no layer", pkg)
	}
	return layer
}

func TestImportsPointDownward(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		packages := strings.Fields(line)
		for _, imported := range packages[1:] {
			if strings.HasPrefix(imported, module) && layerOf(t, imported) < layerOf(t, packages[0]) {
				t.Errorf("%s imports %s, which is above it", packages[0], imported)
			}
		}
	}
}

func TestProgramsLinkOnlyWhatTheyUse(t *testing.T) {
	for program, unwanted := range map[string][]string{
		"./examples/hello":  {"github.com/jackc/", "github.com/aws/", "github.com/spf13/", "golang.org/x/tools/", "github.com/prometheus/"},
		"./flow":            {"modernc.org/", "github.com/jackc/", "github.com/pressly/", "golang.org/x/tools/", module + "/internal/store"},
		"./internal/kernel": {module + "/internal/store"},
	} {
		for _, linked := range goList(t, "-deps", program) {
			if slices.ContainsFunc(unwanted, func(prefix string) bool { return strings.HasPrefix(linked, prefix) }) {
				t.Errorf("%s links %s", program, linked)
			}
		}
	}
}
