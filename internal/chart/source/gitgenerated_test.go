package source

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/githost"
	"github.com/providerhelm/provider-helm/test/program"
)

// A generated repository has charts whose one object says which copy of them was rendered.
type generated struct {
	*rand.Rand
	host  *charthost.Host
	files map[string]string
	// incomplete are the charts that lack a dependency, innermost first. held has, for each, the names of those that it has.
	incomplete []string
	held       map[string][]string
	names      int
}

func marked(name, version, copyName string) charthost.Chart {
	return charthost.Chart{Name: name, Version: version, Templates: map[string]string{
		"a.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Chart.Name }}"}, data: {version: "{{ .Chart.Version }}", copy: ` + copyName + `}}`,
	}}
}

// chart adds a chart's folder, with dependencies of every sort.
func (g *generated) chart(dir, name string, depth int) {
	maps.Copy(g.files, marked(name, "1.0.0", "folder").Folder(dir))
	var entries []string
	missing := false
	for range g.IntN(5 - 2*depth) {
		g.names++
		sub := fmt.Sprint("sub", g.names)
		repository := []string{"", g.host.URL, "file://" + strings.Repeat("../", strings.Count(dir, "/")+1) + "lib/" + sub}[g.IntN(3)]
		g.host.Add(marked(sub, "1.0.0", "downloaded"))
		if strings.HasPrefix(repository, "file://") {
			g.chart("lib/"+sub, sub, depth+1)
		}
		switch held := g.IntN(3); {
		case held == 0 && repository != "":
			missing = true
		case held == 1:
			g.files[path.Join(dir, "charts", sub+"-1.0.0.tgz")] = string(marked(sub, "1.0.0", "archive").Archive())
			g.held[dir] = append(g.held[dir], sub)
			// helm dependency build wants a folder for a dependency with no repository.
			if repository == "" {
				continue
			}
		default:
			g.chart(path.Join(dir, "charts", sub), sub, depth+1)
			g.held[dir] = append(g.held[dir], sub)
		}
		entry := fmt.Sprintf("{name: %s, version: %s, repository: %q", sub, []string{"1.0.0", "1.x"}[g.IntN(2)], repository)
		entries = append(entries, entry+"}")
		if g.IntN(3) == 0 {
			entries = append(entries, entry+", alias: again-"+sub+"}")
		}
	}
	g.files[path.Join(dir, "Chart.yaml")] = fmt.Sprintf("{apiVersion: v2, name: %s, version: 1.0.0, dependencies: [%s]}", name, strings.Join(entries, ", "))
	if missing {
		g.incomplete = append(g.incomplete, dir)
	}
}

// The oracle is helm template on a clone. Where something is missing, helm dependency build adds it, and what
// that command has replaced or doubled of the commit's own subcharts is put back.
func TestGeneratedRepositoriesDeployWhatHelmRenders(t *testing.T) {
	t.Parallel()
	count := uint64(6)
	if os.Getenv("ORACLE") == "all" {
		count = 60
	}
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			h, helm := githost.New(t), program.New(t, []string{"helm3", "helm4"}[seed%2])
			g := &generated{Rand: rand.New(rand.NewPCG(seed, 1)), host: charthost.New(t, charthost.Options{}), files: map[string]string{}, held: map[string][]string{}}
			for len(g.files) < 8 {
				g.files, g.incomplete, g.held = map[string]string{}, nil, map[string][]string{}
				g.chart("web", "web", 0)
			}
			h.Commit(g.files)
			h.Git.Run(t, "config", "uploadpack.allowFilter", fmt.Sprint(g.IntN(2) == 0))
			clone := filepath.Join(helm.Dir, "clone")
			h.Git.Run(t, "clone", "--quiet", ".", clone)
			helm.Run(t, "repo", "add", "test", g.host.URL)
			for _, dir := range g.incomplete {
				helm.Run(t, "dependency", "build", "--skip-refresh", filepath.Join(clone, dir))
				for _, name := range g.held[dir] {
					check(t, os.RemoveAll(filepath.Join(clone, dir, "charts", name+"-1.0.0.tgz")))
				}
				h.Git.Run(t, "-C", clone, "checkout", "--quiet", ".")
				if lock, err := os.ReadFile(filepath.Join(clone, dir, "Chart.lock")); err == nil && g.IntN(2) == 0 {
					h.Commit(map[string]string{path.Join(dir, "Chart.lock"): string(lock)})
				}
			}

			access := gitAccess(t, h)
			access.PlainHTTP = true
			ours, again := mustFetch(t, NewFetcher(Options{}), inGit(h.HTTPS, "", "web"), access, anyAge), mustFetch(t, NewFetcher(Options{}), inGit(h.SSH, "", "web"), access, anyAge)
			if ours.Content != again.Content || ours.OwnContent != again.OwnContent {
				t.Error("the same commit gave other content")
			}
			check(t, os.WriteFile(filepath.Join(helm.Dir, "ours.tgz"), ours.Data, 0o600))
			render := func(chart string) []string {
				return slices.Sorted(strings.SplitSeq(strings.TrimSpace(helm.Run(t, "template", chart))+"\n", "---\n"))
			}
			if diff := cmp.Diff(render(filepath.Join(clone, "web")), render("ours.tgz")); diff != "" {
				t.Errorf("-helm, +ours:\n%s\nfiles: %v", diff, slices.Sorted(maps.Keys(g.files)))
			}
		})
	}
}
