package flow_test

import (
	"testing"
	"testing/fstest"

	"github.com/perdure-dev/perdure/flow"
)

// A folder is files by path.
type folder map[string][]byte

// check uses a worker that has no client.
func (f folder) check(w *world, signingKey string, handle func(*flow.Worker)) (*flow.Report, error) {
	files := fstest.MapFS{}
	for name, data := range f {
		files[name] = &fstest.MapFile{Data: data}
	}
	worker := flow.NewWorker(nil, flow.WorkerConfig{})
	handle(worker)
	return worker.Check(w.ctx, flow.CheckOptions{Bundles: files, SigningKey: signingKey})
}

func (w *world) checkBundles(f folder, handle func(*flow.Worker)) *flow.Report {
	w.Helper()
	report, err := f.check(w, "", handle)
	w.must(err)
	return report
}

func TestCheckReplaysBundlesHoweverTheirRunsEnded(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var ran journal[string]
		code := handler(stepsThenWait(&ran, "a", "b"))
		w.serve(code)
		for _, id := range []string{"open", "completed", "terminated", id} {
			w.startAs(id)
		}
		w.proceedID("completed")
		w.terminate("terminated")
		w.cancel(0)
		runs := folder{
			"open.json": w.export("open"), "closed/completed.JSON": w.export("completed"), "closed/terminated.json": w.export("terminated"),
			"closed/cancelled.json": w.export(id), "README.md": []byte("no bundle"), "._open.json": []byte("no bundle"),
		}
		w.concludes(w.checkBundles(runs, code), "ok", 4, 0, 0)
		w.concludes(w.checkBundles(runs, handler(stepsThenWait(&ran, "b", "a"))), "drifted", 4, 4, 0)

		report := w.checkBundles(runs, handler(func(ctx *flow.Context) (string, error) {
			if _, err := stepsThenWait(&ran, "a", "b")(ctx); err != nil {
				return "", err
			}
			return noted(ctx, &ran, "c")
		}))
		w.concludes(report, "drifted", 4, 1, 0)
		w.contains(report.String(), "the end of the run", `["completed"]`)
		w.equal(len(ran.all()), 8)
	})
}

func TestClosedRunKeepsNoOldBranchAlive(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.serve(release(unversioned))
		w.start()
		w.proceed()
		open := w.export(id)
		w.terminate(id)
		w.equal(w.checkBundles(folder{"run.json": open}, release(patched)).Changes[0].Removable, false)
		w.equal(w.checkBundles(folder{"run.json": w.export(id)}, release(patched)).Changes[0].Removable, true)
	})
}

func TestCheckNamesBundlesThatItRefuses(t *testing.T) {
	inOneWorld(t, func(w *world) {
		code := handler(proceed.Receive)
		w.start()
		signed, err := w.client.Export(w.ctx, id, flow.ExportOptions{SigningKey: "key"})
		w.must(err)

		report := w.checkBundles(folder{"whole.json": signed, "cut.json": signed[:len(signed)/2]}, code)
		w.concludes(report, "drifted", 2, 1, 0)
		w.contains(report.String(), "bundle.truncated", `["cut.json"]`)

		report, err = folder{"signed.json": signed, "plain.json": w.export(id)}.check(w, "key", code)
		w.must(err)
		w.concludes(report, "drifted", 2, 1, 0)
		w.contains(report.String(), "integrity.signature_missing", `["plain.json"]`)

		w.contains(errOf(folder{}.check(w, "", code)).Error(), "no bundles")
	})
}
