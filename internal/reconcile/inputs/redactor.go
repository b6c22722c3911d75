package inputs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/redact"
)

// maxMessage bounds text from elsewhere in a condition, an event or a record.
const maxMessage = 2000

// A Redactor hides the values that a Release reads from Secrets, and the secret text of its
// revisions. The zero value hides nothing.
type Redactor struct {
	*redact.Redactor
	// secrets are those of the Release's present inputs, and all includes them.
	secrets []string
	all     redact.Found
}

func newRedactor(secrets []string) Redactor {
	return Redactor{secrets: secrets}.With(redact.Found{Values: secrets})
}

// Clean makes text from elsewhere fit to show: redacted, and not too long.
func (r Redactor) Clean(text string) string { return Shorten(r.String(text)) }

// CleanAll cleans each text.
func (r Redactor) CleanAll(texts []string) (out []string) {
	for _, text := range texts {
		out = append(out, r.Clean(text))
	}
	return out
}

// Object returns an object's name as status shows it.
func (r Redactor) Object(ref manifest.Ref) common.Object {
	ref.Namespace, ref.Name = r.Clean(ref.Namespace), r.Clean(ref.Name)
	return common.Object(ref)
}

// Secrets returns the scalars that the Release's values and patches have from Secrets.
func (r Redactor) Secrets() []string { return r.secrets }

// With returns a Redactor that also hides what a rendering was found to hold.
func (r Redactor) With(found redact.Found) Redactor {
	r.all = r.all.With(found)
	r.Redactor = r.all.ForMessages()
	return r
}

// WithRevision returns a Redactor that also hides the secrets of a stored revision. Not every record
// lists them, so a value also counts where the present inputs have a Secret's in its place.
func (r Redactor) WithRevision(record *storage.Summary, present *Content) Redactor {
	found := *cmp.Or(record.Secrets, &redact.Found{})
	if len(r.secrets) > 0 && record.ValuesHash != present.ValuesHash {
		found.Values = slices.Concat(found.Values, values.Former(record.Values, present.Values, r.secrets))
	}
	return r.With(found)
}

// Shorten cuts the middle out of a long text, because a cause tends to stand last.
func Shorten(text string) string {
	if len(text) <= maxMessage {
		return text
	}
	const gap = " … "
	half := (maxMessage - len(gap)) / 2
	return strings.ToValidUTF8(text[:half]+gap+text[len(text)-half:], "")
}
