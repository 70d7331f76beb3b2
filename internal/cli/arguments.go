package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const argumentsHelp = `Each ARGUMENT is one JSON value, or @FILE that holds one, or @- for standard input.
Text needs quotes of its own: '"Ada"'. Put -- before a negative number.`

// maxArgumentFile leaves room for the indentation of the largest value.
const maxArgumentFile = 2 * protocol.MaxValueSize

// arguments reads an argument list from the command line.
func (s *session) arguments(args []string) (history.Payload, error) {
	frames := make([][]byte, len(args))
	for i, arg := range args {
		var err error
		if arg == "@-" && slices.Contains(args[:i], arg) {
			return nil, usagef("argument %d: standard input can be read only once", i+1)
		}
		if frames[i], err = s.argument(arg); err != nil {
			return nil, usagef("argument %d: %w", i+1, err)
		}
	}
	return avro.List(frames...), nil
}

func (s *session) argument(arg string) ([]byte, error) {
	text, err := readText(arg, s.cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	frame, err := avro.FromJSON(text)
	switch syntax, malformed := errors.AsType[*json.SyntaxError](err); {
	case !malformed:
		return frame, err
	case strings.HasPrefix(arg, "@"):
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return nil, fmt.Errorf("line %d of %s is not JSON: %w", line, arg, err)
	}
	return nil, fmt.Errorf(`it is not JSON, such as 7, '"text"' or '{"a":1}': %w`, err)
}

// readText returns the argument, or the file that it names after an @.
func readText(arg string, in io.Reader) ([]byte, error) {
	path, isFile := strings.CutPrefix(arg, "@")
	if !isFile {
		return []byte(arg), nil
	}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxArgumentFile+1))
	if len(text) > maxArgumentFile {
		return nil, fmt.Errorf("%s is over the limit of %d bytes", arg, maxArgumentFile)
	}
	return text, err
}
