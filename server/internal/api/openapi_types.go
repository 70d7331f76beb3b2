package api

import (
	"reflect"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/server/internal/api/openapi"
)

// newSchemaCatalog knows the types of other packages that write their own JSON.
// This package's have a Schema method.
func newSchemaCatalog() *openapi.Catalog {
	return &openapi.Catalog{
		Home:     reflect.TypeFor[API]().PkgPath(),
		StandIns: map[reflect.Type]reflect.Type{reflect.TypeFor[history.Reference](): reflect.TypeFor[payloadReference]()},
	}
}

type payloadReference struct {
	Schema string `json:"schema"`
	Codec  string `json:"codec"`
	ID     string `json:"reference_id"`
	Size   int64  `json:"size_bytes"`
	SHA256 string `json:"sha256"`
}

type payloadEnvelope struct {
	Codec     string            `json:"codec" doc:"Always avro."`
	Blob      []byte            `json:"blob,omitempty" doc:"The value, unless there is an external_payload."`
	Reference history.Reference `json:"external_payload,omitzero" doc:"Where a large value is. Sent only if the request names the latest worker protocol version, on any route."`
}

func (envelope) Schema(r openapi.Reflector) *openapi.Schema {
	return openapi.For[*payloadEnvelope](r)
}

func (plain) Schema(openapi.Reflector) *openapi.Schema {
	return &openapi.Schema{Description: "A value as plain JSON, or null if there is none to show."}
}

func (optional) Schema(openapi.Reflector) *openapi.Schema { return openapi.Text().OrNull() }

func (unserved) Schema(openapi.Reflector) *openapi.Schema {
	return &openapi.Schema{Description: "Not supported: refused unless it is null, false or empty."}
}

func (object[T]) Schema(r openapi.Reflector) *openapi.Schema { return openapi.For[*T](r) }

func (list[T]) Schema(r openapi.Reflector) *openapi.Schema {
	return &openapi.Schema{Type: openapi.Types{"array", "null"}, Items: openapi.For[T](r), MaxItems: maxListLength}
}

// Schema has a name apart from T's, which may be used elsewhere without being strict.
func (strict[T]) Schema(r openapi.Reflector) *openapi.Schema {
	closed := func() *openapi.Schema {
		schema := r.Object(reflect.TypeFor[T]())
		schema.Others.Refused = true
		return schema
	}
	if reflect.TypeFor[T]().Name() == "" {
		return closed()
	}
	return r.Named(reflect.TypeFor[strict[T]](), closed)
}

// either stands for a value that has one of two shapes.
type either[A, B any] struct{}

func (either[A, B]) Schema(r openapi.Reflector) *openapi.Schema {
	return &openapi.Schema{AnyOf: []*openapi.Schema{openapi.For[A](r), openapi.For[B](r)}}
}
