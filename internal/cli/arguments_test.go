package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/server"
)

func save(t *testing.T, content string) (argument string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "order (1).json")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return "@" + path
}

func TestArgumentsAreReadHoweverTheyWereSaved(t *testing.T) {
	const text = "{\n\t\"name\": \"Zoë 🙂\",\n\t\"id\": 9007199254740993\n}\n"
	s := newSite(t, server.Config{})
	for name, charset := range map[string]encoding.Encoding{
		"UTF-8":            unicode.UTF8,
		"UTF-8 with a BOM": unicode.UTF8BOM,
		"UTF-16LE":         unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":         unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for lineEnd, newline := range map[string]string{"LF": "\n", "CRLF": "\r\n"} {
			content, err := charset.NewEncoder().String(strings.ReplaceAll(text, "\n", newline))
			must(t, err)
			id := name + ", " + lineEnd
			pipe(t, content, s.args("start", "echo", save(t, content), "@-", `"@text"`, "--id", id)...).succeeds()
			const value = `{"name":"Zoë 🙂","id":9007199254740993}`
			s.workflow("describe", id, "--json").has("input", "["+value+","+value+`,"@text"]`)
		}
	}
}

func TestABadArgumentIsExplainedAndStartsNothing(t *testing.T) {
	s, vast := newSite(t, server.Config{}), save(t, "")
	must(t, os.Truncate(vast[1:], 2*protocol.MaxValueSize+1))
	for arg, reason := range map[string]string{
		"Ada":                 `argument 2: it is not JSON, such as 7, '"text"'`,
		"9223372036854775808": "argument 2: 9223372036854775808 does not fit a 64-bit integer",
		"@-":                  "only once",
		"@" + filepath.Join(t.TempDir(), "missing.json"): "missing.json",
		save(t, ""):                        "unexpected end",
		save(t, "{\r\n\"a\": 1,\r\n}\r\n"): "line 3 of @",
		save(t, "\"two\nlines\""):          "line 1 of @",
		save(t, "1\n2\n"):                  "line 2 of @",
		save(t, "\"Zo\xeb\""):              "not UTF-8", // as Windows-1252 has it
		vast:                               "over the limit",
	} {
		pipe(t, "1", s.args("start", "echo", "@-", arg)...).fails(2, reason)
	}
	s.workflow("list", "--json").prints()
}
