package serverless

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow"
)

// A run's error matches these with errors.Is, as one that timed out matches [flow.ErrTimeout].
var (
	// ErrData means that an expression failed, or that a value is not what its place needs.
	// A document knows it as DataError.
	ErrData = errors.New("bad data")
	// ErrRunaway means that a run passed a limit on its work. A document cannot handle it.
	ErrRunaway = errors.New("runaway workflow")
)

func init() {
	durable.RegisterSentinel("DataError", ErrData)
	durable.RegisterSentinel("RunawayError", ErrRunaway)
}

func badData(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrData, fmt.Sprintf(format, args...))
}

func runaway(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRunaway, fmt.Sprintf(format, args...))
}

// A placedError has a path in its message, so that the callers of its source add no other.
type placedError struct{ error }

func (e placedError) Unwrap() error { return e.error }

func (p path) wrap(err error) error {
	if _, placed := err.(placedError); placed || err == nil { //nolint:errorlint // one further in is a subflow's
		return err
	}
	return placedError{fmt.Errorf("%s: %w", p, err)}
}

// recoverable reports whether a retry or an error transition may follow err.
func recoverable(ctx *flow.Context, err error) bool {
	return ctx.Err() == nil && !errors.Is(err, ErrRunaway)
}

// unsent reports an error that another attempt would only repeat, such as an input that is too large.
func unsent(err error) bool {
	_, invalid := err.(*durable.ValueError) //nolint:errorlint // one further in is the callee's
	_, refused := err.(*flow.StartError)    //nolint:errorlint // likewise
	return invalid || refused
}

// A knownError is an entry of a document's errors.
type knownError struct{ name, code string }

func readKnownError(name string, o object) knownError {
	o.notes("description")
	return knownError{name, o.take("code").name()}
}

func matches(known []knownError, err error) bool {
	names := append(namesIn(err), "*")
	if errors.Is(err, flow.ErrTimeout) {
		names = append(names, "TimeoutError")
	}
	return slices.ContainsFunc(known, func(k knownError) bool {
		return slices.Contains(names, k.name) || k.code != "" && slices.Contains(names, k.code)
	})
}

// namesIn returns the name and the code of err and of each of its causes.
func namesIn(err error) []string {
	if err == nil {
		return nil
	}
	names := []string{durable.ErrorName(err)}
	if fields := reflect.Indirect(reflect.ValueOf(err)); fields.Kind() == reflect.Struct {
		if field, ok := fields.Type().FieldByName("Code"); ok && field.Type.Kind() == reflect.String {
			if code, err := fields.FieldByIndexErr(field.Index); err == nil {
				names = append(names, code.String())
			}
		}
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, cause := range joined.Unwrap() {
			names = append(names, namesIn(cause)...)
		}
	}
	return append(names, namesIn(errors.Unwrap(err))...)
}
