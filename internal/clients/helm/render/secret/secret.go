// Package secret finds the text of a rendering that comes from a Secret or from a random function.
//
// It renders a twin: the same chart, with other text in place of each value from a Secret and of
// the data of each Secret that the chart looks up. Text is public only if the twin has it too,
// or if the chart's files or the ordinary values hold it in clear. The rest is secret, whatever
// the templates did to it.
package secret

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/redact"
)

// minCopied is the length from which an ordinary value counts as secret because the chart makes
// it the data of a Secret. Shorter ones are mostly the names of users and databases.
const minCopied = 8

// Output is what a chart renders to.
type Output struct {
	Objects []*manifest.Object
	// Texts are the notes, and the hooks that cannot be parsed.
	Texts []string
}

// A Search is what a rendering was made from.
type Search struct {
	// Files are the contents of the chart's files.
	Files   [][]byte
	Release manifest.Release
	Values  values.Values
	// Secrets are the scalars of values and patches that came from Secrets.
	Secrets []string
	// LookedUp is true if the chart has read a Secret.
	LookedUp bool
	// Stored is true for a rendering of the past, whose lookups may have had other answers.
	Stored bool
	// Render renders a twin, and passes each answer to a lookup of Secrets through alter.
	Render func(v values.Values, alter func(answer []byte) []byte) (Output, error)
}

// Find returns the secret text in the output of the rendering.
func (s Search) Find(out Output) redact.Found {
	generates := s.generates()
	copied := s.copiedToSecrets(out)
	if !generates && !s.LookedUp && !s.Stored && len(s.Secrets)+len(copied) == 0 {
		return redact.Found{}
	}
	t := s.newTwin(copied)
	twinOut, err := t.render()
	c := comparison{lines: linesOf(out), twin: linesOf(twinOut), public: t.public, release: s.Release.Name}
	pieces := c.pieces()

	found := redact.Found{Unverified: err != nil}
	isRandom := func(piece) bool { return false }
	if generates && err == nil && len(pieces) > 0 {
		isRandom = t.randomness(c.twin)
	}
	names, data := namesOf(out), strings.Join(secretData(out), "\n")
	for _, p := range pieces {
		random := isRandom(p)
		if random {
			found.Random = append(found.Random, p.text)
		} else {
			found.Derived = append(found.Derived, p.text)
		}
		// People need the name of a generated object in order to find it.
		onlyAName := redact.Holds(names, p.text) && !redact.Holds(data, p.text)
		if onlyAName && (random || found.Unverified) {
			found.Public = append(found.Public, p.text)
		}
	}
	return found.With(t.sources(textOf(c.lines), namesOf(twinOut)))
}

// location matches where in a template an error arose.
var location = regexp.MustCompile(`templates/[^\s)"]+`)

// Redact returns the error of the rendering without its secret text.
func (s Search) Redact(failure error) error {
	if !s.LookedUp && len(s.Secrets) == 0 {
		return failure
	}
	text, t := failure.Error(), s.newTwin(nil)
	// The punctuation may be what the error is about.
	t.keeps = keepPunctuation
	var found redact.Found
	_, err := t.renderOnce()
	// A twin that fails in another place says nothing about this error.
	if err != nil && slices.Equal(location.FindAllString(text, -1), location.FindAllString(err.Error(), -1)) {
		for _, d := range redact.Differences(text, err.Error()) {
			found.Derived = append(found.Derived, text[d.Start:d.End])
		}
	}
	found.Values = slices.DeleteFunc(redact.Lines(slices.Concat(s.Secrets, t.lookedUp)...), t.isPublic)
	return errors.New(found.ForMessages().String(text))
}

// generators are the starts of the names of the template functions whose results are random.
var generators = []string{
	"randA", "randBytes", "randInt", "randNumeric", "uuidv4", "shuffle", "bcrypt", "htpasswd", "encryptAES",
	"genCA", "genPrivateKey", "genSelfSignedCert", "genSignedCert",
}

// generates reports whether the chart, or a template in the values, may call a random function.
func (s Search) generates() bool {
	given := []byte(strings.Join(values.Scalars(s.Values), "\n"))
	return slices.ContainsFunc(append(slices.Clip(s.Files), given), func(file []byte) bool {
		return slices.ContainsFunc(generators, func(name string) bool { return bytes.Contains(file, []byte(name)) })
	})
}

// copiedToSecrets returns the ordinary values that are the whole data of a Secret in the output.
func (s Search) copiedToSecrets(out Output) []string {
	data := slices.DeleteFunc(secretData(out), func(text string) bool { return len(text) < minCopied })
	return values.Among(s.Values, data)
}
