package serverless

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A yamlReader goes by nodes, since Unmarshal would round large integers and turn dates into times.
type yamlReader struct{ tally }

func parseYAML(text []byte) (any, *Problem) {
	var first *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && first == nil:
			return nil, problemf("", "the document is empty")
		case errors.Is(err, io.EOF):
			return new(yamlReader).value(first, "", 0)
		case err != nil:
			return nil, problemf("", "the document is not YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
		case document.Content[0].ShortTag() == "!!null": // as after a closing ---
		case first != nil:
			return nil, problemf("", "line %d begins a second document; give each a file of its own", document.Line)
		default:
			first = document.Content[0]
		}
	}
}

func (r *yamlReader) value(n *yaml.Node, at path, depth int) (_ any, problem *Problem) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if problem := r.count(at, depth, n.Value); problem != nil {
		return nil, problem
	}
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.MappingNode && tag == "!!map":
		return r.object(n, at, depth+1)
	case n.Kind == yaml.SequenceNode && tag == "!!seq":
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			if list[i], problem = r.value(item, at.index(i), depth+1); problem != nil {
				return nil, problem
			}
		}
		return list, nil
	case n.Kind == yaml.ScalarNode:
		return scalar(n, at)
	}
	return nil, unsupportedTag(n, at)
}

func (r *yamlReader) object(n *yaml.Node, at path, depth int) (_ any, problem *Problem) {
	const mergeKey = "<<"
	object, merges := map[string]any{}, false
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind != yaml.ScalarNode {
			return nil, problemf(at, "the key on line %d is not text", key.Line)
		}
		if _, taken := object[key.Value]; taken {
			return nil, duplicateKey(at.key(key.Value))
		}
		r.values, r.text = r.values+1, r.text+len(key.Value)
		if object[key.Value], problem = r.value(n.Content[i+1], at.key(key.Value), depth); problem != nil {
			return nil, problem
		}
		merges = merges || key.ShortTag() == "!!merge" && key.Value == mergeKey
	}
	if !merges {
		return object, nil
	}
	sources, isList := object[mergeKey].([]any)
	if !isList {
		sources = []any{object[mergeKey]}
	}
	delete(object, mergeKey)
	for _, source := range sources {
		defaults, ok := source.(map[string]any)
		if !ok {
			return nil, problemf(at.key(mergeKey), "must be an object or a list of objects")
		}
		for key, value := range defaults {
			if _, taken := object[key]; !taken {
				object[key] = value
			}
		}
	}
	return object, nil
}

var (
	decimal     = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	leadingZero = regexp.MustCompile(`^[-+]?0[\d_]`)
)

func scalar(n *yaml.Node, at path) (any, *Problem) {
	tag := n.ShortTag()
	switch {
	case n.Style == 0 && decimal.MatchString(n.Value): // however large
		return parseNumber(at, n.Value)
	case tag == "!!str", tag == "!!timestamp", tag == "!!merge":
		return n.Value, nil
	case tag == "!!null":
		return nil, nil
	case tag != "!!bool" && tag != "!!int" && tag != "!!float":
		return nil, unsupportedTag(n, at)
	case leadingZero.MatchString(n.Value):
		return nil, problemf(at, "%.40s could be octal, decimal or text; quote it, or drop the leading zero", n.Value)
	}
	var value any
	if err := n.Decode(&value); err != nil {
		return nil, problemf(at, "%.40q is not a %s", n.Value, tag)
	}
	if tag == "!!bool" {
		return value, nil
	}
	return parseNumber(at, fmt.Sprint(value))
}

func unsupportedTag(n *yaml.Node, at path) *Problem {
	return problemf(at, "the YAML tag %.40s is not supported", n.ShortTag())
}
