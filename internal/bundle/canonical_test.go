package bundle

import "testing"

// Each wanted text is from Python's json.dumps(json.loads(given), sort_keys=True, separators=(",", ":"), ensure_ascii=False).
func TestCanonicalFormIsPythons(t *testing.T) {
	for _, c := range []struct{ given, want string }{
		{`{"b":1,"a":{"d":[],"c":{}},"B":[true,false,null],"":0}`, `{"":0,"B":[true,false,null],"a":{"c":{},"d":[]},"b":1}`},
		{`{"n":[0,-1,9007199254740993,123456789012345678901234567890]}`, `{"n":[0,-1,9007199254740993,123456789012345678901234567890]}`},
		{`{"z":-0}`, `{"z":0}`},
		{`{"f":[1.0,1.50,-0.0,0e0,1e2,1E+2,0.1,0.30000000000000004,123456.789e3]}`, `{"f":[1.0,1.5,-0.0,0.0,100.0,100.0,0.1,0.30000000000000004,123456789.0]}`},
		{`{"small":[0.0001,0.00001,1.5e-7,5e-324,1e-400]}`, `{"small":[0.0001,1e-05,1.5e-07,5e-324,0.0]}`},
		{`{"large":[1e15,9999999999999998.0,1e16,1.2345e22,1.7976931348623157e308]}`, `{"large":[1000000000000000.0,9999999999999998.0,1e+16,1.2345e+22,1.7976931348623157e+308]}`},
		{`{"c":"\u0000\u0001\b\t\n\u000b\f\r\u001f\u007f\"\\\/"}`, "{\"c\":\"\\u0000\\u0001\\b\\t\\n\\u000b\\f\\r\\u001f\u007f\\\"\\\\/\"}"},
		{`{"t":"<a>&\u00e9 \u65e5\u672c \u2028\u2029 \ud83d\ude00"}`, "{\"t\":\"<a>&\u00e9 \u65e5\u672c \u2028\u2029 \U0001f600\"}"},
		{`{"\ud83d\ude00":1,"\uff5e":2,"\u00e9":3,"z":4}`, "{\"z\":4,\"\u00e9\":3,\"\uff5e\":2,\"\U0001f600\":1}"},
		{`{ "a" : [ "," , [ ] , "x," ] , "a,": "," }`, `{"a":[",",[],"x,"],"a,":","}`},
	} {
		object, err := parse([]byte(c.given))
		if got := string(appendCanonical(nil, object)); got != c.want || err != nil {
			t.Errorf("%s: got %s (%v), want %s", c.given, got, err, c.want)
		}
	}
}
