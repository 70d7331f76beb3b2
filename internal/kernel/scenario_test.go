package kernel

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

var rewrite = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestScenarios runs each file in testdata. A file is blocks with a blank line
// between them. A block is "#" comments, one input, "----" and what the input
// did. scenario_inputs_test.go has the inputs. Every invariant is checked too.
func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			s := &scenario{instance: newInstance(), t: t, now: epoch, fences: map[int]int64{}}
			var blocks []string
			for block := range strings.SplitSeq(strings.TrimSpace(string(want)), "\n\n") {
				input, _, _ := strings.Cut(block, "\n----")
				blocks = append(blocks, input+"\n----\n"+s.run(input))
			}
			got := strings.Join(blocks, "\n")
			if *rewrite {
				err = os.WriteFile(path, []byte(got), 0o644)
			} else {
				err = differ("if this is intended, run with -update (-want +got)", string(want), got)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

type scenario struct {
	*instance
	t      *testing.T
	now    history.Time  // moved by any input's at=
	fences map[int]int64 // the latest granted, by step
}

func (s *scenario) run(block string) string {
	var lines []*line
	for text := range strings.Lines(block) {
		if !strings.HasPrefix(text, "#") {
			lines = append(lines, parseLine(s.t, text))
		}
	}
	if lines[0].verb == "describe" {
		return s.describe()
	}
	if lines[0].verb == "why" {
		return strings.TrimSpace(fmt.Sprint(s.stored.run.Reason, " ", s.stored.run.Detail)) + "\n"
	}
	if lines[0].verb == "limits" {
		s.env.Limits = lines[0].limits()
		return show(s.env.Limits) + "\n"
	}
	if at := lines[0].time("at"); at != 0 {
		s.now = at
	}
	input := s.input(lines[0], lines[1:])
	for _, l := range lines {
		l.requireAllRead()
	}
	x, err := s.apply(input, s.now)
	if err != nil {
		s.t.Fatalf("%s\n%v", block, err)
	}
	if grant, ok := input.(Grant); ok && x.refusal == nil {
		s.fences[grant.Step] = s.stored.tasks[grant.Step].Fence
	}
	return s.report(x)
}

func (s *scenario) report(x exchange) string {
	run, before := s.stored.run, x.before.run
	if x.refusal != nil {
		return fmt.Sprintf("refused: %v\n", x.refusal)
	}
	if run.Version == before.Version && len(x.Sent) == 0 {
		return "no change\n"
	}
	var out strings.Builder
	for _, e := range x.allEvents() {
		fmt.Fprintf(&out, "event %d at %s: %s\n", e.Seq, show(e.Time), show(e.Body))
	}
	for _, step := range slices.Compact(slices.Sorted(slices.Values(x.Tasks))) {
		fmt.Fprintf(&out, "task %d: %s\n", step, s.showTask(step))
	}
	for _, lease := range x.Recalled {
		fmt.Fprintf(&out, "recall: step %d\n", lease.Step)
	}
	if x.Write != nil {
		fmt.Fprintf(&out, "write: %s\n", x.Write.Topic())
	}
	for _, m := range x.Sent {
		fmt.Fprintf(&out, "message to %q: %s, for step %d\n", m.To, gist(m).Kind, m.Link.Step)
		if m.Start != nil && m.Start.Terms.Placement != (history.Placement{}) {
			fmt.Fprintf(&out, "  %s, and the root %v\n", showPlacement(m.Start.Terms.Placement), m.Start.Terms.Root)
		}
		if m.Delivered != nil {
			fmt.Fprintf(&out, "  %s\n", show(m.Delivered))
		}
	}
	if x.Previous != nil {
		fmt.Fprintf(&out, "run %d follows one that closed as %s\n", run.Number, x.Previous.Run.Status)
	}
	if run.Held != before.Held {
		fmt.Fprintf(&out, "inbox: %d\n", run.Held)
	}
	if run.Build != before.Build {
		fmt.Fprintf(&out, "build: %q\n", run.Build)
	}
	if run.Status != before.Status {
		fmt.Fprintf(&out, "status: %s\n", run.Status)
	}
	if run.Parked != nil && differ("", run.Parked, before.Parked) != nil {
		fmt.Fprintln(&out, show(run.Parked))
	} else if run.Parked == nil && before.Parked != nil {
		fmt.Fprintln(&out, "no longer parked")
	}
	if run.WakeAt != 0 {
		fmt.Fprintf(&out, "wake at %s\n", show(run.WakeAt))
	}
	return out.String()
}

func (s *scenario) showTask(step int) string {
	task, ok := s.stored.tasks[step]
	if !ok {
		return "gone"
	}
	switch {
	case task.isHeld():
		return "held"
	case task.dozes() && task.ExpiresAt != 0:
		return fmt.Sprintf("dozing after round %d until %s", -task.Fence, show(task.ExpiresAt))
	case task.dozes():
		return fmt.Sprintf("dozing after round %d", -task.Fence)
	case task.isWatch():
		return fmt.Sprintf("awake for round %d", -task.Fence)
	case task.Waits() && task.Placement != history.Placement{}:
		return fmt.Sprintf("waiting in %q since %s, with %s", task.Queue, show(task.ReadyAt), showPlacement(task.Placement))
	case task.Waits():
		return fmt.Sprintf("waiting in %q since %s", task.Queue, show(task.ReadyAt))
	}
	given := s.state.Assignment(step)
	detail := fmt.Sprintf("seen %d", given.Seen)
	if task.Kind() == protocol.ActivityTask {
		detail = fmt.Sprintf("attempt %d", given.Attempt)
		if given.Progress != nil {
			detail += ", progress " + show(given.Progress)
		}
	}
	if given.Awake != nil {
		detail += ", awake " + show(given.Awake)
	}
	switch b := given.Briefing; {
	case b == nil:
	case b.Validate:
		detail += ", to validate " + b.Update.ID
	case b.Update != nil:
		detail += ", to apply " + b.Update.ID
	case b.Signal != nil:
		detail += ", with the signal " + show(b.Signal.Input)
	}
	return fmt.Sprintf("leased until %s, fence %d, %s", show(task.ExpiresAt), given.Fence, detail)
}

func showPlacement(p history.Placement) string {
	return fmt.Sprintf("rank %d, key %q, weight %d", p.Priority.Rank(), p.Key, p.Weight)
}

func (s *scenario) describe() string {
	d := s.state.Describe()
	out := fmt.Sprintf("%s, %d events\n", d.Status, d.Events)
	if d.Outcome.Result != nil {
		out += "result " + show(d.Outcome.Result) + "\n"
	}
	if d.Outcome.Failure != nil {
		out += show(d.Outcome.Failure) + "\n"
	}
	if d.Parked != nil {
		out += show(d.Parked) + "\n"
	}
	for _, step := range d.Pending {
		out += show(step) + "\n"
	}
	for _, child := range d.Children {
		out += show(child) + "\n"
	}
	for _, update := range d.Updates {
		out += show(update) + "\n"
	}
	for _, stream := range d.Streams {
		out += show(stream) + "\n"
	}
	if d.Unhandled != nil {
		out += "unhandled " + show(d.Unhandled) + "\n"
	}
	return out
}
