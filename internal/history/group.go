package history

import "slices"

// Groups are the parallel groups that an official worker put a step in, outermost
// first. Go code needs none.
type Groups []Group

// A Group is consecutive steps that the code waits for together.
type Group struct {
	ID   string `cbor:"1,keyasint"`
	Kind string `cbor:"2,keyasint,omitempty"`
	Base int    `cbor:"3,keyasint"` // its first step
	Size int    `cbor:"4,keyasint"`
	// Member is set if the first member to end wins.
	Member *Member `cbor:"5,keyasint,omitempty"`
}

// A Member is one branch of a selection: a step, or a group of them.
type Member struct {
	Key   Payload `cbor:"1,keyasint"` // text or a number
	Index int     `cbor:"2,keyasint"`
	Base  int     `cbor:"3,keyasint"`
	Size  int     `cbor:"4,keyasint"`
	Kind  string  `cbor:"5,keyasint"`
}

// A Selected is a member as the events of a selection name it.
type Selected struct {
	Group    Group  `cbor:"1,keyasint"`
	Identity string `cbor:"2,keyasint"`
}

// SelectionResolved records the winner.
type SelectionResolved struct {
	Selected
	Failed    bool  `cbor:"3,keyasint,omitempty"`
	Event     int64 `cbor:"4,keyasint"` // the position of the event that decided it
	EventType Type  `cbor:"5,keyasint"`
}

// SelectionOperationCancelled records that the code cancelled a member.
type SelectionOperationCancelled struct{ Selected }

func (*SelectionResolved) Type() Type           { return TypeSelectionResolved }
func (*SelectionOperationCancelled) Type() Type { return TypeSelectionOperationCancelled }

func (groups Groups) inSelection() bool {
	return slices.ContainsFunc(groups, func(g Group) bool { return g.Member != nil })
}

func (groups Groups) render(p *payloadWriter, step int) {
	if len(groups) == 0 {
		return
	}
	groups[len(groups)-1].render(p, step)
	p.key("parallel_group_path")
	separator := byte('[')
	for _, g := range groups {
		p.json, separator = append(p.json, separator, '{'), ','
		g.render(p, step)
		p.json = append(p.json, '}')
	}
	p.json = append(p.json, ']')
}

func (g Group) render(p *payloadWriter, step int) {
	p.text("parallel_group_id", g.ID)
	p.text("parallel_group_kind", g.Kind)
	p.number("parallel_group_base_sequence", int64(g.Base))
	p.number("parallel_group_size", int64(g.Size))
	p.number("parallel_group_index", int64(step-g.Base))
	if g.Member != nil {
		p.text("parallel_group_mode", "select")
		p.text("selection_member_kind", g.Member.Kind)
		g.Member.render(p, "selection_")
	}
}

func (m *Member) render(p *payloadWriter, prefix string) {
	p.plain(prefix+"member_key", m.Key)
	p.number(prefix+"member_index", int64(m.Index))
	p.number(prefix+"member_base_sequence", int64(m.Base))
	p.number(prefix+"member_size", int64(m.Size))
}

func (s *Selected) render(p *payloadWriter) {
	p.text("selection_group_id", s.Group.ID)
	identity := s.Identity
	if m := s.Group.Member; m != nil {
		m.render(p, "")
		if p.text("operation_kind", m.Kind); p.forWorker && m.Kind != "group" {
			identity = p.run.RunID.StepID(m.Base)
		}
	}
	p.text("operation_identity", identity)
}

func (e *SelectionResolved) render(p *payloadWriter) {
	outcome := "completed"
	if e.Failed {
		outcome = "failed"
	}
	e.Selected.render(p)
	p.number("selection_group_base_sequence", int64(e.Group.Base))
	p.number("selection_group_size", int64(e.Group.Size))
	p.text("outcome", outcome)
	p.text("resolution_event_id", p.run.RunID.EventID(e.Event))
	p.text("resolution_event_type", e.EventType.String())
}
