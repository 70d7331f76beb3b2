package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
)

// A printer shows a command's answer to a person or to a script.
type printer struct {
	out  io.Writer
	json bool
}

// An answer is a struct with JSON tags that can also be shown as a table.
type answer interface {
	rows() [][]string
}

func (p printer) print(answers ...answer) error {
	if p.json {
		return p.printJSON(answers)
	}
	table := tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	for _, a := range answers {
		for _, cells := range a.rows() {
			for i, cell := range cells {
				cells[i] = printable(cell)
			}
			fmt.Fprintln(table, strings.Join(cells, "\t"))
		}
	}
	return table.Flush()
}

func (p printer) printJSON(answers []answer) error {
	for _, a := range answers {
		var line strings.Builder
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(a); err != nil {
			return err
		}
		// JSON itself escapes only the controls below a space.
		if _, err := fmt.Fprintln(p.out, printable(strings.TrimSpace(line.String()))); err != nil {
			return err
		}
	}
	return nil
}

// heading returns what a table starts with, which for a script is nothing.
func (p printer) heading(titles ...string) []answer {
	if p.json {
		return nil
	}
	return []answer{row(titles)}
}

type row []string

func (r row) rows() [][]string { return [][]string{r} }

// filled leaves out the labels that have no value.
func filled(rows [][]string) [][]string {
	return slices.DeleteFunc(rows, func(cells []string) bool { return cells[1] == "" })
}

// printable keeps users' text from breaking a table or steering the terminal.
// Its escapes are JSON's, so a value still parses, and to the same thing.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\t':
			out.WriteString(`\t`)
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// clip shortens a cell. The JSON form has all of it.
func clip(text string) string {
	const limit = 200
	if clipped := fmt.Sprintf("%.*s", limit, text); clipped != text {
		return clipped + "…"
	}
	return text
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format("2006-01-02T15:04:05.000Z07:00")
}

// plain returns a value as JSON, or nil for none.
func plain(payload history.Payload) json.RawMessage {
	r, err := avro.Open(payload)
	if err != nil {
		return nil
	}
	return r.AppendJSON(nil)
}
