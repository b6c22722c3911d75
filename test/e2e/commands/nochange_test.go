package commands

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/cli/forecast"
	"github.com/providerhelm/provider-helm/test/harness"
)

// A repository is the files of a small fleet on two clusters, which a test edits at random. Each
// Release is named as its Helm release, and those that start with "part" are composed.
type repository struct {
	c         *harness.Case
	random    *rand.Rand
	composite composite
	// charts are two versions, and the first once more at another address.
	charts []string

	// releases holds the fields of each, by the name of the field.
	releases                 map[string]map[string]string
	values, password, config string

	// applied are the Releases on the control plane.
	applied map[string]*harness.Release
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// edit makes one change to the files. Many change no target, and some not even a file.
func (p *repository) edit() (description string) {
	name := pick(p.random, "web", "api", "part-one", "part-two")
	fields, exists := p.releases[name]
	set := func(field string, choices ...string) string {
		fields[field] = pick(p.random, choices...)
		return fmt.Sprintf("%s: %s is %q", name, field, fields[field])
	}
	switch n := p.random.IntN(14); {
	case n < 2:
		p.values = pick(p.random, "", "message: a", "message: 'a' # the same", "message: b")
		return fmt.Sprintf("the ConfigMap has %q", p.values)
	case n == 2:
		p.password = pick(p.random, "first-password", "second-password")
		return "the Secret has " + p.password
	case n == 3:
		p.config = pick(p.random, "", "chartMirrors: [{prefix: 'https://charts.example.org', replacement: 'oci://127.0.0.1/charts'}]")
		return fmt.Sprintf("the config has %q", p.config)
	case !exists:
		p.add(name)
		return name + " is added"
	case n < 6:
		delete(p.releases, name)
		return name + " is removed"
	case n < 8:
		return set("chart", p.charts...)
	case n < 10:
		return set("values", "", "values: {message: a}", "set: [{name: message, value: a}]", "valuesFrom: [{configMapKeyRef: {name: values, optional: true}}]",
			"set: [{name: message, valueFrom: {secretKeyRef: {name: login}}}]")
	case n == 10:
		return set("installed", "", "installed: true", "installed: false")
	case n == 11:
		return set("drift", "", "driftDetection: {mode: Warn}", "driftDetection: {mode: Correct}")
	case n == 12:
		return set("other", "", "waitTimeout: 7m", "maxHistory: 50", "commonMetadata: {labels: {team: shop}}")
	default:
		return set("policies", "", "managementPolicies: [Observe, Create, Update]")
	}
}

func (p *repository) add(name string) {
	p.releases[name] = map[string]string{"chart": p.charts[0], "values": "valuesFrom: [{configMapKeyRef: {name: values, optional: true}}]"}
}

func (p *repository) clusterOf(name string) (config string, _ *harness.Cluster) {
	if name == "api" || name == "part-two" {
		return "${NS}-second", p.c.Control
	}
	return "${NS}", p.c.Target
}

func (p *repository) spec(name string) string {
	var fields []string
	for _, field := range []string{"chart", "values", "installed", "drift", "other"} {
		if text := p.releases[name][field]; text != "" {
			fields = append(fields, text)
		}
	}
	config, _ := p.clusterOf(name)
	if p.releases[name]["installed"] == "installed: false" {
		// Without the policy Delete, the uninstall would wait for a person. Waits have tests of their own.
		return specOf(config, fields...)
	}
	return strings.TrimSuffix(specOf(config, fields...), "}") + ", " + p.releases[name]["policies"] + "}"
}

func isComposed(name string) bool { return strings.HasPrefix(name, "part") }

// files returns the manifests by file name.
func (p *repository) files() map[string]string {
	c, parts := p.c, map[string]string{}
	all := map[string]string{"secret": secretOf(c, "login", map[string]string{"value": p.password}), "config": configOf(c, "${NS}", "${NS}", p.config)}
	if p.values != "" {
		all["values"] = valuesOf(c, p.values)
	}
	for name := range p.releases {
		if isComposed(name) {
			parts[name] = p.spec(name)
			continue
		}
		all[name] = c.Expand(fmt.Sprintf(`{apiVersion: helm.m.crossplane.io/v1beta1, kind: Release, metadata: {name: %s, namespace: "${NS}"}, spec: %s}`+"\n", name, p.spec(name)))
	}
	all["composite"] = p.composite.render(parts)
	return all
}

// apply does what kubectl apply --prune and Crossplane would.
func (p *repository) apply() {
	c, files := p.c, p.files()
	for name, r := range p.applied {
		if p.releases[name] == nil {
			r.Delete()
			r.Wait(harness.Gone)
			delete(p.applied, name)
		}
	}
	c.Secret("login", map[string]string{"value": p.password})
	c.Control.Apply(c.T, files["config"])
	if values := c.Ref("v1", "ConfigMap", "values"); p.values != "" {
		c.Control.Apply(c.T, files["values"])
	} else if c.Control.Get(c.T, values) != nil {
		c.Control.Delete(c.T, values)
	}
	for name := range p.releases {
		if isComposed(name) {
			p.applied[name] = p.composite.compose(name, p.spec(name))
		} else {
			p.applied[name] = applyRelease(c, files[name])
		}
	}
}

// targets returns, by Helm release, a text that changes with its object and its revisions.
func (p *repository) targets() map[string]string {
	all := map[string]string{}
	for _, name := range []string{"web", "api", "part-one", "part-two"} {
		_, cluster := p.clusterOf(name)
		all[name] = fmt.Sprint(cluster.HelmStates(p.c.T, p.c.Namespace, name))
		if o := cluster.Get(p.c.T, p.c.Ref("v1", "ConfigMap", name)); o != nil {
			all[name] += " " + o.GetResourceVersion()
		}
	}
	return all
}

// editByHand makes drift that no Release corrects yet.
func (p *repository) editByHand() {
	name := pick(p.random, "web", "api", "part-one", "part-two")
	_, cluster := p.clusterOf(name)
	if o := p.c.Ref("v1", "ConfigMap", name); !strings.Contains(p.releases[name]["drift"], "Correct") && cluster.Get(p.c.T, o) != nil {
		cluster.Patch(p.c.T, o, "data: {version: edited}")
	}
}

// foretell returns the exit code of diff, and the Helm releases that it says would change. The input is either
// all files, or only those that have changed. A composite needs no base.
func (p *repository) foretell(before map[string]string) (code int, changing []string) {
	after, onlyChanged := p.files(), p.random.IntN(2) == 0
	input, base := []string{after["secret"]}, []string{""}
	for _, name := range []string{"config", "values", "web", "api", "composite"} {
		if onlyChanged && before[name] == after[name] {
			continue
		}
		input = append(input, after[name])
		if name != "composite" {
			base = append(base, before[name])
		}
	}
	out := runDiff(p.c, strings.Join(input, "---\n"), "--base", write(p.c.T, "base.yaml", strings.Join(base, "---\n")), "-o", "json")
	var diffs []forecast.Diff
	if err := json.Unmarshal([]byte(out.Stdout), &diffs); err != nil || out.Code == 1 {
		p.c.T.Fatalf("diff failed: %s%s", out.Stdout, out.Stderr)
	}
	helmNames := map[string]string{}
	for _, part := range []string{"part-one", "part-two"} {
		for _, uid := range []string{p.composite.uid, "made-up"} {
			helmNames[decode(p.c.T, p.composite.release(part, "{}", uid)).GetName()] = part
		}
	}
	helmNames["web"], helmNames["api"] = "web", "api"
	for _, d := range diffs {
		if d.Changes {
			changing = append(changing, helmNames[d.Name])
		}
	}
	slices.Sort(changing)
	return out.Code, changing
}

func TestADiffExitsWithZeroExactlyWhenNoTargetWouldChange(t *testing.T) {
	t.Parallel()
	seeds, steps := 2, 8
	if os.Getenv("DIFFS") == "all" {
		seeds, steps = 10, 30
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("Seed", seed), func(t *testing.T) {
			t.Parallel()
			c, first := harness.New(t), chartOf("1.0.0", messageChart)
			c.ProviderConfigs(c.Namespace+"-second", c.Control.Kubeconfig())
			p := &repository{
				c: c, random: rand.New(rand.NewPCG(seed, 0)), composite: newComposite(c, "fleet", ""),
				charts:   []string{serve(t, first), serve(t, chartOf("2.0.0", messageChart)), serve(t, first)},
				releases: map[string]map[string]string{}, applied: map[string]*harness.Release{}, values: "message: a", password: "first-password",
			}
			for _, name := range []string{"web", "api", "part-one", "part-two"} {
				p.add(name)
			}
			p.apply()
			p.settle()
			for range steps {
				p.step()
			}
			last := p.targets()
			harness.Consistently(t, time.Second, func() error { return sameTargets(last, p.targets()) })
		})
	}
}

func (p *repository) settle() {
	for _, r := range p.applied {
		r.Wait(harness.Ready)
	}
}

// step edits the files, and requires that applying them changes the Helm releases that diff has named, and no other.
func (p *repository) step() {
	t := p.c.T
	if p.random.IntN(3) == 0 {
		p.editByHand()
	}
	files, before := p.files(), p.targets()
	var description string
	for maps.Equal(files, p.files()) {
		description = p.edit()
	}
	code, foretold := p.foretell(files)
	t.Logf("%s: exit code %d for %v", description, code, foretold)
	// This also catches a change that the last step was too quick to see.
	harness.Must(t, sameTargets(before, p.targets()))

	p.apply()
	harness.Eventually(t, func() error {
		p.settle()
		now := p.targets()
		changed := slices.DeleteFunc(slices.Sorted(maps.Keys(now)), func(name string) bool { return now[name] == before[name] })
		if !slices.Equal(changed, foretold) || (code == 0) != (len(changed) == 0) {
			return errors.Errorf("%s: diff exits with %d for %v, but %v changed", description, code, foretold, changed)
		}
		return p.atRest(now)
	})
}

// atRest reports an error while a Release has yet to finish, or to report, a revision.
func (p *repository) atRest(targets map[string]string) error {
	if strings.Contains(fmt.Sprint(targets), "pending") {
		return errors.Errorf("a revision is pending: %v", targets)
	}
	p.settle()
	return sameTargets(targets, p.targets())
}

func sameTargets(before, after map[string]string) error {
	if difference := cmp.Diff(before, after); difference != "" {
		return errors.Errorf("a target has changed unforetold:\n%s", difference)
	}
	return nil
}
