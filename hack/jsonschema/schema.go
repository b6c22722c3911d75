package main

import (
	"maps"
	"slices"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// dialect is the newest that both kubeconform and every editor read.
const dialect = "http://json-schema.org/draft-07/schema#"

// A schema has the keywords of JSON Schema that the CRDs need.
type schema struct {
	Dialect     string       `json:"$schema,omitempty"`
	Ref         string       `json:"$ref,omitempty"`
	Description string       `json:"description,omitempty"`
	Type        []string     `json:"type,omitempty"`
	Const       string       `json:"const,omitempty"`
	Enum        []extv1.JSON `json:"enum,omitempty"`
	Default     *extv1.JSON  `json:"default,omitempty"`

	Pattern   string   `json:"pattern,omitempty"`
	MinLength *int64   `json:"minLength,omitempty"`
	MaxLength *int64   `json:"maxLength,omitempty"`
	Minimum   *float64 `json:"minimum,omitempty"`
	Maximum   *float64 `json:"maximum,omitempty"`

	Items    *schema `json:"items,omitempty"`
	MinItems *int64  `json:"minItems,omitempty"`
	MaxItems *int64  `json:"maxItems,omitempty"`

	Required      []string           `json:"required,omitempty"`
	Properties    map[string]*schema `json:"properties,omitempty"`
	MaxProperties *int64             `json:"maxProperties,omitempty"`
	// PatternProperties has the schema of a map's values, under the pattern that matches every key.
	PatternProperties    map[string]*schema `json:"patternProperties,omitempty"`
	AdditionalProperties *bool              `json:"additionalProperties,omitempty"`

	AllOf []*schema `json:"allOf,omitempty"`
	If    *schema   `json:"if,omitempty"`
	Then  *schema   `json:"then,omitempty"`
}

// isKind matches the objects of one kind and version.
func isKind(apiVersion, kind string) *schema {
	return &schema{
		Type:       []string{"object"},
		Required:   []string{"apiVersion", "kind"},
		Properties: map[string]*schema{"apiVersion": {Const: apiVersion}, "kind": {Const: kind}},
	}
}

// ofKind returns the schema of a whole object.
func ofKind(apiVersion, kind string, root extv1.JSONSchemaProps) *schema {
	s, header := convert(root), isKind(apiVersion, kind)
	s.Dialect = dialect
	s.Required = slices.Concat(header.Required, []string{"metadata"}, s.Required)
	maps.Copy(s.Properties, header.Properties)
	s.Properties["metadata"] = metadata()
	if status, ok := s.Properties["status"]; ok {
		// The server drops a status that is applied, and an editor should not offer its fields.
		s.Properties["status"] = &schema{Description: status.Description, Type: status.Type}
	}
	return s
}

// metadata has the fields that people write. A CRD leaves them to the server.
func metadata() *schema {
	text := extv1.JSONSchemaProps{Type: "string"}
	texts := extv1.JSONSchemaProps{Type: "object", AdditionalProperties: &extv1.JSONSchemaPropsOrBool{Schema: &text}}
	return convert(extv1.JSONSchemaProps{
		Type: "object", XPreserveUnknownFields: new(true),
		Properties: map[string]extv1.JSONSchemaProps{"name": text, "generateName": text, "namespace": text, "labels": texts, "annotations": texts},
	})
}

// convert spells out what an API server implies: it refuses unknown fields, and drops nulls and adds
// defaults before it looks for the required ones. CEL rules have no counterpart.
func convert(p extv1.JSONSchemaProps) *schema {
	s := &schema{
		Description: p.Description, Enum: slices.Clone(p.Enum), Default: p.Default,
		Pattern: p.Pattern, MinLength: p.MinLength, MaxLength: p.MaxLength, Minimum: p.Minimum, Maximum: p.Maximum,
		MinItems: p.MinItems, MaxItems: p.MaxItems, MaxProperties: p.MaxProperties,
	}
	switch {
	case p.XIntOrString:
		s.Type = []string{"integer", "string"}
	case p.Type != "":
		s.Type = []string{p.Type}
	}
	if p.Items != nil {
		s.Items = convert(*p.Items.Schema)
	}
	if p.AdditionalProperties != nil {
		s.PatternProperties = map[string]*schema{".*": orNull(convert(*p.AdditionalProperties.Schema))}
		return s
	}
	if p.Type == "object" && p.XPreserveUnknownFields == nil {
		s.AdditionalProperties = new(false)
	}
	s.Properties = map[string]*schema{}
	for name, child := range p.Properties {
		s.Properties[name] = convert(child)
		if slices.Contains(p.Required, name) && child.Default == nil {
			s.Required = append(s.Required, name)
		} else {
			orNull(s.Properties[name])
		}
	}
	slices.Sort(s.Required)
	return s
}

// orNull makes s admit null too, and returns it.
func orNull(s *schema) *schema {
	if len(s.Type) > 0 {
		s.Type = append(s.Type, "null")
	}
	if len(s.Enum) > 0 {
		s.Enum = append(s.Enum, extv1.JSON{Raw: []byte("null")})
	}
	return s
}
