package bundle

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// ErrTooLarge refuses a bundle over [MaxSize].
var ErrTooLarge = refuse("bundle.oversized", "it is over the limit of %d MiB", MaxSize>>20)

// Text returns a bundle as UTF-8, however an editor or a shell has saved it.
func Text(file io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if len(text) > MaxSize {
		return nil, ErrTooLarge
	}
	return text, err
}

// Read verifies a bundle. Its refusal is a [protocol.BadBundle] that names the rule.
func Read(file io.Reader, trust Trust) (*Bundle, error) {
	text, err := Text(file)
	if err != nil {
		return nil, err
	}
	object, err := parse(text)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, refuse("bundle.truncated", "it ends too soon, after %d bytes", len(text))
	} else if err != nil {
		return nil, refuse("bundle.unparseable", "it is not one JSON object: %v", err)
	} else if object["schema"] != schema {
		return nil, refuse("bundle.schema_unexpected", "its schema is not %s", schema)
	}
	var given integrity
	_ = json.Unmarshal(appendCanonical(nil, object["integrity"]), &given) // verify refuses what is missing
	delete(object, "integrity")
	text = appendCanonical(text[:0], object)
	signature, err := trust.verify(given, text)
	if err != nil {
		return nil, err
	}
	if object["perdure"] == nil {
		return nil, refuse("bundle.foreign", "it was not exported by Perdure, and lacks what a run needs to go on here")
	}
	var d document
	if err := json.Unmarshal(text, &d); err != nil {
		return nil, refuse("bundle.section_invalid", "%v", err)
	}
	return d.bundle(signature)
}

func (d *document) bundle(signature Signature) (_ *Bundle, err error) {
	if d.SchemaVersion != schemaVersion || d.Own.Version != ownVersion {
		return nil, refuse("bundle.schema_version_unsupported", "it is of version %d.%d, and this release reads %d.%d", d.SchemaVersion, d.Own.Version, schemaVersion, ownVersion)
	}
	b := &Bundle{DedupeKey: d.DedupeKey, Leased: d.Own.Leased, Signature: signature, Rows: d.Own.Rows, Progress: d.Own.Progress, texts: d.Own.Values}
	b.WorkflowID = d.Workflow.WorkflowID
	b.RunID, err = history.ParseRunID(d.Workflow.RunID)
	if err := cmp.Or(err, protocol.CheckName("the workflow id", b.WorkflowID), protocol.CheckName("the dedupe key", b.DedupeKey)); err != nil {
		return nil, refuse("workflow.invalid", "%v", err)
	}
	if err := b.unpack(d); err != nil {
		return nil, refuse("history_events.invalid", "%v", err)
	}
	if r := b.Rows; r.Number < 1 || r.Seen < 0 || r.Seen > int64(len(b.Events)) || r.Successor != 0 && !b.Closed || b.RunID.Key() <= 0 ||
		!kernel.Profile(r.Profile).Known() || protocol.CheckName("", cmp.Or(r.Build, "none")) != nil {
		return nil, refuse("workflow.invalid", "the run's state does not fit its history")
	}
	if err := b.checkValues(); err != nil {
		return nil, refuse("payloads.invalid", "%v", err)
	}
	return b, nil
}

func (b *Bundle) unpack(d *document) (err error) {
	if b.Events, err = history.DecodeBatch(d.Own.Events, int64(len(d.Events))); err != nil {
		return err
	}
	if !slices.EqualFunc(b.Events, d.Events, func(e history.Event, shown event) bool {
		return e.Seq == shown.Sequence && e.Body.Type().String() == shown.Type
	}) {
		return errors.New("the events that it shows are not the ones that it holds")
	}
	started, ok := b.Events[0].Body.(*history.WorkflowStarted)
	if !ok {
		return errors.New("the history does not begin with WorkflowStarted")
	}
	b.Workflow = started.Workflow
	b.Closed = slices.ContainsFunc(b.Events, func(e history.Event) bool { _, closes := new(kernel.Run).OutcomeIn(e.Body); return closes })
	if d.Own.Held != nil {
		b.Held, err = history.DecodeBatch(d.Own.Held, math.MaxInt32)
	}
	if slices.ContainsFunc(b.Held, func(e history.Event) bool { _, isMessage := e.Body.(history.Message); return !isMessage }) {
		return errors.New("its inbox holds what is not a message")
	}
	b.Effects = make([]protocol.Effect, len(d.Own.Effects))
	for i, record := range d.Own.Effects {
		err = cmp.Or(err, history.Decoding.Unmarshal(record, &b.Effects[i]), protocol.CheckName("an effect's id", b.Effects[i].ID))
	}
	start := protocol.StartRequest{WorkflowID: b.WorkflowID, Workflow: started.Workflow, Queue: started.Queue, Input: started.Input, Tags: started.Tags, Terms: started.Terms}
	if started.Workflow == protocol.ActivityHost && started.Activity != "" || started.Workflow == protocol.CallHost && started.Call != nil {
		start.Workflow = "host" // no caller may use those names
	}
	return cmp.Or(err, start.Check())
}

func (b *Bundle) checkValues() error {
	checked := map[history.Reference]bool{}
	for _, value := range b.values() {
		r, stored := value.Reference()
		if *value == nil || checked[r] {
			continue
		}
		if checked[r] = stored; stored && r.Size != int64(len(b.texts[r.SHA256])) {
			return fmt.Errorf("the value with SHA-256 %s is missing or cut short", r.SHA256)
		}
		frame, err := b.Load(*value)
		if err := cmp.Or(err, protocol.CheckPayload("a value", frame)); err != nil {
			return err
		}
	}
	for _, progress := range b.Progress {
		if err := protocol.CheckProgress(progress); err != nil {
			return err
		}
	}
	return nil
}
