package coroutine

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// A Crash is a panic, or a call of runtime.Goexit, in a coroutine.
type Crash struct {
	Reason string
	Frame  runtime.Frame // where it was raised
	Stack  string
}

// newCrash must be called by the deferred function that recovered value.
func newCrash(value any) *Crash {
	crash := &Crash{Reason: fmt.Sprintf("panic: %.4096s", fmt.Sprint(value)), Stack: string(debug.Stack())}
	if value == nil {
		crash.Reason = "runtime.Goexit was called"
	}
	const ours = 3 // Callers, newCrash and the deferred function
	var callers [32]uintptr
	crash.Frame = firstOutsideRuntime(callers[:runtime.Callers(ours, callers[:])])
	return crash
}

// Unwinding returns the panic that the caller is a deferred call of, or nil. Its
// value cannot be had, but the stack shows where it came from.
func Unwinding() *Crash {
	var buffer [64]uintptr
	callers := buffer[:runtime.Callers(2, buffer[:])]
	i := slices.Index(callers, deferredByPanic)
	if i < 0 {
		return nil
	}
	return &Crash{
		Reason: "panic, during which a deferred call tried to take a step",
		Frame:  firstOutsideRuntime(slices.Clone(callers[i:])), Stack: string(debug.Stack()),
	}
}

// deferredByPanic is the place in the runtime from which a panic makes deferred calls.
var deferredByPanic = func() (caller uintptr) {
	defer func() {
		var callers [1]uintptr
		runtime.Callers(2, callers[:])
		caller, _ = callers[0], recover()
	}()
	panic("to find the caller")
}()

func firstOutsideRuntime(callers []uintptr) (frame runtime.Frame) {
	frames := runtime.CallersFrames(callers)
	for more := true; more; {
		frame, more = frames.Next()
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/runtime/") {
			break
		}
	}
	return frame
}

// Try calls workflow code that runs outside any coroutine, and returns its panic or nil.
func Try(code func()) (crash *Crash) {
	defer func() {
		if value := recover(); value != nil {
			crash = newCrash(value)
		}
	}()
	code()
	return nil
}
