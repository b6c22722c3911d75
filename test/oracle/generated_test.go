package oracle

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestGeneratedSequences(t *testing.T) {
	count := 5
	if everything() {
		count = 60
	}
	scenarios := map[string]scenario{}
	for i := range count {
		// Each quirk is in one sequence of five, so that it excuses no other.
		g := generator{Rand: rand.New(rand.NewPCG(seed(t), uint64(i))), quirk: quirk(i % int(quirks))}
		scenarios[strconv.Itoa(i)] = g.sequence()
	}
	runAll(t, scenarios)
}

// A quirk is something in a sequence on which we differ from the CLIs.
type quirk int

const (
	plain quirk = iota
	repeatedKeys
	unknownFields
	leftHooks
	failedRevisions
	quirks
)

var excuses = map[quirk][]intention{
	repeatedKeys: {{row: "A list whose key repeats", paths: outcome + "|" + container + "/(env|ports)|objects/Service web/spec/ports"}},
	unknownFields: {
		{row: "An unknown field", paths: outcome, cli: harness.Helm3},
		{row: "After an object cannot be created", paths: "objects/Widget w|order", cli: harness.Helm4},
		{row: "What a failed revision made", paths: "objects/ConfigMap sometimes", cli: harness.Helm4},
		{row: "A failed revision's state", paths: `records/\d+/(info|secret/labels)/status`, cli: harness.Helm4},
	},
	leftHooks: {{row: "A hook that an earlier run left", paths: outcome + "|order|objects/ConfigMap hook-."}},
	failedRevisions: {
		{row: "What a failed revision made", paths: "objects/(Deployment|Service|Widget|ConfigMap) [a-z]+"},
		// What it left can make the next revision invalid.
		{row: "What a failed revision made", paths: outcome, cli: harness.Helm3},
	},
}

type generator struct {
	*rand.Rand
	quirk quirk
}

func (g generator) sequence() scenario {
	var s scenario
	good := []int{1}
	for revision := 1; revision <= 4; revision++ {
		st := step{action: upgrade(g.documents(revision)...), mayFail: g.quirk == unknownFields, check: asIfCreated}
		switch {
		case revision == 1:
			st.verb = "install"
			for _, in := range excuses[g.quirk] {
				in.possible = true
				st.intended = append(st.intended, in)
			}
		case g.quirk == failedRevisions && revision == 2:
			st = step{action: upgrade(append(g.documents(revision), refused)...), fails: "schedule"}
		case g.quirk != unknownFields && g.IntN(4) == 0:
			st.action = rollback(pick(g, good...))
		default:
			good = append(good, revision)
		}
		s.steps = append(s.steps, st)
	}
	s.steps = append(s.steps, step{action: test}, step{action: uninstall})
	return s
}

// The steps of the generated sequences, which have no CLI beside them here.
func TestADryRunPredictsTheRealRunAndASecondRunChangesNothing(t *testing.T) {
	t.Parallel()
	count := 4
	if everything() {
		count = 40
	}
	for i := range count {
		cli := clis[i%len(clis)]
		t.Run(fmt.Sprint(i, "/", cli), func(t *testing.T) {
			t.Parallel()
			_, cluster := clusters(t)
			c := newClient(t, engineOf(cli), cluster, newNamespace(t, cluster))
			c.skipHooks = true
			g := generator{Rand: rand.New(rand.NewPCG(seed(t), uint64(i))), quirk: []quirk{plain, repeatedKeys}[i/2%2]}
			for n, verb := range []string{"install", "upgrade", "upgrade", "upgrade"} {
				a := action{verb: verb, chart: chartOf(g.documents(n)...)}
				harness.Must(t, c.doAsPredicted(fmt.Sprint("step ", n), a))

				before := c.resourceVersions()
				a.verb = "upgrade"
				harness.Must(t, c.do(a))
				if diff := cmp.Diff(before, c.resourceVersions()); diff != "" {
					t.Errorf("step %d, run again, wrote objects: %s", n, diff)
				}
			}
			harness.Must(t, c.doAsPredicted("the rollback", rollback(1)))
			harness.Must(t, c.doAsPredicted("the uninstall", uninstall))
		})
	}
}

func (c *client) resourceVersions() map[harness.Ref]string {
	versions := map[harness.Ref]string{}
	for _, ref := range c.listed() {
		versions[ref] = c.cluster.Get(c.t, ref).GetResourceVersion()
	}
	return versions
}

// asIfCreated checks that each object is what the server would make of the manifest
// if it were new. That also judges the places where the CLI is no oracle.
func asIfCreated(c *client) {
	for _, o := range c.deployed() {
		// A Secret keeps the keys of an earlier stringData.
		if o.GetKind() == "Secret" {
			continue
		}
		fresh := &harness.Object{Unstructured: *o.DeepCopy()}
		fresh.SetName("fresh")
		harness.Must(c.t, c.cluster.Client.Create(c.t.Context(), &fresh.Unstructured, kclient.DryRunAll, kclient.FieldValidation("Ignore")))
		want, got := withoutChance(fresh), withoutChance(c.get(o.GetAPIVersion(), o.GetKind(), o.GetName()))
		for _, field := range []string{"spec", "data"} {
			for _, d := range compare(o.GetKind()+"/"+field, want[field], got[field]) {
				c.t.Errorf("against a new object: %s", d)
			}
		}
	}
}

func pick[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

// field returns a field that is absent, null or one of the values.
func (g generator) field(name string, values ...string) string {
	switch g.IntN(5) {
	case 0, 1:
		return ""
	case 2:
		return name + ": null,"
	default:
		return name + ": " + pick(g, values...) + ","
	}
}

// some returns at least one of the items, in any order.
func (g generator) some(items ...string) string {
	items = slices.Clone(items)
	g.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return strings.Join(items[:1+g.IntN(len(items))], ",")
}

func (g generator) variable(name string) string {
	return fmt.Sprintf("{name: %s, %s}", name, pick(g, "value: a", "value: b", "valueFrom: {fieldRef: {fieldPath: metadata.name}}"))
}

func (g generator) documents(revision int) []string {
	variables := []string{g.variable("A"), g.variable("B"), g.variable("C")}
	ports := []string{"{name: a, port: 80}", "{name: b, port: 53, protocol: UDP}", "{name: c, port: 443}"}
	containerPorts := []string{"{containerPort: 80}", "{containerPort: 53, protocol: UDP}"}
	unknown := ""
	switch g.quirk {
	case repeatedKeys:
		variables = append(variables, g.variable("A"), g.variable("A"))
		ports, containerPorts = append(ports, "{name: d, port: 53}", "{name: e, port: 443, protocol: UDP}"), append(containerPorts, "{containerPort: 53}")
	case unknownFields:
		unknown = pick(g, "", "", "resource: {a: 1},", "resource: {a: 2},", "arg: [a],")
	default:
	}

	docs := []string{
		configMap("main", fmt.Sprintf("revision: r%d, %s", revision, g.some("a: "+pick(g, "x", "z"), "b: b", "c: c"))),
		deployment(
			g.field("replicas", "0", "3")+g.field("minReadySeconds", "1", "2"),
			g.field("nodeSelector", "{a: a}", "{a: b, c: d}")+g.field("tolerations", "[{key: a, operator: Exists}]", "[{key: b, value: b}, {key: a, value: a}]")+
				g.field("volumes", "[{name: a, emptyDir: {}}]", "[{name: b, emptyDir: {}}, {name: a, secret: {secretName: a}}]"),
			unknown+g.field("args", "[a]", "[b, a]")+g.field("resources", "{limits: {cpu: 0.5}}", "{limits: {memory: 1Gi}, requests: {cpu: 1}}")+
				pick(g, "", "ports: ["+g.some(containerPorts...)+"],")+"env: ["+g.some(variables...)+"],"),
		service(g.some(ports...)),
	}
	if g.IntN(4) > 0 {
		docs = append(docs, widget(pick(g, "", "size: 1,", "size: 2,")+pick(g, "", "tags: ["+g.some("a", "b", "c")+"],")+
			pick(g, "", "settings: {"+g.some("a: a", "b: b")+"},")+"parts: ["+g.some("{id: a}", "{id: b, weight: 2}", "{id: c}")+"]"))
	}
	if g.IntN(2) == 0 {
		docs = append(docs, configMap("sometimes", "a: a"))
	}

	policies := []string{"", "before-hook-creation", "before-hook-creation,hook-succeeded", "before-hook-creation,hook-failed"}
	if g.quirk == leftHooks {
		policies = append(policies, "hook-succeeded", "hook-failed", "hook-failed", "hook-succeeded,hook-failed")
	}
	for _, name := range []string{"hook-a", "hook-b", "hook-c"} {
		events := g.some("pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback", "pre-delete", "post-delete", "test")
		docs = append(docs, configMap(name+hook(events, pick(g, policies...), g.IntN(3)-1), fmt.Sprintf("r%d: a", revision)))
	}
	return docs
}
