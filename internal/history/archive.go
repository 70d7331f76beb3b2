package history

// ArchiveRequested records a request to keep a closed run past its retention.
type ArchiveRequested struct{ Intervention }

// WorkflowArchived follows it.
type WorkflowArchived struct {
	Reason string `cbor:"1,keyasint,omitempty"`
}

func (*ArchiveRequested) Type() Type { return TypeArchiveRequested }
func (*WorkflowArchived) Type() Type { return TypeWorkflowArchived }

func (e *ArchiveRequested) render(p *payloadWriter) {
	(&StopRequest{Reason: e.Reason}).render(p, "archive")
	p.text("outcome", "archived")
}

func (e *WorkflowArchived) render(p *payloadWriter) {
	request := p.run.RunID.EventID(p.event.Seq - 1)
	p.identity()
	p.text("workflow_command_id", request)
	p.text("archive_command_id", request)
	p.text("reason", e.Reason)
}
