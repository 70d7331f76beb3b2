package kernel

import (
	"errors"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// The ledger cannot read a fork, so this has no scenario.
func TestStandaloneActivityIsRedriven(t *testing.T) {
	for name, ending := range map[string]string{
		"failed": "report step=1 error=declined", "timed out": "tick at=5s", "cancelled": "cancel", "terminated": "stop as=terminated",
	} {
		t.Run(name, func(t *testing.T) {
			s := &scenario{instance: newInstance(), t: t, now: epoch, fences: map[int]int64{}}
			for _, input := range []string{"standalone each-attempt=5s", "grant step=1", ending} {
				s.run(input)
			}
			request := protocol.ForkRequest{RunRef: protocol.RunRef{WorkflowID: testKey.WorkflowID}, Step: 1}
			if _, err := PlanFork(request, s.stored.run, s.stored.events); !errors.Is(err, protocol.Unsupported) {
				t.Errorf("a fork at a step: %v", err)
			}
			request.Step = 0
			fork, err := PlanFork(request, s.stored.run, s.stored.events)
			if err != nil {
				t.Fatal(err)
			}
			apply := func(in Input) {
				t.Helper()
				_, err := s.state.Apply(in, epoch.Add(time.Hour), s.env)
				if _, hasCode := s.state.Task(workflowStep); err != nil || hasCode {
					t.Fatalf("%T gives %v, and a workflow task: %t", in, err, hasCode)
				}
			}
			apply(fork)
			apply(Tick{})
			apply(Grant{Step: 1, Terms: Terms{Holder: Holder{Worker: "worker"}, Term: protocol.LeaseTerm}})
			apply(Report{protocol.ReportRequest{Lease: s.state.Assignment(1).Lease, Result: protocol.Result{Value: text("paid")}}})
			if run, result := s.state.Run, s.state.Outcome().Result; run.Number != 2 || run.Status != protocol.Completed || !result.Equal(text("paid")) {
				t.Errorf("%s ended with %s", show(run), show(result))
			}
		})
	}
}
