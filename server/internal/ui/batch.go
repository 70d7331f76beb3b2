package ui

import (
	"slices"
	"strconv"
	"strings"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	// batchSize is how many runs one press of the button takes.
	batchSize = protocol.MaxListSize
	// previewSize is how many runs or steps a preview names.
	previewSize = 20
)

var batchEffects = map[protocol.BatchAction]string{
	protocol.BatchCancel:    "Go code is asked to clean up and end, so its compensations run. A run in another language closes at once.",
	protocol.BatchTerminate: "Each run closes at once. Its code is not told, and no compensation runs.",
	protocol.BatchSignal:    "Each run is sent the signal once.",
	protocol.BatchRedrive:   "Each workflow gets a new run, which goes on from the step that failed. One that went on past that step is left, to be redriven from its own page.",
}

// A batchPlan is what a batch would act on next, and what it has just done.
type batchPlan struct {
	Filter  []choice
	Done    string
	Skipped []protocol.BatchResult

	Left      string
	More      bool        // whether any match after those
	Runs      []listedRun // the first of them
	Previewed []string
	Since     int64
}

// batchForm carries the runs of its preview to its submission, which touches no other.
func batchForm(v *visit) (*form, error) {
	filter, err := v.filter()
	if err != nil {
		return nil, err
	}
	filter.Limit = batchSize
	request := protocol.BatchRequest{Filter: filter, Action: protocol.BatchAction(v.param("action"))}
	f := &form{
		frame:   frame{Title: capital(clip(40, string(request.Action))) + " the runs that match", Section: "runs"},
		Subject: anchor{Text: "Runs", Href: amend("runs", v.query, "action", "")}, About: batchEffects[request.Action],
		Grave: request.Action == protocol.BatchCancel || request.Action == protocol.BatchTerminate,
		Batch: &batchPlan{Filter: v.filterParameters()}, Fields: []field{reasonField},
	}
	if request.Action == protocol.BatchSignal {
		f.Fields = []field{nameField("Signal", nil), argumentsField}
	}
	since, _ := strconv.ParseInt(v.field("since"), 10, 64) // without it, the batch begins now
	request.Since = history.Time(since)
	for text := range strings.FieldsSeq(v.field("previewed")) {
		id, err := runID(text)
		if err != nil {
			return nil, err
		}
		request.Only = append(request.Only, id)
	}
	if len(request.Only) > 0 {
		request.Filter.Before = history.NewRunID(request.Only[0].Key()+1, 0)
	}
	f.submit = func(v *visit) (page, error) { return f, v.runBatch(f, request) }
	return f, v.previewBatch(f, request)
}

func (v *visit) previewBatch(f *form, r protocol.BatchRequest) error {
	r.DryRun, r.Only, r.Signal, r.Input = true, nil, "any", avro.List()
	found, err := v.namespace.Batch(v.ctx, r)
	for err == nil && len(found.Results) == 0 && !found.Next.IsZero() { // as when all of a page have been redriven
		r.Filter.Before = found.Next
		found, err = v.namespace.Batch(v.ctx, r)
	}
	plan := f.Batch
	if f.Submit, plan.Runs, plan.Previewed = "", nil, nil; len(found.Results) == 0 {
		return err
	}
	for _, result := range found.Results {
		if plan.Previewed = append(plan.Previewed, result.RunID.String()); len(plan.Runs) < previewSize {
			plan.Runs = append(plan.Runs, v.explained([]protocol.Summary{result.Summary})...)
		}
	}
	plan.Since, plan.Left, plan.More = int64(found.Since), plural(len(found.Results), "run"), !found.Next.IsZero()
	f.Submit = capital(string(r.Action)) + " " + plan.Left
	return err
}

func (v *visit) runBatch(f *form, r protocol.BatchRequest) (err error) {
	if len(r.Only) == 0 {
		return protocol.Invalid.Errorf("a batch needs its preview first")
	}
	r.Intervention, r.Signal = v.note(), v.field("name")
	if r.Input, err = v.givenArguments(); err != nil {
		return err
	}
	reply, err := v.namespace.Batch(v.ctx, r)
	if err != nil {
		return err
	}
	skipped := slices.DeleteFunc(slices.Clone(reply.Results), func(result protocol.BatchResult) bool { return result.Refusal == nil })
	f.Batch.Done, f.Batch.Skipped = "Done for "+plural(len(reply.Results)-len(skipped), "run")+".", skipped
	if f.Submit, f.Batch.Runs = "", nil; reply.Next.IsZero() {
		return nil
	}
	r.Filter.Before = reply.Next
	return v.previewBatch(f, r)
}
