package remote

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/perdure-dev/perdure/internal/protocol"
)

var update = flag.Bool("update", false, "rewrite the golden file")

// Each call goes through a server whose engine is a second client, so it reaches
// the far end under its own name only if both sides map it rightly.
func TestEveryMethodIsCarriedWhole(t *testing.T) {
	for _, m := range calledMethods() {
		inBubble(t, m.Name, func(t *rig) {
			request, reply := samples(m)
			far := t.dial(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				calls := must(decodeCalls(must(io.ReadAll(r.Body))))
				t.equal(calls, []call{{m.Name, encode(request.Interface())}})
				got := reflect.New(request.Type())
				t.is(requestDecoding.Unmarshal(calls[0].Request, got.Interface()), nil)
				t.equal(got.Elem().Interface(), request.Interface())
				newStream(w).write(answer{Call: 1, Reply: encode(reply.Interface())})
			}))
			near := t.dial(serving(far))
			out := reflect.ValueOf(near).MethodByName(m.Name).Call([]reflect.Value{reflect.ValueOf(t.Context()), request})
			t.equal(out[1].Interface(), nil)
			t.equal(out[0].Interface(), reply.Interface())
		})
	}
}

// Reflection cannot list the types of a package, so this reads its source.
func TestEveryCommandHasATag(t *testing.T) {
	tagged := map[string]bool{}
	for _, command := range commands {
		tagged[reflect.TypeOf(command).Elem().Name()] = true
	}
	declared := map[string]bool{}
	for _, path := range must(filepath.Glob("../protocol/*.go")) {
		for _, declaration := range must(parser.ParseFile(token.NewFileSet(), path, nil, 0)).Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok && f.Name.Name == "Check" && f.Recv != nil {
				if pointer, ok := f.Recv.List[0].Type.(*ast.StarExpr); ok {
					declared[fmt.Sprint(pointer.X)] = true
				}
			}
		}
	}
	(&rig{t}).equal(tagged, declared)
}

// The golden file may gain lines. One that changes or goes breaks released programs.
func TestWireIsPinned(t *testing.T) {
	var text strings.Builder
	for _, m := range calledMethods() {
		request, reply := samples(m)
		list(&text, m.Name+" request", encode(request.Interface()))
		list(&text, m.Name+" reply", encode(reply.Interface()))
	}
	list(&text, "call", encode(sample(reflect.TypeFor[call](), "").Interface()))
	list(&text, "answer", encode(sample(reflect.TypeFor[answer](), "").Interface()))
	list(&text, "heartbeat", encode(answer{}))
	for _, code := range codes {
		list(&text, "code", encode(code))
	}
	fmt.Fprintln(&text, "POST", Path, contentType)

	const path = "testdata/wire.golden"
	if *update {
		(&rig{t}).is(os.WriteFile(path, []byte(text.String()), 0o644), nil)
	}
	(&rig{t}).equal(text.String(), string(must(os.ReadFile(path))))
}

// list writes a line for each leaf of a CBOR item, in the order of their keys.
func list(w io.Writer, path string, item cbor.RawMessage) {
	var (
		tag      cbor.RawTag
		elements []cbor.RawMessage
		fields   map[any]cbor.RawMessage
	)
	switch {
	case cbor.Unmarshal(item, &tag) == nil:
		list(w, fmt.Sprintf("%s(%d)", path, tag.Number), tag.Content)
	case cbor.Unmarshal(item, &elements) == nil:
		for _, element := range elements {
			list(w, path+"[]", element)
		}
	case cbor.Unmarshal(item, &fields) == nil && len(fields) > 0:
		byName := map[string]cbor.RawMessage{}
		for key, field := range fields {
			byName[fmt.Sprint(key)] = field
		}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			list(w, path+"."+name, byName[name])
		}
	default:
		fmt.Fprintln(w, path, "=", must(cbor.Diagnose(item)))
	}
}

// replying is a server that gives any call this reply.
func replying(reply any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		newStream(w).write(answer{Call: 1, Reply: encode(reply)})
	}
}

type object = map[string]any

func TestUnknownFieldsAreIgnored(t *testing.T) {
	inBubble(t, "", func(t *rig) {
		later := object{"WorkflowID": "a", "Later": []object{{"Deep": 1}}}
		answers := t.post(Host{Engine: echo, AsClient: true}, encode(map[int]any{1: "Describe", 2: encode(later), 99: true}))
		t.is(answers[0].err(), nil)

		description, err := t.dial(replying(later)).Describe(t.Context(), protocol.RunRef{})
		t.is(err, nil)
		t.equal(description.WorkflowID, "a")
	})
}

func TestUnknownEventStopsOnlyItsRun(t *testing.T) {
	inBubble(t, "", func(t *rig) {
		page := object{"Last": 1, "Through": 1, "Events": []byte{1, 0x18, 200, 0, 0xa0}}
		polled, err := t.dial(replying(object{"Tasks": []object{{"Recent": page}}})).Poll(t.Context(), protocol.PollRequest{})
		t.is(err, nil)
		t.equal(polled.Tasks, []protocol.Task{{Recent: protocol.Page{Last: 1}}})

		_, err = t.dial(replying(page)).History(t.Context(), protocol.HistoryRequest{})
		t.refused(err, protocol.Invalid, "may be newer")
	})
}
