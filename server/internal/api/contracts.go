package api

import (
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A commandContract is what a worker says that one workflow takes. A list that is absent
// says nothing, and one that is empty says none.
type commandContract struct {
	Signals    *list[string] `json:"signals"`
	Queries    *list[string] `json:"queries"`
	Updates    *list[string] `json:"updates"`
	Validators list[string]  `json:"update_validators"`

	SignalHandlers list[handlerContract] `json:"signal_contracts"`
	QueryHandlers  list[handlerContract] `json:"query_contracts"`
	UpdateHandlers list[handlerContract] `json:"update_contracts"`
}

type handlerContract struct {
	Name       string                  `json:"name"`
	Parameters list[parameterContract] `json:"parameters"`
}

type parameterContract struct {
	Required   bool   `json:"required"`
	Variadic   bool   `json:"variadic"`
	Type       string `json:"type"`
	AllowsNull bool   `json:"allows_null"`
}

// contracts returns one for each of the worker's workflows.
func (in *registerRequest) contracts(p *problems, workflows []string) []protocol.Contract {
	return each(workflows, func(workflow string) protocol.Contract {
		given, contract := in.Contracts.orZero()[workflow].orZero(), protocol.Contract{Workflow: workflow}
		if in.Runtime == "rust" && given.Signals != nil && len(*given.Signals) == 0 {
			given.Signals = nil // it waits for signals without declaring them
		}
		declare(p, &contract, protocol.SignalMessage, given.Signals, given.SignalHandlers)
		declare(p, &contract, protocol.QueryMessage, given.Queries, given.QueryHandlers)
		declare(p, &contract, protocol.UpdateMessage, given.Updates, given.UpdateHandlers)
		for _, name := range given.Validators {
			if h := contract.Handler(protocol.UpdateMessage, name); h != nil {
				h.Validated = true
			} else {
				p.add("workflow_command_contracts", "has a validator for %.40q, which is not among its updates", name)
			}
		}
		if !slices.Contains(in.Capabilities, "message_streams") {
			contract.Complete = append(contract.Complete, protocol.StreamMessage)
		}
		return contract
	})
}

func declare(p *problems, contract *protocol.Contract, kind protocol.MessageKind, names *list[string], handlers []handlerContract) {
	if names == nil {
		return
	}
	parameters := map[string][]protocol.Parameter{}
	for _, h := range handlers {
		parameters[h.Name] = each(h.Parameters, parameterContract.read)
	}
	contract.Complete = append(contract.Complete, kind)
	for _, name := range p.names("workflow_command_contracts", *names) {
		h := protocol.Handler{Kind: kind, Name: name, Parameters: parameters[name]}
		if h.Parameters == nil {
			h.Parameters = protocol.AnyArguments
		}
		contract.Handlers = append(contract.Handlers, h)
	}
}

var kindsByType = map[string][]avro.Kind{
	"null": {avro.Null}, "bool": {avro.Bool}, "int": {avro.Long}, "float": {avro.Double, avro.Long},
	"string": {avro.String, avro.Bytes}, "array": {avro.Array, avro.Map},
}

// read lets a type that only its own language knows take anything.
func (given parameterContract) read() protocol.Parameter {
	parameter := protocol.Parameter{Optional: !given.Required || given.Variadic, Variadic: given.Variadic}
	var kinds []avro.Kind
	for name := range strings.SplitSeq(strings.TrimPrefix(given.Type, "?"), "|") {
		if kindsByType[name] == nil {
			return parameter
		}
		for _, kind := range kindsByType[name] {
			if !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	if parameter.Kinds = kinds; given.AllowsNull {
		parameter.Kinds = append(kinds, avro.Null)
	}
	return parameter
}
