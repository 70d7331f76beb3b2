package serverless

import (
	"cmp"
	"time"
)

// A function is an expression, or else an activity.
type function struct {
	expression      *expression
	activity, queue string
}

func readFunction(name string, o object) (f function) {
	o.take("authRef").refuse(noAuth)
	if o.take("type").oneOf("rest", "asyncapi", "rpc", "graphql", "odata", "custom", "expression") == "expression" {
		o.notes("metadata")
		operation := o.take("operation").required()
		source, _ := unwrap(operation.text())
		return function{expression: newExpression(operation, source)}
	}
	o.notes("operation")
	o.take("metadata").object(func(o object) {
		f.activity, f.queue = o.take("activity").name(), o.take("queue").name()
		clear(o.rest) // the rest is the author's own
	})
	f.activity = cmp.Or(f.activity, name)
	return f
}

// A subflow is a call of another workflow.
type subflow struct {
	workflow, version string
	outlives          bool // its parent
}

type action struct {
	at        path
	condition *expression

	function  function
	arguments template // nil to pass the action's data
	subflow   *subflow // instead of a function
	async     bool

	before, after time.Duration
	timeout       time.Duration
	retry         retry

	from, results, to *expression
	discard           bool
}

// lane reads the actions of o.
func (c *compiler) lane(o object, parent string, limits timeouts) lane {
	l, actions := lane{at: o.at}, o.take("actions").required()
	items := []node{actions} // Durable Workflow takes a lone action for a list of one
	if !is[map[string]any](actions) {
		items = actions.list()
	}
	for _, item := range items {
		item.object(func(o object) { l.actions = append(l.actions, c.action(o, parent, limits)) })
	}
	return l
}

func (c *compiler) action(o object, parent string, limits timeouts) *action {
	a := &action{at: o.at, timeout: limits.action, condition: c.expression(o.take("condition"))}
	step := c.callee(a, o)
	step.Name = cmp.Or(o.take("name").name(), step.Name)
	c.addStep(parent, "action", step)
	o.notes("id")
	o.take("sleep").object(func(o object) { a.before, a.after = o.take("before").duration(), o.take("after").duration() })
	o.take("actionDataFilter").object(func(o object) {
		use, results, to := o.take("useResults"), o.take("results"), o.take("toStateData")
		a.discard = use.present && !use.flag()
		a.from, a.results, a.to = c.expression(o.take("fromStateData")), c.expression(results), c.place(to)
		if a.discard || a.async {
			const reason = "has no effect when useResults is false or invoke is async"
			results.refuse(reason)
			to.refuse(reason)
		}
	})
	c.retry(a, o)
	return a
}

// callee reads what an action calls.
func (c *compiler) callee(a *action, o object) Step {
	step := Step{Kind: "action", Path: string(o.at)}
	functionRef, subFlowRef, eventRef := o.take("functionRef"), o.take("subFlowRef"), o.take("eventRef")
	if eventRef.refuse(noEvents); !eventRef.present && functionRef.present == subFlowRef.present {
		o.problemf("needs a functionRef or a subFlowRef, and not both")
	}
	functionRef.orShort("refName", func(name node, o object) {
		a.function = c.functions.find(name)
		step.Name, _ = name.value.(string)
		step.Activity, step.Queue = a.function.activity, a.function.queue
		if arguments := o.take("arguments"); as[map[string]any](arguments, "an object") != nil {
			a.arguments = c.template(arguments)
		}
		o.take("selectionSet").refuse("GraphQL selections are not supported; pass one to the activity in arguments")
		invoke := o.take("invoke")
		if a.async = invoke.oneOf("sync", "async") == "async"; a.async && a.function.expression != nil {
			invoke.refuse("an expression has no effect when it is async")
		}
	})
	subFlowRef.orShort("workflowId", func(name node, o object) {
		a.subflow = &subflow{workflow: name.name(), version: o.take("version").name()}
		step.Name, step.Workflow = a.subflow.workflow, a.subflow.workflow
		a.async = o.take("invoke").oneOf("sync", "async") == "async"
		onComplete := o.take("onParentComplete")
		if a.subflow.outlives = onComplete.oneOf("terminate", "continue") == "continue"; a.subflow.outlives && !a.async {
			onComplete.refuse("has no effect unless invoke is async")
		}
	})
	return step
}

func (c *compiler) retry(a *action, o object) {
	policy, only, except := o.take("retryRef"), o.take("retryableErrors"), o.take("nonRetryableErrors")
	a.retry = retry{policy: defaultRetryPolicy, always: c.autoRetries}
	if policy.present {
		a.retry.policy = c.retries.find(policy)
	}
	switch {
	case a.async || a.function.expression != nil:
		for _, n := range []node{policy, only, except} {
			n.refuse("has no effect, since an expression or an async call is not retried")
		}
	case c.autoRetries:
		only.refuse("has no effect when autoRetries is true; list the others in nonRetryableErrors")
		a.retry.except = c.knownErrors(except)
	default:
		except.refuse("has no effect unless autoRetries is true")
		if !only.present {
			policy.refuse("has no effect without retryableErrors, unless autoRetries is true")
		} else if !policy.present {
			only.refuse("has no effect without a retryRef")
		}
		a.retry.only = c.knownErrors(only)
	}
}
