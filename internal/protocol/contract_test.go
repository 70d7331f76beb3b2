package protocol

import (
	"errors"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
)

func value(text string) history.Payload {
	frame, err := avro.FromJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return frame
}

func TestContractAdmits(t *testing.T) {
	text, number := []avro.Kind{avro.String}, []avro.Kind{avro.Long, avro.Double}
	contract := Contract{Workflow: "order", Complete: []MessageKind{SignalMessage, QueryMessage}, Handlers: []Handler{
		{Kind: SignalMessage, Name: "approve", Parameters: []Parameter{{Kinds: text}, {Kinds: number, Optional: true}}},
		{Kind: SignalMessage, Name: "ping"},
		{Kind: UpdateMessage, Name: "add", Parameters: []Parameter{{}, {Kinds: number, Optional: true, Variadic: true}}},
		{Kind: UpdateMessage, Name: "note", Parameters: AnyArguments},
	}}
	for _, test := range []struct {
		kind        MessageKind
		name, input string
		want        error
		says        string
	}{
		{SignalMessage, "approve", `["ann"]`, nil, ""},
		{SignalMessage, "approve", `["ann", 1.5]`, nil, ""},
		{SignalMessage, "approve", `"ann"`, nil, ""},
		{SignalMessage, "approve", `[]`, WrongArguments, "lacks argument 1"},
		{SignalMessage, "approve", `7`, WrongArguments, "as argument 1"},
		{SignalMessage, "approve", `["ann", "bob"]`, WrongArguments, "as argument 2"},
		{SignalMessage, "approve", `["ann", 1, 2]`, WrongArguments, "3, where it takes 2"},
		{SignalMessage, "ping", `[]`, nil, ""},
		{SignalMessage, "ping", `[null]`, WrongArguments, "where it takes 0"},
		{SignalMessage, "add", `[]`, UnknownName, `declares "approve", "ping"`},
		{QueryMessage, "approve", `["ann"]`, UnknownName, "declares none"},
		{UpdateMessage, "add", `[{"a":["b"]}, 1, 2.5, 3]`, nil, ""},
		{UpdateMessage, "add", `[null, 1, "two"]`, WrongArguments, "as argument 3"},
		{UpdateMessage, "note", `[]`, nil, ""},
		{UpdateMessage, "note", `[1, "two"]`, nil, ""},
		{UpdateMessage, "undeclared", `[]`, nil, ""},
	} {
		if err := contract.Admit(test.kind, test.name, value(test.input)); !errors.Is(err, test.want) || err != nil && !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s %s%s: got %v, want %v: %s", test.kind, test.name, test.input, err, test.want, test.says)
		}
	}
}

func TestMessagesAreChecked(t *testing.T) {
	list, tooLarge := value(`[]`), history.Payload(avro.Text(strings.Repeat("x", MaxValueSize)))
	start := &StartRequest{WorkflowID: "order-42", Workflow: "order", Queue: DefaultQueue, Input: list}
	this, pinned := RunRef{WorkflowID: "order-42"}, RunRef{WorkflowID: "order-42", RunID: history.NewRunID(1, 1)}
	referring := func(to string) AppendRequest {
		return AppendRequest{Stream: "orders", Input: list, Envelope: history.Envelope{Reference: to}}
	}
	declaring := func(h Handler) Registration {
		return Registration{Worker: "w1", Queue: DefaultQueue, Contracts: []Contract{{Workflow: "order", Handlers: []Handler{h}}}}
	}
	for name, test := range map[string]struct {
		request interface{ Check() error }
		sound   bool
	}{
		"a signal with a start":       {SignalRequest{RunRef: this, Name: "approve", Input: list, Start: start}, true},
		"a start of another workflow": {SignalRequest{RunRef: RunRef{WorkflowID: "other"}, Name: "approve", Input: list, Start: start}, false},
		"a start and a run":           {SignalRequest{RunRef: pinned, Name: "approve", Input: list, Start: start}, false},
		"a malformed start":           {SignalRequest{RunRef: this, Name: "approve", Input: list, Start: &StartRequest{WorkflowID: "order-42"}}, false},
		"the reserved signal":         {SignalRequest{Name: history.StreamSignal, Input: list}, false},
		"an update":                   {UpdateRequest{ID: "u1", Name: "add", Input: list}, true},
		"an update with no id":        {UpdateRequest{Name: "add", Input: list}, false},
		"an update too large":         {UpdateRequest{ID: "u1", Name: "add", Input: tooLarge}, false},
		"the longest reference":       {referring(strings.Repeat("x", MaxReferenceSize)), true},
		"a reference too long":        {referring(strings.Repeat("x", MaxReferenceSize+1)), false},
		"a reference that is no text": {referring("\xff"), false},
		"a line break in a stream":    {AppendRequest{Stream: "a\nb", Input: list}, false},
		"a message to no one":         {&SendMessage{history.MessageSent{Name: "approve", Input: list}}, false},
		"a wait for too many streams": {&OpenConditionWait{Streams: strings.Split(strings.Repeat("x", MaxStreams+1), "")}, false},
		"continuing as it was":        {&ContinueAsNew{}, true},
		"continuing with too much":    {&ContinueAsNew{Input: tooLarge}, false},
		"a handler":                   {declaring(Handler{Name: "add", Parameters: []Parameter{{Kinds: []avro.Kind{avro.Map}}}}), true},
		"a handler with no name":      {declaring(Handler{}), false},
		"a parameter of no kind":      {declaring(Handler{Name: "add", Parameters: []Parameter{{Kinds: []avro.Kind{avro.Map + 1}}}}), false},
	} {
		if err := test.request.Check(); (err == nil) != test.sound || err != nil && !errors.Is(err, Invalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
