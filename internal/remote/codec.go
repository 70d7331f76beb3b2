package remote

import (
	"math"
	"reflect"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// commands gives each type of command the CBOR tag that marks it.
var commands = map[uint64]protocol.Command{
	40001: new(protocol.ScheduleActivity),
	40002: new(protocol.FinishStep),
	40003: new(protocol.StartTimer),
	40004: new(protocol.OpenSignalWait),
	40005: new(protocol.ApplySignal),
	40006: new(protocol.CompleteWorkflow),
	40007: new(protocol.FailWorkflow),
	40008: new(protocol.Park),
	40009: new(protocol.StartChild),
	40010: new(protocol.RecordSideEffect),
	40011: new(protocol.RecordVersion),
	40012: new(protocol.CancelStep),
	40013: new(protocol.HandleFailure),
	40014: new(protocol.CancelWorkflow),
	40015: new(protocol.OpenConditionWait),
	40016: new(protocol.CloseConditionWait),
	40017: new(protocol.AcceptUpdate),
	40018: new(protocol.RejectUpdate),
	40019: new(protocol.CompleteUpdate),
	40020: new(protocol.SendMessage),
	40021: new(protocol.AdvanceCursor),
	40022: new(protocol.UpsertMemo),
	40023: new(protocol.UpsertAttributes),
	40024: new(protocol.ContinueAsNew),
	40025: new(protocol.Doze),
	40026: new(protocol.CallService),
}

// maxElements bounds each list in a request.
const maxElements = 1 << 17

var (
	encoding        = must(cbor.EncOptions{}.UserBufferEncModeWithTags(commandTags()))
	requestDecoding = decoding(maxElements)
	replyDecoding   = decoding(math.MaxInt32) // a list is as long as the run made it
)

func decoding(maxElements int) cbor.DecMode {
	return must(cbor.DecOptions{
		MaxArrayElements:  maxElements,
		MaxMapPairs:       256,
		MaxNestedLevels:   16,
		FieldNameMatching: cbor.FieldNameMatchingCaseSensitive,
		UTF8:              cbor.UTF8DecodeInvalid, // an error's message may hold any bytes
	}.DecModeWithTags(commandTags()))
}

func commandTags() cbor.TagSet {
	tags := cbor.NewTagSet()
	for number, command := range commands {
		options := cbor.TagOptions{EncTag: cbor.EncTagRequired, DecTag: cbor.DecTagRequired}
		if err := tags.Add(options, reflect.TypeOf(command), number); err != nil {
			panic(err)
		}
	}
	return tags
}

func must[Mode any](mode Mode, err error) Mode {
	if err != nil {
		panic(err)
	}
	return mode
}

// decodeCalls reads the body of a request.
func decodeCalls(body []byte) (calls []call, err error) {
	for len(body) > 0 {
		if len(calls) == maxCalls {
			return nil, protocol.Invalid.Errorf("a request holds at most %d calls", maxCalls)
		}
		calls = append(calls, call{})
		if body, err = requestDecoding.UnmarshalFirst(body, &calls[len(calls)-1]); err != nil {
			return nil, protocol.Invalid.Errorf("call %d is malformed: %v", len(calls), err)
		}
	}
	return calls, nil
}

var errUnknownCommand = protocol.Invalid.Errorf("a command is of no type that this server knows; it may be older than the worker")

func decodeRequest[Request any](data []byte, request *Request) error {
	err := requestDecoding.Unmarshal(data, request)
	// A command that is null, or has an unknown tag, is left nil.
	if advance, ok := any(request).(*protocol.AdvanceRequest); ok && slices.Contains(advance.Commands, nil) {
		return errUnknownCommand
	}
	if err != nil {
		return protocol.Invalid.Errorf("the request is malformed: %v", err)
	}
	return nil
}
