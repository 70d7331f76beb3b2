package serverless_test

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure/serverless"
)

func folder(files map[string]string) fstest.MapFS {
	made := fstest.MapFS{}
	for name, text := range files {
		made[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return made
}

func TestVersionsAreOrderedHoweverTheyAreGiven(t *testing.T) {
	want := []string{"beta", "unversioned", "0", "0.9", "1.0.0-alpha", "1.0.0-rc.2", "1.0.0-rc.10", "1.0", "1.0.0", "1.0.0.1", "1.02", "1.9", "1.10", "v2", "10", "20260131000000000000000"}
	var documents []string
	for _, version := range want {
		documents = append(documents, release(version, "x"))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		random.Shuffle(len(documents), func(i, j int) { documents[i], documents[j] = documents[j], documents[i] })
		set := setOf(t, documents...)
		var got []string
		for _, d := range set.Definitions() {
			got = append(got, d.Version)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
	}
}

func TestLoadAndSelect(t *testing.T) {
	files := folder(map[string]string{
		"flows/new.YML": release("1.10", "x"), "flows/old/main.yaml": release("1.9", "x"), "flows/loan.json": sample("loan.json"),
		"flows/README.md": "Not one.", "flows/.#new.yml": "?", "flows/..data/new.yml": release("1.10", "x"), "other.yaml": "?", "bare": release("3", "x"),
	})
	set := must(serverless.Load(files, "flows"))
	for asked, want := range map[[2]string]string{
		{"main", ""}: "flows/new.YML", {"main", "1.9"}: "flows/old/main.yaml", {"loan", ""}: "flows/loan.json",
		{"main", "2"}: `"main" has no version "2" here, only ["1.10" "1.9"]`, {"lone", ""}: `no document has the id "lone"`,
	} {
		if d, err := set.Select(asked[0], asked[1]); err != nil && err.Error() != want || err == nil && d.File != want {
			t.Errorf("%q: got %+v and %v, want %s", asked, d, err, want)
		}
	}
	if one := must(serverless.Load(files, "bare")).Definitions(); len(one) != 1 || one[0].Version != "3" {
		t.Errorf("got %+v from one file", one)
	}
}

func TestLoadListsTheProblemsOfEveryFile(t *testing.T) {
	_, err := serverless.Load(folder(map[string]string{
		"a.yaml": release("1", "x"), "b.yaml": release("1", "y"), "c.json": `{"id": "c"}`, "d.yaml": strings.Repeat("#", 2<<20),
	}), ".")
	want := `c.json: states: is required
d.yaml: the document is over the limit of 1048576 bytes
b.yaml: version: version "1" of "main" is also in a.yaml`
	if err == nil || err.Error() != want {
		t.Errorf("got:\n%v", err)
	}
}

func TestLoadNeedsADocument(t *testing.T) {
	files := folder(map[string]string{"flows/README.md": ""})
	if _, err := serverless.Load(files, "flows"); err == nil || !strings.Contains(err.Error(), "flows has no .json") {
		t.Errorf("got %v", err)
	}
	if _, err := serverless.Load(files, "absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestNewSetRefusesAVersionTwice(t *testing.T) {
	d := must(serverless.Compile([]byte(release("1", "x"))))
	if _, err := serverless.NewSet(d, d); err == nil || !strings.Contains(err.Error(), "also in another document") {
		t.Errorf("got %v", err)
	}
}
