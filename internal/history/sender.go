package history

// Sender returns who made the request that the event records, if a server knew.
func (e Event) Sender() string {
	switch body := e.Body.(type) {
	case *WorkflowStarted:
		return body.By
	case *CancelRequested:
		return body.By
	case *TerminateRequested:
		return body.By
	case *CooperativeCancellationRequested:
		return body.By
	case Message:
		return body.Route().By
	case interface{ Intervened() *Intervention }:
		return body.Intervened().By
	case interface{ author() string }:
		return body.author()
	}
	return ""
}
