package source

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/providerhelm/provider-helm/internal/chart/git"
	"github.com/providerhelm/provider-helm/internal/chart/loader"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
)

// One commit gives one chart: what it holds in charts/ is deployed, once, and only what is missing is built.
// Helm tells subcharts apart by name and version alone, and loads them in a random order. So each dependency
// is bound to one subchart here, and whatever would be left to chance is settled or refused.

// maxNameBytes bounds the paths in the archive. A subchart's name is a part of all of its paths.
const maxNameBytes = 8 * mebibyte

// A subchart is one entry of a chart's charts folder.
type subchart struct {
	name, version string
	// entry is its name in that folder.
	entry string
	// One of these is set, unless it is an archive in the commit.
	folder   *chartFolder
	download []byte
	// builtFrom is the repository or the folder that it was built from. It is empty if the commit holds it.
	builtFrom string
	renamed   bool
}

func (s *subchart) satisfies(d loader.Dependency) bool {
	return s.name == d.Name && (d.Range == "" || reference.Satisfies(s.version, d.Range))
}

// add puts a chart and its subcharts into the archive below prefix. dependents are the folders of the charts that led to it.
func (p *packager) add(ctx context.Context, c chartFolder, prefix string, dependents []string) error {
	if slices.Contains(dependents, c.path) {
		return errors.Errorf("%.200q depends on itself", c.path)
	}
	for name, file := range c.files {
		if p.nameBytes += len(prefix) + len(name); p.nameBytes > maxNameBytes {
			return errors.Errorf("the paths of the chart's files take more than the limit of %s", loader.ByteSize(maxNameBytes))
		}
		p.own[prefix+name] = file
	}
	held, err := p.heldSubcharts(ctx, c)
	if err != nil {
		return err
	}
	all, bound := slices.Clone(held), make([]*subchart, len(c.Dependencies))
	for i, d := range c.Dependencies {
		if bound[i], err = p.subchartFor(ctx, c, prefix, d, all); err != nil {
			return p.dependencyError(d.Name, err)
		}
		if bound[i] != nil && !slices.Contains(all, bound[i]) {
			all = append(all, bound[i])
		}
	}
	if all, err = p.withoutReplaced(c, prefix, all, bound); err != nil {
		return err
	}
	if err := p.settle(c, prefix, all, bound); err != nil {
		return err
	}

	for _, s := range all {
		if err := p.addSubchart(ctx, s, prefix+"charts/"+s.entry, append(slices.Clone(dependents), c.path)); err != nil {
			return p.dependencyError(s.name, err)
		}
	}
	return nil
}

// dependencyError keeps most causes as text, or a dependency that is missing would pass for a commit that is.
func (p *packager) dependencyError(name string, err error) error {
	if errors.Is(err, git.ErrNoFilters) {
		return err
	}
	return errors.Errorf("cannot get its dependency %.100q: %s", name, p.explain(err))
}

func (p *packager) addSubchart(ctx context.Context, s *subchart, at string, dependents []string) error {
	if s.download != nil {
		p.downloaded[at] = s.download
	}
	if s.folder == nil {
		return nil
	}
	folder := *s.folder
	if s.renamed {
		folder.Metadata = folder.Rewrite(func(m *chart.Metadata) { m.Name = s.name })
		p.rewriteMetadata(at+"/", folder.Metadata)
	}
	return p.add(ctx, folder, at+"/", dependents)
}

func (p *packager) rewriteMetadata(prefix string, text []byte) {
	// The text has the dependencies of a chart with apiVersion v1 too.
	p.rewritten[prefix+chartFile], p.rewritten[prefix+"requirements.yaml"] = text, nil
}

func (p *packager) countSubchart() error {
	if p.subcharts++; p.subcharts > loader.MaxDependencies {
		return errors.Errorf("the chart and its subcharts have more than the limit of %d dependencies", loader.MaxDependencies)
	}
	return nil
}

// heldSubcharts returns those that Helm would load from the chart's charts folder.
func (p *packager) heldSubcharts(ctx context.Context, c chartFolder) (held []*subchart, err error) {
	entries := map[string]map[string]git.Node{}
	for name, file := range c.files {
		rest, inCharts := strings.CutPrefix(name, "charts/")
		entry, within, _ := strings.Cut(rest, "/")
		if !inCharts || strings.HasPrefix(entry, "_") || strings.HasPrefix(entry, ".") || within == "" && path.Ext(entry) != ".tgz" {
			continue
		}
		if entries[entry] == nil {
			entries[entry] = map[string]git.Node{}
		}
		entries[entry][within] = file
	}
	for _, entry := range slices.Sorted(maps.Keys(entries)) {
		s, err := p.readSubchart(ctx, path.Join(c.path, "charts", entry), entries[entry])
		if err != nil {
			return nil, errors.Wrapf(err, "cannot read %.200q", path.Join(c.path, "charts", entry))
		}
		s.entry = entry
		held = append(held, s)
	}
	return held, nil
}

// readSubchart reads a folder of files, or an archive, whose one file has no name.
func (p *packager) readSubchart(ctx context.Context, at string, files map[string]git.Node) (*subchart, error) {
	if err := p.countSubchart(); err != nil {
		return nil, err
	}
	file, isArchive := files[""]
	if !isArchive {
		folder, err := p.withRequirements(ctx, chartFolder{path: at, files: files})
		return &subchart{name: folder.Name, version: folder.Version, folder: &folder}, err
	}
	var data []byte
	err := p.expand(ctx, func() (err error) {
		data, err = p.files.Read(file)
		return err
	})
	if err != nil {
		return nil, err
	}
	info, err := p.parser().Inspect(ctx, data, p.options.MaxUnpackedBytes)
	return &subchart{name: info.Name, version: info.Version}, err
}

// subchartFor returns the subchart of a dependency: one that the commit holds, or else one that is built, which may
// be among those so far. It returns nil if there is none and no way to build it.
func (p *packager) subchartFor(ctx context.Context, c chartFolder, prefix string, d loader.Dependency, known []*subchart) (*subchart, error) {
	held := slices.DeleteFunc(slices.Clone(known), func(s *subchart) bool { return s.builtFrom != "" || !s.satisfies(d) })
	switch {
	case len(held) > 1:
		return nil, errors.Errorf("both %.100q and %.100q in its charts folder match: remove one", held[0].entry, held[1].entry)
	case len(held) == 1:
		return held[0], nil
	case d.Repository == "":
		return nil, nil
	case c.StaleLock:
		return nil, errors.New("the lock file is out of date: run helm dependency update, and commit the lock file")
	}
	if err := p.countSubchart(); err != nil {
		return nil, err
	}
	built, err := p.build(ctx, c, prefix, d)
	if err != nil {
		return nil, err
	}
	// A chart that is used twice, under two aliases, is packaged once.
	if i := slices.IndexFunc(known, func(s *subchart) bool {
		return s.builtFrom == built.builtFrom && s.name == built.name && s.version == built.version
	}); i >= 0 {
		return known[i], nil
	}
	return built, nil
}

// withoutReplaced leaves out each archive in the commit that is another version of a dependency which has
// been built, as helm dependency build does. It refuses any other such subchart.
func (p *packager) withoutReplaced(c chartFolder, prefix string, all, bound []*subchart) (kept []*subchart, _ error) {
	for _, s := range all {
		i := slices.IndexFunc(c.Dependencies, func(d loader.Dependency) bool { return d.Name == s.name })
		switch {
		case i < 0 || slices.Contains(bound, s):
			kept = append(kept, s)
		case s.folder == nil && bound[i] != nil:
			delete(p.own, prefix+"charts/"+s.entry)
		default:
			return nil, errVersion(path.Join(c.path, "charts", s.entry), s, c.Dependencies[i].Range)
		}
	}
	return kept, nil
}

func errVersion(at string, s *subchart, wanted string) error {
	return errors.Errorf("%.200q holds %.100s %.100s, but the version %.100q is asked for: correct Chart.yaml, and run helm dependency update", at, s.name, s.version, wanted)
}

// settle makes Helm find the bound subchart for each dependency. Where it might find another, the chart's
// Chart.yaml gets the exact version. If that is the same too, the subchart is named by its alias, as Helm would name it.
func (p *packager) settle(c chartFolder, prefix string, all, bound []*subchart) error {
	edited := false
	for i, s := range bound {
		d := c.Dependencies[i]
		if s == nil || !slices.ContainsFunc(all, func(other *subchart) bool { return other != s && other.satisfies(d) }) {
			continue
		}
		edited = true
		hasTwin := slices.ContainsFunc(all, func(other *subchart) bool { return other != s && other.name == s.name && other.version == s.version })
		if hasTwin && s.folder != nil && d.Alias != "" {
			s.name, s.entry, s.renamed = d.Alias, d.Alias+"-"+s.version, true
		}
	}

	// Helm renders a subchart under its alias or else its name, and finds it by its name and version.
	names := map[string]*subchart{}
	for _, s := range all {
		keys := []string{s.name + " " + s.version}
		for i, d := range c.Dependencies {
			if bound[i] == s {
				keys = append(keys, cmp.Or(d.Alias, s.name))
			}
		}
		if !slices.Contains(bound, s) {
			keys = append(keys, s.name)
		}
		for _, key := range keys {
			if other := names[key]; other != nil && other != s {
				return errors.Errorf("%.200q has two subcharts that Helm cannot tell apart, %.100q and %.100q: remove or rename one", c.path, other.entry, s.entry)
			}
			names[key] = s
		}
	}

	if edited {
		p.rewriteMetadata(prefix, c.Rewrite(func(m *chart.Metadata) {
			for i, s := range bound {
				if s != nil {
					m.Dependencies[i].Name, m.Dependencies[i].Version = s.name, s.version
				}
			}
		}))
	}
	return nil
}
