package api

import (
	"cmp"
	"net/http"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/visibility"
)

// attributeTypes holds them by the names that a definition uses, two of which history does not.
var attributeTypes = map[string]history.AttributeType{"text": history.AttributeString, "double": history.AttributeFloat}

func wireType(t history.AttributeType) string {
	if t == history.AttributeFloat {
		return "double"
	}
	return string(t)
}

type attributeList struct {
	System map[string]string `json:"system_attributes"`
	Custom map[string]string `json:"custom_attributes"`
}

func listAttributes(c *call) (attributeList, error) {
	out := attributeList{map[string]string{}, map[string]string{}}
	for name, field := range visibility.Fields {
		out.System[name] = wireType(field.Type())
	}
	settings, err := c.namespace.Settings(c.ctx, protocol.None{})
	for name, t := range settings.Attributes {
		out.Custom[name] = wireType(t)
	}
	return out, err
}

type attribute struct {
	Name    string `json:"name"`
	Type    string `json:"type,omitempty"`
	Outcome string `json:"outcome"`
}

func createAttribute(c *call, in *attribute) (attribute, error) {
	c.oneOf("type", in.Type, "keyword", "string", "text", "int", "float", "double", "bool", "datetime", "keyword_list")
	if err := c.err(); err != nil {
		return attribute{}, err
	}
	reply, err := c.namespace.SetAttribute(c.ctx, protocol.AttributeDefinition{Name: in.Name, Type: cmp.Or(attributeTypes[in.Type], history.AttributeType(in.Type))})
	if err == nil && !reply.Changed {
		err = protocol.Exists.Errorf("search attribute %q is registered already", in.Name)
	}
	err = reword(err, protocol.Exists, http.StatusConflict, "attribute_already_exists")
	err = reword(err, protocol.Inapplicable, http.StatusConflict, "name_reserved")
	c.status = http.StatusCreated
	return attribute{in.Name, in.Type, "created"}, reword(err, protocol.OverLimit, http.StatusUnprocessableEntity, "search_attribute_limit_reached")
}

func deleteAttribute(c *call) (attribute, error) {
	name := c.r.PathValue("attribute")
	_, err := c.namespace.SetAttribute(c.ctx, protocol.AttributeDefinition{Name: name})
	return attribute{Name: name, Outcome: "deleted"}, reword(err, protocol.Inapplicable, http.StatusConflict, "system_attribute")
}
