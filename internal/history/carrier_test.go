package history_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

var alwaysInline = []string{"Memo", "Labels", "Context", "Progress", "Member.Key", "Attribute.Value", "Entries", "Merged", "Plan.Spec", "Plan.Action"}

var commands = []any{
	&protocol.AcceptUpdate{}, &protocol.AdvanceCursor{}, &protocol.ApplySignal{}, &protocol.CallService{}, &protocol.CancelStep{}, &protocol.CancelWorkflow{},
	&protocol.CloseConditionWait{}, &protocol.CompleteUpdate{}, &protocol.CompleteWorkflow{}, &protocol.ContinueAsNew{}, &protocol.Doze{},
	&protocol.FailWorkflow{}, &protocol.FinishStep{}, &protocol.HandleFailure{}, &protocol.OpenConditionWait{},
	&protocol.OpenSignalWait{}, &protocol.Park{}, &protocol.RecordSideEffect{}, &protocol.RecordVersion{}, &protocol.RejectUpdate{},
	&protocol.ScheduleActivity{}, &protocol.SendMessage{}, &protocol.StartChild{}, &protocol.StartTimer{}, &protocol.UpsertAttributes{},
	&protocol.UpsertMemo{},
}

// payloadsIn fills every pointer and list on the way to them, and names each by its path.
func payloadsIn(v reflect.Value, path string, found map[*history.Payload]string) {
	if p, ok := reflect.TypeAssert[*history.Payload](v.Addr()); ok {
		found[p] = path
		return
	}
	switch kind := v.Kind(); kind { //nolint:exhaustive // no other holds a payload
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		payloadsIn(v.Elem(), path, found)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		payloadsIn(v.Index(0), path, found)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && !slices.Contains(alwaysInline, field.Name) && !slices.Contains(alwaysInline, v.Type().Name()+"."+field.Name) {
				payloadsIn(value, path+"."+field.Name, found)
			}
		}
	}
}

// A value that is left out would be neither offloaded nor claimed.
func TestEveryValueOfAnEventOrCommandIsListed(t *testing.T) {
	all := slices.Clone(commands)
	for _, e := range history.Samples() {
		all = append(all, e.Body)
	}
	for _, sample := range all {
		v, unlisted := reflect.New(reflect.TypeOf(sample).Elem()), map[*history.Payload]string{}
		payloadsIn(v.Elem(), v.Type().String(), unlisted)
		if carrier, ok := reflect.TypeAssert[history.Carrier](v); ok {
			for _, value := range carrier.Values().All() {
				if unlisted[value] == "" {
					t.Errorf("%T lists a value twice, or one that must stay inline", sample)
				}
				delete(unlisted, value)
			}
		}
		for _, path := range unlisted {
			t.Errorf("%s is not among its Values", path)
		}
	}
}

// A command is whatever has Check on a pointer.
func TestTheListOfCommandsIsComplete(t *testing.T) {
	files, _ := filepath.Glob("../protocol/*.go")
	var declared, listed []string
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Name.Name == "Check" && f.Recv != nil {
				if pointer, ok := f.Recv.List[0].Type.(*ast.StarExpr); ok {
					declared = append(declared, pointer.X.(*ast.Ident).Name)
				}
			}
		}
	}
	for _, command := range commands {
		listed = append(listed, reflect.TypeOf(command).Elem().Name())
	}
	slices.Sort(declared)
	if slices.Sort(listed); !slices.Equal(declared, listed) {
		t.Errorf("package protocol has %v, and the list has %v", declared, listed)
	}
}
