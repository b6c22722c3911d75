// Package render turns a chart and values into a manifest, hooks and notes, through
// the public API of Helm 3 or Helm 4. It writes to no cluster and opens no file or
// connection: what a chart needs from outside, it asks its caller for.
//
// A template can loop or allocate without end, so the provider calls this package
// only in the processes of package worker.
package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	// The image has no time zones of its own, and the function dateInZone needs them.
	_ "time/tzdata"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"

	"github.com/providerhelm/provider-helm/internal/clients/helm/patch"
	"github.com/providerhelm/provider-helm/internal/clients/helm/render/ignored"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/charset"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/redact"
)

// A Request is all that a rendering depends on, apart from what Outside fetches.
type Request struct {
	Version Version
	// Archive is a packaged chart that Inspect has accepted.
	Archive []byte
	Values  values.Values
	// ValuesFiles are clean paths in the chart. Their values lie between the chart's own and Values.
	ValuesFiles []string

	Release  manifest.Release
	Revision int
	// Install is false for an upgrade.
	Install      bool
	Capabilities Capabilities

	SkipSchemaValidation bool
	Patches              patch.Set
	CommonMetadata       manifest.Metadata

	// Secrets are the scalars of Values and Patches that came from Secrets.
	Secrets []string
	// Stored, if set, is searched for secrets in place of a new rendering. The Result has nothing else.
	Stored *Stored
}

// Capabilities are what templates are told of the cluster.
type Capabilities struct {
	GitVersion, Major, Minor string
	// Offline is true if the version is that of the flag --kube-version, and not a cluster's.
	Offline bool
	// APIVersions has the forms "group/version" and "group/version/Kind".
	APIVersions []string
	// Partial is true if one of those group versions does not answer, so that its kinds are unknown.
	Partial bool
}

// Outside fetches what a chart needs from the cluster or the network, as JSON.
type Outside struct {
	// Lookup returns nothing for an object or a list that does not exist.
	Lookup func(Lookup) ([]byte, error)
	// Schema fetches the HTTP or HTTPS URL that a values schema refers to.
	Schema func(url string) ([]byte, error)
}

// A Hook has the same form in the records of both Helms.
type Hook = release.Hook

// A Result is what a chart renders to.
type Result struct {
	// Manifest is the text that Helm stores, and Objects are those in it, in order.
	Manifest string
	Objects  []*manifest.Object
	Hooks    []*Hook
	Notes    string
	// Chart is the chart as the chosen Helm stores it in a record.
	Chart json.RawMessage
	// Warnings are sentences about inputs that have no effect.
	Warnings []string
	// IgnoredValues are the first of those that the chart cannot be reading.
	IgnoredValues []ignored.Value
	// Secrets is the secret text in the manifest, the hooks and the notes.
	Secrets redact.Found

	// files are what the templates have rendered, and docs are the documents made of them.
	files map[string]string
	docs  []*document
}

// A loadedChart is a chart whose dependencies and values Helm 3 or 4 has resolved.
type loadedChart struct {
	name string
	// unmetKubeVersion is the chart's kubeVersion, if the cluster does not meet it.
	unmetKubeVersion string
	tree             chartTree
	crds             []CRDFile
	values           values.Values

	execute func(lookupClients) (files map[string]string, err error)
	sort    func(files map[string]string) ([]*document, error)
	encode  func() ([]byte, error)
}

// A chartTree is a chart with its enabled subcharts.
type chartTree struct {
	name               string
	schema, valuesFile []byte
	subcharts          []chartTree
}

// load loads a chart. If inspect is set, it first gets the chart as it is packaged, in Helm 3's types, and
// the values that are given to it.
func load(r Request, inspect func(*chart.Chart, values.Values)) (*loadedChart, error) {
	if r.Version == Helm4 && inspect == nil && len(r.ValuesFiles) == 0 {
		return loadWithHelm4(r)
	}
	c, err := loadArchive(r.Archive)
	if err != nil {
		return nil, err
	}
	if r.Values, err = r.withValuesFiles(c); err != nil {
		return nil, err
	}
	if inspect != nil {
		inspect(c, r.Values)
	}
	if r.Version == Helm4 {
		return loadWithHelm4(r)
	}
	return loadWithHelm3(r, c)
}

// withValuesFiles returns the values as helm --values would make them, with the chart's files first.
func (r Request) withValuesFiles(c *chart.Chart) (values.Values, error) {
	if len(r.ValuesFiles) == 0 {
		return r.Values, nil
	}
	var docs []values.Document
	for i, name := range r.ValuesFiles {
		field := fmt.Sprintf("chart.valuesFiles[%d] (%s)", i, name)
		at := slices.IndexFunc(c.Raw, func(f *chart.File) bool { return f.Name == name })
		if at < 0 {
			return nil, errors.Errorf("%s: the chart has no such file: correct the path, or check that .helmignore keeps it", field)
		}
		docs = append(docs, values.Document{Field: field, Data: charset.Decode(c.Raw[at].Data)})
	}
	merged, _, err := values.Compose(docs, nil, values.Options{})
	if err == nil {
		values.Merge(merged, values.Copy(r.Values))
	}
	return merged, err
}

// Render renders a chart, and applies the patches and the common metadata. Its error
// quotes nothing that the chart has looked up in a Secret, or has made of one.
func Render(r Request, outside Outside) (*Result, error) {
	if r.Stored != nil {
		return searchStored(r, outside)
	}
	result := &Result{}
	var files [][]byte
	c, err := load(r, func(c *chart.Chart, given values.Values) {
		files = filesOf(c)
		if len(given) > 0 {
			result.IgnoredValues = ignoredValues(c, given)
		}
	})
	if err != nil {
		return nil, err
	}
	if err := c.validate(r, outside); err != nil {
		return nil, err
	}
	if c.unmetKubeVersion != "" {
		return nil, errors.Errorf("the chart needs kubeVersion %s, and the cluster runs %s", c.unmetKubeVersion, r.Capabilities.GitVersion)
	}
	lookups := newLookupClients(outside.Lookup)
	if err := result.execute(c, r, lookups, &Result{}); err != nil {
		return nil, r.search(files, lookups, &Result{}).Redact(err)
	}
	if r.Version != Helm4 {
		result.Warnings = append(result.Warnings, c.tree.unreadValues()...)
	}
	result.Secrets = r.search(files, lookups, result).Find(result.output())
	// This comes last, so that its megabytes are not held while a twin renders.
	if result.Chart, err = c.encode(); err != nil {
		return nil, errors.Wrap(err, "cannot encode the chart")
	}
	return result, nil
}

// execute runs the templates and the patches, and sets the manifest, the hooks and the notes.
// Files that come out as in the earlier result are not parsed again: they add only its docs.
func (r *Result) execute(c *loadedChart, request Request, lookups lookupClients, earlier *Result) error {
	files, err := c.execute(lookups)
	if err != nil {
		return err
	}
	const notesFile = "NOTES.txt"
	r.Notes = files[path.Join(c.name, "templates", notesFile)]
	for name := range files {
		if strings.HasSuffix(name, notesFile) {
			delete(files, name)
		}
	}
	r.files = maps.Clone(files)
	// A patch may need all the objects.
	if request.Patches.Empty() {
		maps.DeleteFunc(files, func(name, text string) bool { return earlier.files[name] == text })
		r.docs = slices.DeleteFunc(slices.Clone(earlier.docs), func(d *document) bool { return r.files[d.source] != earlier.files[d.source] })
	}
	docs, err := c.documents(files)
	if err != nil {
		return err
	}
	if docs, r.Warnings, err = c.patch(docs, request); err != nil {
		return err
	}
	r.docs = append(r.docs, docs...)
	return r.assemble(docs, request.CommonMetadata)
}

// HookObjects returns the objects of the hooks that can be parsed, in the process that has rendered them.
func (r *Result) HookObjects() (objs []*manifest.Object) {
	for _, d := range r.docs {
		if d.hook != nil {
			objs = append(objs, d.objects...)
		}
	}
	return objs
}

// unreadValues warns of each values.yaml that Helm 3 reads only in part.
func (t chartTree) unreadValues() (warnings []string) {
	if len(values.Document{Data: t.valuesFile}.Split()) > 1 {
		warnings = append(warnings, fmt.Sprintf("The values.yaml of the chart %s holds several YAML documents, and Helm 3 reads only the first: set helmVersion to 4 to read all.", t.name))
	}
	for _, sub := range t.subcharts {
		warnings = append(warnings, sub.unreadValues()...)
	}
	return warnings
}
