package service

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Caller is a namespace that makes a call.
type Caller struct {
	Namespace string
	// Confined says that the call is made with a tenant's token.
	Confined bool
}

// Admit returns the operation of a namespace that takes the call, with its binding completed, or else why there is none.
// A tenant is told the same of an operation that it may not call as of one that does not exist.
func (c Catalog) Admit(namespace string, caller Caller, r protocol.CallRequest) (op protocol.CatalogEntry, _ *protocol.Rejection) {
	op, missing := c.Find(r.Operation)
	stranger := caller.Confined && caller.Namespace != namespace
	switch {
	case missing != nil && !stranger:
		return op, protocol.Rejectf(history.CallNotFound, "namespace %q has no operation %q", namespace, r.Operation)
	case missing != nil || !lets(op.Boundary, caller.Namespace, caller.Namespace == namespace, stranger):
		return op, protocol.Rejectf(history.CallForbidden, "namespace %q may not call operation %q of namespace %q", caller.Namespace, r.Operation, namespace)
	case op.Boundary.Suspended:
		return op, protocol.Rejectf(history.CallCircuitOpen, "operation %q takes no calls for now", r.Operation)
	}
	var rejection *protocol.Rejection
	op.Binding, rejection = bind(op, r.Options)
	return op, rejection
}

func lets(b protocol.Boundary, caller string, own, stranger bool) bool {
	switch {
	case slices.Contains(b.Deny, caller):
		return false
	case own || slices.Contains(b.Allow, caller):
		return true
	case slices.Contains(b.Deny, protocol.Each):
		return false
	}
	return slices.Contains(b.Allow, protocol.Each) || len(b.Allow) == 0 && !stranger
}

var callID = regexp.MustCompile(`^call-[0-9a-f]{32}$`)

// bind completes an operation's binding with what its caller gave.
func bind(op protocol.CatalogEntry, o history.CallOptions) (history.Binding, *protocol.Rejection) {
	b := op.Binding
	if o.Timeout != 0 {
		b.Timeout = min(o.Timeout, cmp.Or(b.Timeout, o.Timeout))
	}
	switch b.WorkflowID = cmp.Or(b.WorkflowID, o.WorkflowID); {
	case o.WorkflowID != "" && (b.WorkflowID != o.WorkflowID || b.Kind == history.BindActivity):
		return b, protocol.Rejectf(history.CallInvalid, "operation %q does not let its caller choose a workflow id", op.Ref)
	case callID.MatchString(o.WorkflowID):
		return b, protocol.Rejectf(history.CallInvalid, "a workflow id of that form is kept for a call")
	case b.WorkflowID == "" && b.Kind != history.BindWorkflow && b.Kind != history.BindActivity:
		return b, protocol.Rejectf(history.CallInvalid, "operation %q needs the id of a workflow", op.Ref)
	case b.Kind != history.BindWorkflow && (o.Tags.Size() > 0 || o.Tags.BusinessKey != ""):
		return b, protocol.Rejectf(history.CallInvalid, "operation %q starts no workflow, so it takes no business key, labels, memo or attributes", op.Ref)
	}
	return b, nil
}
