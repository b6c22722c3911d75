package redact

import (
	"slices"
	"strings"
)

// Found is the secret text of one or more revisions. Helm records hold it, so it is a stored format.
type Found struct {
	// Values are the lines of the values and patches that came from Secrets.
	Values []string `json:"values,omitempty"`
	// Derived is the rendered text that depends on those, or on a Secret that the chart looked up.
	Derived []string `json:"derived,omitempty"`
	// Random is the text that the chart generated.
	Random []string `json:"random,omitempty"`
	// Public is what messages may show all the same: a value that the chart holds in clear, and
	// the generated part of an object's name.
	Public []string `json:"public,omitempty"`
	// Unverified is true if the chart could not be rendered with other secrets. Derived then has
	// all the text whose origin is unknown.
	Unverified bool `json:"unverified,omitempty"`
}

// With returns the text of both, sorted and each once.
func (f Found) With(other Found) Found {
	union := func(a, b []string) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	}
	return Found{
		Values: union(f.Values, other.Values), Derived: union(f.Derived, other.Derived),
		Random: union(f.Random, other.Random), Public: union(f.Public, other.Public),
		Unverified: f.Unverified || other.Unverified,
	}
}

// Covers reports whether each of the values was known to be from a Secret when f was found.
func (f Found) Covers(values []string) bool {
	return len(without(Lines(values...), slices.Concat(f.Values, f.Public))) == 0
}

// ForMessages returns the Redactor for text that may quote a value only in part.
func (f Found) ForMessages() *Redactor {
	whole := without(slices.Concat(f.Derived, f.Random), f.Public)
	return &Redactor{layers: layerOf(Mask, without(f.Values, f.Public), whole)}
}

// ForObjects returns the Redactor for the fields of objects. It hides only whole texts, so an
// image or a name that merely resembles a secret stays as it is.
func (f Found) ForObjects() *Redactor {
	secret := layerOf(Mask, nil, slices.Concat(f.Values, f.Derived))
	return &Redactor{layers: append(f.ForRandom().layers, secret...)}
}

// ForRandom is ForObjects for generated text alone.
func (f Found) ForRandom() *Redactor { return &Redactor{layers: layerOf(RandomMask, nil, f.Random)} }

// Lines returns the lines of the texts that can be secrets, without the space around them.
func Lines(texts ...string) (lines []string) {
	for _, text := range texts {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); !trivial(line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func without(texts, dropped []string) []string {
	drop := make(map[string]bool, len(dropped))
	for _, text := range dropped {
		drop[text] = true
	}
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return drop[strings.TrimSpace(text)] })
}
