package api

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/perdure-dev/perdure/server/internal/api/openapi"
)

func inQuery(name, about string, choices ...string) openapi.Parameter {
	return openapi.Parameter{Name: name, In: "query", Description: about, Schema: openapi.Text(choices...)}
}

func flagInQuery(name, about string) openapi.Parameter {
	return openapi.Parameter{Name: name, In: "query", Description: about, Schema: openapi.Typed("boolean")}
}

// numberInQuery takes a fallback below least for none.
func numberInQuery(name, about string, least, most, fallback int64) openapi.Parameter {
	schema := &openapi.Schema{Type: openapi.Types{"integer"}, Format: "int64", Minimum: &least, Maximum: &most}
	if fallback >= least {
		schema.Default = strconv.AppendInt(nil, fallback, 10)
	}
	return openapi.Parameter{Name: name, In: "query", Description: about, Schema: schema}
}

func inHeader(name, about string, choices ...string) openapi.Parameter {
	return openapi.Parameter{Name: name, In: "header", Description: about, Schema: openapi.Text(choices...)}
}

func needed(p openapi.Parameter) openapi.Parameter {
	p.Required = true
	return p
}

// sharedParameters holds those that [API.admit] reads, by their names as components.
func sharedParameters() map[string]openapi.Parameter {
	control := inHeader(controlHeader, "The version of the control plane.", controlVersion)
	worker := inHeader(workerHeader, "The version of the worker protocol, from 1.0 to "+workerVersion+".")
	control.Schema.Default, worker.Schema.Default = strconv.AppendQuote(nil, controlVersion), strconv.AppendQuote(nil, workerVersion)
	return map[string]openapi.Parameter{
		"ControlPlaneVersion":         needed(control),
		"OptionalControlPlaneVersion": control,
		"WorkerProtocolVersion":       needed(worker),
		"NamespaceHeader":             inHeader("X-Namespace", "The namespace. By default it is the one that the token is confined to, or else the server's."),
		"NamespaceQuery":              inQuery("namespace", "The namespace, if there is no X-Namespace header."),
	}
}

var versionParameters = map[plane]string{
	controlPlane: "ControlPlaneVersion", discoveryPlane: "OptionalControlPlaneVersion", workerPlane: "WorkerProtocolVersion",
}

var wildcard = regexp.MustCompile(`\{(\w+)(?:\.\.\.)?\}`)

// wildcardMeanings leaves out those whose names say enough.
var wildcardMeanings = map[string]string{
	"workflow": "The workflow's id.", "run": "The run's id.", "name": "The name of the signal, query or update.", "update": "The update's id.",
	"task": "The id that the poll gave.", "reference": "The reference_id that the upload gave.", "id": "The id of the store, among those of its name.",
	"adapter": "Any name for the sender. Idempotency keys are its own.", "deployment": "namespace/queue@build, and in a POST then a slash and the action.",
}

func parametersOf(r route, e entry) (all []openapi.Parameter) {
	for _, match := range wildcard.FindAllStringSubmatch(r.pattern, -1) {
		all = append(all, openapi.Parameter{Name: match[1], In: "path", Description: wildcardMeanings[match[1]], Required: true, Schema: openapi.Text()})
	}
	var shared []string
	if version, ok := versionParameters[r.plane]; ok {
		shared = append(shared, version)
	}
	if r.scope != wholeServer && !strings.Contains(r.pattern, "{namespace}") {
		shared = append(shared, "NamespaceHeader", "NamespaceQuery")
	}
	return slices.Concat(all, e.parameters, each(shared, func(name string) openapi.Parameter {
		return openapi.Parameter{Ref: "#/components/parameters/" + name}
	}))
}
