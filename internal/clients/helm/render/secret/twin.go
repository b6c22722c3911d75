package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/redact"
)

// A twin renders the chart with other secrets.
type twin struct {
	Search
	// copied are ordinary values that count as secrets.
	copied []string
	// public is the chart's files, the ordinary values and the release's name.
	public string
	keeps  keeping

	// lookedUp is the data of the Secrets that the chart has read, and altered is true once the
	// twin has been given anything that the real rendering was not.
	lookedUp []string
	altered  bool
}

func (s Search) newTwin(copied []string) *twin {
	secret := sets.New(s.Secrets...).Insert(copied...)
	ordinary := slices.DeleteFunc(values.Scalars(s.Values), secret.Has)
	given := strings.Join(append(ordinary, s.Release.Name, s.Release.Namespace), "\n")
	public := bytes.Join(append(slices.Clip(s.Files), []byte(given)), []byte("\n"))
	return &twin{Search: s, copied: copied, public: string(public)}
}

func (t *twin) isPublic(text string) bool { return redact.Holds(t.public, text) }

// render alters less and less of each secret, until the chart accepts them.
func (t *twin) render() (Output, error) {
	for t.keeps = keepNothing; ; t.keeps++ {
		out, err := t.renderOnce()
		if err == nil || !t.altered || t.keeps == keepPublicWords {
			return out, err
		}
	}
}

func (t *twin) renderOnce() (Output, error) {
	t.lookedUp = nil
	secret := sets.New(t.Secrets...).Insert(t.copied...)
	v := values.Replace(t.Values, func(scalar string) string {
		if !secret.Has(scalar) {
			return scalar
		}
		return t.alter(scalar)
	})
	return t.Render(v, t.alterAnswer)
}

// alterAnswer alters the data of a Secret, or of a list of them, in JSON.
func (t *twin) alterAnswer(answer []byte) []byte {
	var secret map[string]any
	if kjson.Unmarshal(answer, &secret) != nil {
		return answer
	}
	items, _ := secret["items"].([]any)
	for _, item := range append(items, secret) {
		fields, _ := item.(map[string]any)
		// It is a second copy of the data.
		unstructured.RemoveNestedField(fields, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
		data, _ := fields["data"].(map[string]any)
		for key, value := range data {
			encoded, _ := value.(string)
			plain, _ := base64.StdEncoding.DecodeString(encoded) // The server encoded it.
			t.lookedUp = append(t.lookedUp, string(plain))
			data[key] = base64.StdEncoding.EncodeToString([]byte(t.alter(string(plain))))
		}
	}
	altered, _ := json.Marshal(secret) // It was decoded from JSON.
	return altered
}

// randomness returns a test for the pieces that a second twin renders otherwise than the first.
func (t *twin) randomness(first []line) func(piece) bool {
	if !t.altered && !t.Stored {
		return func(piece) bool { return true }
	}
	out, err := t.renderOnce()
	if err != nil {
		return func(piece) bool { return false }
	}
	second := linesOf(out)
	varying, inSecond := byField(missingFrom(first, second)), byField(second)
	return func(p piece) bool {
		repeated := p.inTwin != "" && redact.Holds(textOf(inSecond[p.field]), p.inTwin)
		return len(varying[p.field]) > 0 && !repeated
	}
}

// sources returns the secrets themselves, in so far as the values or the rendered text hold them.
// A twin does not show those of a patch, nor the punctuation at the ends of one.
func (t *twin) sources(rendered, publicNames string) (found redact.Found) {
	isPublic := func(text string) bool { return t.isPublic(text) || redact.Holds(publicNames, text) }
	given := strings.Join(values.Scalars(t.Values), "\n")
	for _, text := range redact.Lines(t.Secrets...) {
		switch {
		case !strings.Contains(given, text) && !strings.Contains(rendered, text):
		case isPublic(text):
			found.Public = append(found.Public, text)
		default:
			found.Values = append(found.Values, text)
		}
	}
	for _, text := range redact.Lines(slices.Concat(t.lookedUp, t.copied)...) {
		if redact.Holds(rendered, text) && !isPublic(text) {
			found.Derived = append(found.Derived, text)
		}
	}
	return found
}
