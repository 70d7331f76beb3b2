package serverless

import (
	"cmp"
	"fmt"
	"time"
)

const (
	noEvents       = "events are not supported"
	noCompensation = "compensation is not supported"
	noAuth         = "auth is not supported; the activity that a function names holds its own credentials"
)

// A compiler holds what a document declares at its top, for its states to refer to.
type compiler struct {
	functions   declared[function]
	errors      declared[knownError]
	retries     declared[retryPolicy]
	states      declared[*state]
	autoRetries bool
	timeouts    timeouts

	steps    []Step
	namesake map[string]int // how many steps have had each id
}

// declared holds things of one kind by name.
type declared[T any] struct {
	kind   string
	byName map[string]T
	// elsewhere means that they are in another file. That is refused once, not at each use.
	elsewhere bool
}

func (d *declared[T]) add(at node, name string, value T) {
	if _, taken := d.byName[name]; taken {
		at.problemf("another %s is named %q", d.kind, name)
	} else if name != "" {
		d.byName[name] = value
	}
}

func (d *declared[T]) find(reference node) T {
	name := reference.text()
	value, found := d.byName[name]
	if !found && is[string](reference) && !d.elsewhere {
		reference.problemf("no %s is named %.255q", d.kind, name)
	}
	return value
}

func declare[T any](kind string, list node, read func(name string, o object) T) declared[T] {
	d := declared[T]{kind: kind, byName: map[string]T{}, elsewhere: is[string](list)}
	for _, item := range inline(list).list() {
		item.object(func(o object) {
			at := o.take("name").required()
			name := at.name()
			d.add(at, name, read(name, o))
		})
	}
	return d
}

// inline refuses the form that names another file.
func inline(n node) node {
	if is[string](n) {
		n.problemf("a URL or file is never read; write its contents here")
		n.value, n.present = nil, false
	}
	return n
}

func (c *compiler) workflow(root node) *Definition {
	d := new(Definition)
	c.namesake = map[string]int{}
	root.object(func(o object) {
		if o.rest["document"] != nil && o.rest["do"] != nil {
			o.problemf("this is the 1.0 form, with document and do; only the 0.8 form, with states, is supported")
			clear(o.rest)
			return
		}
		o.take("specVersion").oneOf("0.8")
		o.take("expressionLang").oneOf("jq")
		d.ID, d.Version = identify(o), cmp.Or(o.take("version").name(), "unversioned")
		o.notes("$schema", "description", "metadata")
		for _, annotation := range o.take("annotations").list() {
			annotation.text()
		}
		o.take("events").refuse(noEvents)
		o.take("auth").refuse(noAuth)
		o.take("secrets").refuse("secrets are not supported, since history would record them; read them in an activity")
		o.take("dataInputSchema").refuse("input schemas are not supported, since a URL or file is never read")
		o.take("extensions").refuse("extensions are not supported")
		if keepActive := o.take("keepActive"); keepActive.flag() {
			keepActive.refuse("keeping a run open for events is not supported")
		}

		d.constants = as[map[string]any](inline(o.take("constants")), "an object")
		c.autoRetries = o.take("autoRetries").flag()
		c.functions = declare("function", o.take("functions"), readFunction)
		c.errors = declare("error", o.take("errors"), readKnownError)
		c.retries = declare("retry", o.take("retries"), readRetryPolicy)
		inline(o.take("timeouts")).object(func(o object) {
			d.deadline = readDeadline(o.take("workflowExecTimeout"))
			c.timeouts = timeouts{}.override(o, stateTimeout, branchTimeout, actionTimeout)
		})
		d.start = c.graph(o.take("states").required(), o.take("start"))
	})
	d.Steps = c.steps
	return d
}

func identify(o object) string {
	id, key, name := o.take("id"), o.take("key"), o.take("name")
	switch {
	case id.present:
		key.refuse("cannot be given with id")
	case key.present:
		id = key
	case name.present:
		return name.name()
	}
	name.text()
	return id.required().name()
}

// graph returns the first state. It names them all before it reads any, for transitions to find.
func (c *compiler) graph(states, start node) (first *state) {
	var keys []string
	var items []node
	if is[map[string]any](states) {
		if keys, items = states.members(); len(items) != 1 && !start.present {
			start.problemf("is required when states is an object, whose keys have no order")
		}
	} else {
		items = states.filledList()
	}
	c.states = declared[*state]{kind: "state", byName: map[string]*state{}}
	all := make([]*state, len(items))
	for i, item := range items {
		fields, isObject := item.value.(map[string]any)
		name := object{item, map[string]any{}}.take("name")
		if name.value, name.present = fields["name"]; !name.present && keys != nil {
			name = item.child(item.at, keys[i])
		}
		all[i] = &state{at: item.at}
		if isObject {
			all[i].name = name.required().name()
			c.states.add(name, all[i].name, all[i])
		}
		first = cmp.Or(first, all[i])
	}
	start.orShort("stateName", func(name node, o object) {
		first = c.states.find(name)
		o.take("schedule").refuse("a schedule in the document is not supported; create one with perdure schedule or Workflow.Schedule")
	})
	for i, item := range items {
		item.object(func(o object) { c.state(all[i], o) })
	}
	return first
}

// addStep returns the step's id. Namesakes in one parent are told apart by their order.
func (c *compiler) addStep(parent, kind string, step Step) string {
	if parent != "" {
		parent += "/"
	}
	step.ID = parent + stepID(kind, step.Name, step.Name)
	if c.namesake[step.ID]++; c.namesake[step.ID] > 1 {
		step.ID = parent + stepID(kind, step.Name, fmt.Sprint(step.Name, "\n", c.namesake[step.ID]))
	}
	c.steps = append(c.steps, step)
	return step.ID
}

// positive reads a duration that would mean nothing as zero.
func positive(n node) time.Duration {
	known := len(*n.problems)
	d := n.duration()
	if d == 0 && len(*n.problems) == known {
		n.refuse("must be longer than zero")
	}
	return d
}
