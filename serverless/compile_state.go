package serverless

import (
	"cmp"
	"math"
	"time"
)

// A state has the fields of every type, and uses those of its own.
type state struct {
	name          string
	at            path
	input, output *expression
	timeout       time.Duration
	handlers      []handler
	exit          exit // a switch's default

	inject  map[string]any
	sleep   time.Duration
	choices []choice
	lanes   []lane
	needed  int // how many lanes must complete
	each    *iteration
}

// An exit leads to the next state or, if that is nil, to the end.
type exit struct {
	next      *state
	terminate bool
}

type choice struct {
	condition *expression
	exit      exit
}

type handler struct {
	errors []knownError
	exit   exit
}

// A lane is actions that run one after another: a branch, an iteration, or all or one of an operation's.
type lane struct {
	at      path
	actions []*action
	timeout time.Duration
}

type iteration struct {
	input, output *expression
	param         string
	batch         int
	lane          lane
}

// maxBatch keeps a foreach well within the engine's limits on open activities, timers and children.
const maxBatch = 500

func (c *compiler) state(s *state, o object) {
	o.take("name")
	kindAt := o.take("type").required()
	kind := kindAt.text()
	id := c.addStep("", "state", Step{Kind: kind, Name: s.name, Path: string(s.at)})
	limits := c.timeouts
	override := func(keys ...string) {
		o.take("timeouts").object(func(o object) { limits = limits.override(o, append(keys, stateTimeout)...) })
		s.timeout = limits.state
	}
	switch kind {
	case "inject":
		override()
		s.inject = readStatic(o.take("data").required())
	case "sleep":
		override()
		s.sleep = o.take("duration").required().duration()
	case "switch":
		override()
		c.switchState(s, o)
	case "operation":
		override(actionTimeout)
		c.operationState(s, o, id, limits)
	case "parallel":
		override(branchTimeout)
		c.parallelState(s, o, id, limits)
	case "foreach":
		override(actionTimeout)
		c.foreachState(s, o, id, limits)
	default:
		if kind == "event" || kind == "callback" {
			kindAt.problemf("%s states are not supported", kind)
		} else if is[string](kindAt) {
			kindAt.problemf("must be operation, switch, sleep, inject, parallel or foreach, not %.40q", kind)
		}
		clear(o.rest)
		return
	}
	if kind != "switch" {
		s.exit = c.exit(o)
	}
	o.notes("id", "metadata")
	o.take("compensatedBy").refuse(noCompensation)
	refuseCompensation(o.take("usedForCompensation"))
	o.take("stateDataFilter").object(func(o object) {
		s.input, s.output = c.expression(o.take("input")), c.expression(o.take("output"))
	})
	for _, item := range o.take("onErrors").list() {
		item.object(func(o object) { s.handlers = append(s.handlers, c.handler(o)) })
	}
}

func (c *compiler) switchState(s *state, o object) {
	conditions, events := o.take("dataConditions"), o.take("eventConditions")
	if events.refuse(noEvents); !events.present {
		conditions.required()
	}
	for _, item := range conditions.filledList() {
		item.object(func(o object) {
			o.notes("name", "metadata")
			s.choices = append(s.choices, choice{c.expression(o.take("condition").required()), c.exit(o)})
		})
	}
	o.take("defaultCondition").required().object(func(o object) { s.exit = c.exit(o) })
}

func (c *compiler) operationState(s *state, o object, id string, limits timeouts) {
	all := c.lane(o, id, limits)
	if o.take("actionMode").oneOf("sequential", "parallel") == "sequential" {
		s.lanes = []lane{all}
	} else {
		for _, a := range all.actions {
			s.lanes = append(s.lanes, lane{at: a.at, actions: []*action{a}})
		}
	}
	s.needed = len(s.lanes)
}

func (c *compiler) parallelState(s *state, o object, id string, limits timeouts) {
	branches := o.take("branches").required().filledList()
	for _, item := range branches {
		item.object(func(o object) {
			own := limits
			o.take("timeouts").object(func(o object) { own = own.override(o, branchTimeout, actionTimeout) })
			branchID := c.addStep(id, "branch", Step{Kind: "branch", Name: o.take("name").required().name(), Path: string(o.at)})
			branch := c.lane(o, branchID, own)
			branch.timeout = own.branch
			s.lanes = append(s.lanes, branch)
		})
	}
	s.needed = len(branches)
	if needed := o.take("numCompleted"); o.take("completionType").oneOf("allOf", "atLeast") == "atLeast" {
		s.needed = needed.required().count(1, max(len(branches), 1))
	} else {
		needed.refuse("has no effect unless completionType is atLeast")
	}
}

func (c *compiler) foreachState(s *state, o object, id string, limits timeouts) {
	s.each = &iteration{
		input:  c.expression(o.take("inputCollection").required()),
		output: c.place(o.take("outputCollection")),
		param:  cmp.Or(o.take("iterationParam").name(), "item"),
		lane:   c.lane(o, id, limits),
		batch:  1,
	}
	if size := o.take("batchSize"); o.take("mode").oneOf("parallel", "sequential") == "parallel" {
		s.each.batch = min(cmp.Or(size.count(1, math.MaxInt32), maxBatch), maxBatch)
	} else {
		size.refuse("has no effect when mode is sequential")
	}
}

func (c *compiler) handler(o object) handler {
	one, several := o.take("errorRef"), o.take("errorRefs")
	if one.present == several.present {
		o.problemf("needs errorRef or errorRefs, and not both")
	}
	h := handler{errors: c.knownErrors(several)}
	if one.present {
		h.errors = append(h.errors, c.errors.find(one))
	}
	h.exit = c.exit(o)
	return h
}

func (c *compiler) knownErrors(list node) (known []knownError) {
	for _, name := range list.filledList() {
		known = append(known, c.errors.find(name))
	}
	return known
}

func (c *compiler) exit(o object) (e exit) {
	transition, end := o.take("transition"), o.take("end")
	if ends := end.present && end.value != false; ends == transition.present {
		o.problemf("needs a transition or an end, and not both")
	}
	onTheWay := func(o object) {
		o.take("produceEvents").refuse(noEvents)
		refuseCompensation(o.take("compensate"))
	}
	transition.orShort("nextState", func(name node, o object) {
		e.next = c.states.find(name)
		onTheWay(o)
	})
	if !is[map[string]any](end) {
		end.flag()
		return e
	}
	end.object(func(o object) {
		e.terminate = o.take("terminate").flag()
		o.take("continueAs").refuse("continuing as another workflow is not supported")
		onTheWay(o)
	})
	return e
}

func refuseCompensation(flag node) {
	if flag.flag() {
		flag.refuse(noCompensation)
	}
}
