package render

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render/secret"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Stored is a rendering as a Helm record holds it.
type Stored struct {
	Manifest, Notes string
	Hooks           []*Hook
	// Chart lacks its subcharts. It is rendered if the Request has no Archive.
	Chart json.RawMessage
}

// search returns the search for the secrets of a rendering, which has had the given lookups and result.
func (r Request) search(files [][]byte, lookups lookupClients, result *Result) secret.Search {
	s := secret.Search{Files: files, Release: r.Release, Values: r.Values, Secrets: r.Secrets, Stored: r.Stored != nil}
	for l, answer := range lookups.answers {
		s.LookedUp = s.LookedUp || l.readsSecrets() && len(answer) > 0
	}
	s.Render = func(v values.Values, alter func([]byte) []byte) (secret.Output, error) {
		ask := func(l Lookup) ([]byte, error) {
			answer, err := lookups.answer(l)
			if l.readsSecrets() {
				answer = alter(answer)
			}
			return answer, err
		}
		r.Values = v
		c, err := r.loadTwin()
		if err != nil {
			return secret.Output{}, err
		}
		twin := &Result{}
		if err := twin.execute(c, r, newLookupClients(ask), result); err != nil {
			return secret.Output{}, err
		}
		return twin.output(), nil
	}
	return s
}

func (l Lookup) readsSecrets() bool { return strings.EqualFold(l.Kind, manifest.Secret.Kind) }

func (r Request) loadTwin() (*loadedChart, error) {
	if len(r.Archive) > 0 {
		return load(r, nil)
	}
	c, err := r.Stored.chart()
	if err != nil {
		return nil, err
	}
	return loadWithHelm3(r, c)
}

// searchStored finds the secrets of r.Stored.
func searchStored(r Request, outside Outside) (*Result, error) {
	c, err := r.Stored.chart()
	if len(r.Archive) > 0 {
		c, err = loadArchive(r.Archive)
	}
	if err != nil {
		return nil, err
	}
	stored, err := r.Stored.output()
	if err != nil {
		return nil, err
	}
	lacksSubcharts := len(r.Archive) == 0 && len(c.Metadata.Dependencies) > 0
	found := r.search(filesOf(c), newLookupClients(outside.Lookup), &Result{}).Find(stored)
	found.Unverified = found.Unverified || lacksSubcharts
	return &Result{Secrets: found}, nil
}

func (s *Stored) chart() (*chart.Chart, error) {
	c := &chart.Chart{}
	if json.Unmarshal(s.Chart, c) != nil || c.Metadata == nil {
		return nil, errors.New("cannot decode the chart in the Helm record")
	}
	// Both were decoded from JSON.
	defaults, _ := json.Marshal(c.Values)
	metadata, _ := json.Marshal(c.Metadata)
	c.Raw = slices.Concat(c.Templates, c.Files, []*chart.File{{Data: defaults}, {Data: metadata}, {Data: c.Schema}})
	return c, nil
}

// filesOf returns the files of a chart and its subcharts that can bear on what it renders.
func filesOf(c *chart.Chart) (files [][]byte) {
	for _, f := range c.Raw {
		folder, _, _ := strings.Cut(f.Name, "/")
		if folder != "charts" && folder != "crds" && path.Ext(f.Name) != ".md" {
			files = append(files, f.Data)
		}
	}
	for _, sub := range c.Dependencies() {
		files = append(files, filesOf(sub)...)
	}
	return files
}

func (s *Stored) output() (secret.Output, error) {
	objs, err := manifest.Parse(s.Manifest)
	if err != nil {
		return secret.Output{}, err
	}
	r := &Result{Notes: s.Notes, docs: []*document{{objects: objs}}}
	for _, h := range s.Hooks {
		objs, _ := manifest.Parse(h.Manifest)
		r.docs = append(r.docs, &document{text: h.Manifest, hook: h, objects: objs})
	}
	return r.output(), nil
}

func (r *Result) output() secret.Output {
	out := secret.Output{Texts: []string{r.Notes}}
	for _, d := range r.docs {
		if malformed := d.hook != nil && len(d.objects) == 0; malformed {
			out.Texts = append(out.Texts, d.text)
		}
		out.Objects = append(out.Objects, d.objects...)
	}
	return out
}
