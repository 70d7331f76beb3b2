// Package openapi has the parts of an OpenAPI 3.1 document that the server uses,
// and makes schemas of Go types.
package openapi

// Version is that of the specification.
const Version = "3.1.0"

// A Document describes an API.
type Document struct {
	OpenAPI    string              `json:"openapi"`
	Info       Info                `json:"info"`
	Servers    []Server            `json:"servers"`
	Tags       []Tag               `json:"tags"`
	Paths      map[string]PathItem `json:"paths"`
	Components Components          `json:"components"`
}

// Info introduces a document.
type Info struct {
	Title       string `json:"title"`
	Version     string `json:"version"`
	Description string `json:"description"`
}

// A Server is where paths begin. A relative URL starts from the document's.
type Server struct {
	URL string `json:"url"`
}

// A Tag is a group of operations.
type Tag struct {
	Name string `json:"name"`
}

// A PathItem holds operations by method, in lower case.
type PathItem map[string]Operation

// An Operation is one method of one path.
type Operation struct {
	ID          string              `json:"operationId"`
	Summary     string              `json:"summary"`
	Description string              `json:"description,omitempty"`
	Tags        []string            `json:"tags"`
	Security    []Requirement       `json:"security"` // any one is enough
	Parameters  []Parameter         `json:"parameters,omitempty"`
	Body        Body                `json:"requestBody,omitzero"`
	Responses   map[string]Response `json:"responses"` // by status
}

// A Requirement holds the roles that a caller needs, by security scheme.
type Requirement map[string][]string

// A Parameter is a part of a path, a query or the headers, or refers to a shared one.
type Parameter struct {
	Ref         string  `json:"$ref,omitempty"`
	Name        string  `json:"name,omitempty"`
	In          string  `json:"in,omitempty"`
	Description string  `json:"description,omitempty"`
	Required    bool    `json:"required,omitempty"`
	Schema      *Schema `json:"schema,omitempty"`
}

// A Body is that of a request.
type Body struct {
	Required bool    `json:"required,omitempty"`
	Content  Content `json:"content"`
}

// A Response is a reply of one status, or refers to a shared one.
type Response struct {
	Ref         string            `json:"$ref,omitempty"`
	Description string            `json:"description,omitempty"`
	Headers     map[string]Header `json:"headers,omitempty"`
	Content     Content           `json:"content,omitempty"`
}

// A Header is one of a reply.
type Header struct {
	Description string  `json:"description,omitempty"`
	Schema      *Schema `json:"schema"`
}

// Content holds the forms of a body, by media type.
type Content map[string]Media

// Media is one form of a body.
type Media struct {
	Schema *Schema `json:"schema"`
}

// Components are what operations share, by name.
type Components struct {
	Schemas         map[string]*Schema        `json:"schemas"`
	Parameters      map[string]Parameter      `json:"parameters"`
	Responses       map[string]Response       `json:"responses"`
	SecuritySchemes map[string]SecurityScheme `json:"securitySchemes"`
}

// A SecurityScheme is a way to say who is calling.
type SecurityScheme struct {
	Type        string `json:"type"`
	Scheme      string `json:"scheme"`
	Description string `json:"description"`
}
