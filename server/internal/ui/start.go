package ui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/protocol"
)

func startForm(v *visit) (*form, error) {
	fleet, err := v.namespace.Fleet(v.ctx, protocol.FleetRequest{})
	var workflows, queues []string
	for _, w := range fleet.Workers {
		if w.Live {
			workflows, queues = append(workflows, w.Workflows...), append(queues, w.Queue)
		}
	}
	return &form{
		frame:   frame{Title: "Start a workflow", Section: "runs"},
		Subject: anchor{Text: "Runs", Href: "runs"}, Submit: "Start",
		Fields: []field{
			nameField("Workflow", distinct(workflows)), argumentsField,
			{Name: "id", Label: "Id", Kind: lineField, Hint: "Optional. An id can be started only once."},
			{Name: "queue", Label: "Queue", Kind: lineField, Choices: distinct(queues), Hint: "Optional. By default, the one on which workers take the workflow."},
		},
		submit: func(v *visit) (page, error) { return start(v, fleet.Workers) },
	}, err
}

func start(v *visit, workers []protocol.Worker) (page, error) {
	r := protocol.StartRequest{Workflow: v.field("name"), WorkflowID: v.field("id"), Queue: v.field("queue"), RequestID: v.requestID()}
	r.WorkflowID = cmp.Or(r.WorkflowID, r.Workflow+"-"+r.RequestID)
	var queues []string
	for _, w := range workers {
		if w.Live && slices.Contains(w.Workflows, r.Workflow) {
			queues = append(queues, w.Queue)
		}
	}
	if queues = distinct(queues); r.Queue == "" && len(queues) > 1 {
		return nil, protocol.Invalid.Errorf("name a queue, as workers take that workflow on several: %s", strings.Join(queues, ", "))
	} else if r.Queue == "" {
		r.Queue = append(queues, protocol.DefaultQueue)[0]
	}
	var err error
	if r.Input, err = v.givenArguments(); err != nil {
		return nil, err
	}
	started, err := v.namespace.Start(v.ctx, r)
	if err != nil {
		return nil, err
	} else if started.Existed {
		return v.redirect(linkAbout("run", started.RunRef, "done", "join"))
	}
	return v.redirect(linkAbout("run", started.RunRef, "done", "start"))
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
