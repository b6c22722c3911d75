// Package values composes a release's Helm values from YAML documents and set
// entries, and compares values by meaning. It does no I/O, bounds what any
// input can cost, and never quotes a Secret's content in an error.
package values

import (
	"strconv"

	"github.com/pkg/errors"
)

// Limits on what Compose accepts.
const (
	// DefaultMaxBytes bounds the inputs of one release, with YAML aliases
	// expanded.
	DefaultMaxBytes = 4 << 20
	// MaxListIndex bounds a list index in the name of a Set. Helm allocates
	// every item below it.
	MaxListIndex = 1000
)

// Values are Helm values: the types of decoded JSON, and int64.
type Values = map[string]any

// A Document is YAML or JSON from a Release or from an object it references.
type Document struct {
	// Field names the document in errors, such as "valuesFrom[0]".
	Field string
	// Data is UTF-8, with no byte-order mark.
	Data []byte
	// Secret marks content that must not be shown.
	Secret bool
	// Stored marks JSON that is a part of an API object, and not text that the server passes on.
	Stored bool
	// linesBefore is where a part from Split stands in the whole.
	linesBefore int
}

// Options tune Compose.
type Options struct {
	// MaxBytes bounds the inputs together. Zero means DefaultMaxBytes.
	MaxBytes int64
}

// Compose merges the documents, and the YAML documents within each, in order, and then applies the sets in order.
// Maps merge deeply; lists, scalars and null replace. On success the values
// are never nil. The secrets are the scalars that came from Secret inputs,
// overridden ones included.
func Compose(docs []Document, sets []Set, o Options) (v Values, secrets []string, err error) {
	budget := NewBudget(o.MaxBytes)
	budget.flagHint = " (the provider's flag --max-values-size)"
	v = Values{}
	for _, d := range docs {
		for _, part := range d.Split() {
			m, err := budget.DecodeMap(part)
			if err != nil {
				return nil, nil, err
			}
			if d.Secret {
				secrets = append(secrets, Scalars(m)...)
			}
			Merge(v, m)
		}
	}
	for _, s := range sets {
		found, err := s.apply(v, budget)
		if err != nil {
			return nil, nil, errors.Wrapf(err, "cannot apply %s (%.100q)", s.Field, s.Name)
		}
		secrets = append(secrets, found...)
	}
	return v, secrets, nil
}

// Merge writes src over dst, which takes ownership of src's maps and lists.
func Merge(dst, src Values) {
	for k, v := range src {
		from, fromMap := v.(Values)
		into, intoMap := dst[k].(Values)
		if fromMap && intoMap {
			Merge(into, from)
			continue
		}
		dst[k] = v
	}
}

// Scalars returns the strings and numbers in a decoded value as text, in no
// particular order.
func Scalars(v any) []string {
	return appendScalars(nil, v)
}

func appendScalars(out []string, v any) []string {
	switch v := v.(type) {
	case Values:
		for _, item := range v {
			out = appendScalars(out, item)
		}
	case []any:
		for _, item := range v {
			out = appendScalars(out, item)
		}
	case string:
		return append(out, v)
	case int64:
		return append(out, strconv.FormatInt(v, 10))
	case float64:
		return append(out, strconv.FormatFloat(v, 'f', -1, 64))
	}
	return out
}

// Copy returns a deep copy, never nil. Helm changes the values it is given.
func Copy(v Values) Values {
	out := make(Values, len(v))
	for k, item := range v {
		out[k] = copyValue(item)
	}
	return out
}

func copyValue(v any) any {
	switch v := v.(type) {
	case Values:
		if v != nil {
			return Copy(v)
		}
	case []any:
		if v != nil {
			out := make([]any, len(v))
			for i, item := range v {
				out[i] = copyValue(item)
			}
			return out
		}
	}
	return v
}
