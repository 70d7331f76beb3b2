package flowvet

import (
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

func (c *checker) checkWorkflows() {
	for function := range c.root.Preorder(functionNodes...) {
		if c.isWorkflow(function) {
			c.checkRepeatable(function)
		}
	}
}

func (c *checker) checkRepeatable(function inspector.Cursor) {
	for _, s := range c.sitesOf(function) {
		if s.callee != nil && s.callee.Pkg() == c.pass.Pkg && takes(s.callee.Type(), isWorkflowContext) {
			continue // it has findings of its own
		}
		hazards := c.hazardsAt(s)
		if i := slices.IndexFunc(hazards, func(h hazard) bool { return h.Kind == inputOutput }); i >= 0 {
			hazards = hazards[i : i+1] // a step cures the rest too
		}
		for _, h := range hazards {
			c.report(s.at.Node(), "workflow code "+h.Action, cures[h.Kind])
		}
	}
}
