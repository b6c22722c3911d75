// Package patch reads kustomize patches and applies them to the objects that a
// chart renders. Patches run in memory and can read neither files nor the network.
package patch

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
)

// MaxBytes bounds the patch documents of one release, and separately the
// patches in them, with YAML aliases expanded.
const MaxBytes = 4 << 20

// A Set is an immutable, ordered list of patches. The zero Set is empty.
type Set struct {
	patches []types.Patch
	// fields name the patches in messages.
	fields []string
	sha    string
	// refusal is what Check returns.
	refusal error
}

// InlineField is the Field of the document that holds a Release's own patches.
const InlineField = "patches"

// encodedSet is the form in which a Set is sent to a render worker.
type encodedSet struct {
	Patches []types.Patch
	Fields  []string
	SHA     string
}

// MarshalBinary encodes the Set.
func (s Set) MarshalBinary() ([]byte, error) {
	return json.Marshal(encodedSet{Patches: s.patches, Fields: s.fields, SHA: s.sha})
}

// UnmarshalBinary is the reverse of MarshalBinary.
func (s *Set) UnmarshalBinary(data []byte) error {
	var e encodedSet
	err := json.Unmarshal(data, &e)
	*s = Set{patches: e.Patches, fields: e.Fields, sha: e.SHA}
	return err
}

// Parse concatenates the `patches:` lists of the documents. The secrets are the
// values that Secret documents write, which the errors of Apply can quote.
// Each warning is a sentence about something in a document that has no effect.
func Parse(docs []values.Document) (s Set, secrets, warnings []string, err error) {
	documents, bodies := values.NewBudget(MaxBytes), values.NewBudget(MaxBytes)
	var texts []values.Document
	hasJSONPatch := false
	s.refusal = checkOneDocumentEach(docs)
	for _, d := range values.FirstOfEach(docs) {
		tree, err := documents.Decode(d)
		if err != nil {
			return Set{}, nil, nil, err
		}
		patches, err := decode(d)
		if err != nil {
			return Set{}, nil, nil, err
		}
		unused, misspelt := lint(d, tree)
		warnings = append(warnings, unused...)
		s.refusal = cmp.Or(s.refusal, d.Check(), misspelt)
		for i, p := range patches {
			field := fmt.Sprintf("patches[%d]", i)
			if d.Field != InlineField {
				field += " of " + d.Field
			}
			s.fields = append(s.fields, field)
			parts, err := check(p, field, d.Secret, bodies)
			if err != nil {
				return Set{}, nil, nil, err
			}
			hasJSONPatch = hasJSONPatch || slices.ContainsFunc(parts, isJSONPatch)
			texts = append(texts, textOf(p, field, d.Secret)...)
			if d.Secret {
				secrets = append(secrets, writtenScalars(parts)...)
			}
		}
		s.patches = append(s.patches, patches...)
	}
	s.refusal = cmp.Or(s.refusal, checkTexts(texts, hasJSONPatch))
	if s.Empty() {
		return s, secrets, warnings, nil
	}
	data, err := json.Marshal(s.patches)
	if err != nil {
		return Set{}, nil, nil, errors.Wrap(err, "cannot hash the patches")
	}
	sum := sha256.Sum256(data)
	s.sha = hex.EncodeToString(sum[:])
	return s, secrets, warnings, nil
}

// Check says which part of the documents Parse or kustomize would drop or alter, and how to write it instead.
func (s Set) Check() error { return s.refusal }

// Empty reports whether there are no patches.
func (s Set) Empty() bool { return len(s.patches) == 0 }

// SHA returns the hex SHA-256 of the patches as JSON, or "" for none. It is
// the status.patchesSha of crossplane-contrib/provider-helm.
func (s Set) SHA() string { return s.sha }

func decode(d values.Document) ([]types.Patch, error) {
	var doc struct {
		Patches []types.Patch `json:"patches"`
	}
	err := yaml.Unmarshal(d.Data, &doc)
	if err == nil {
		return doc.Patches, nil
	}
	where := "the document"
	if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) && mismatch.Field != "" {
		where = mismatch.Field
	}
	return nil, errors.Errorf(`cannot read %s: %s has the wrong type: write a "patches:" list whose entries have a "patch: |" text and a "target:" map`, d.Field, where)
}

// check refuses a patch that is unsafe or cannot work, and returns the YAML
// documents in its text.
func check(p types.Patch, field string, secret bool, b *values.Budget) ([]any, error) {
	if p.Path != "" {
		return nil, errors.Errorf(`cannot use %s: "path" is not allowed, because patches cannot read files or URLs: put the text under "patch"`, field)
	}
	if strings.TrimSpace(p.Patch) == "" {
		return nil, errors.Errorf(`cannot use %s: "patch" is missing or empty`, field)
	}
	var parts []any
	for _, d := range textOf(p, field, secret) {
		part, err := b.Decode(d)
		if err != nil {
			return nil, err
		}
		switch part.(type) {
		case nil:
			continue
		case values.Values:
		case []any:
			if p.Target == nil {
				return nil, errors.Errorf(`cannot use %s: a JSON patch needs a "target"`, field)
			}
		default:
			return nil, errors.Errorf("cannot use %s: the patch must be an object to merge or a list of JSON patch operations", field)
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// textOf returns the YAML documents in a patch's text.
func textOf(p types.Patch, field string, secret bool) []values.Document {
	return values.Document{Field: field, Data: []byte(strings.TrimSpace(p.Patch)), Secret: secret}.Split()
}

func isJSONPatch(part any) bool {
	_, isList := part.([]any)
	return isList
}

// checkTexts says what kustomize would alter in the patches' texts. A JSON patch rounds long
// integers, also those that an earlier merge patch wrote.
func checkTexts(texts []values.Document, hasJSONPatch bool) (err error) {
	check := values.Document.CheckKeys
	if hasJSONPatch {
		check = values.Document.Check
	}
	for _, text := range texts {
		err = cmp.Or(err, check(text))
	}
	return err
}

// writtenScalars returns the scalars that patches write. It leaves out the kind, name
// and path that a patch selects by, or every message naming them would be redacted.
func writtenScalars(parts []any) []string {
	var out []string
	for _, part := range parts {
		switch part := part.(type) {
		case []any:
			for _, item := range part {
				op, _ := item.(values.Values)
				out = append(out, values.Scalars(op["value"])...)
			}
		case values.Values:
			delete(part, "apiVersion")
			delete(part, "kind")
			metadata, _ := part["metadata"].(values.Values)
			delete(metadata, "name")
			delete(metadata, "namespace")
			out = append(out, values.Scalars(part)...)
		}
	}
	return out
}
