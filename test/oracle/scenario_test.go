package oracle

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// A scenario is a sequence of steps, of which the first installs.
type scenario struct {
	steps []step
	// only limits it to one CLI.
	only harness.CLI
	// ignore is the Release's driftDetection.ignore.
	ignore []manifest.Ignore
	// force is the Release's ssaForceConflicts.
	force bool
	// retainData is the default dataPolicy, Retain. Other scenarios run with Delete.
	retainData bool
	// timeout, if set, is our side's waitTimeout.
	timeout time.Duration
	// random matches text that the chart makes up anew each time.
	random string
}

// A step is an action, and what is expected of it beyond agreeing with the CLI.
type step struct {
	action
	// chartFor, if set, makes the action's chart for the trial's namespace.
	chartFor func(namespace string) []byte
	// before does something else first, on both sides.
	before func(place)
	// intended are the differences from the CLI that begin here. They may last.
	intended []intention

	// fails is part of our error, if the step fails on our side.
	fails string
	// mayFail leaves it to the CLI to say whether it does.
	mayFail bool
	// warns is part of one of our warnings, and drifts of what a drift check finds.
	warns, drifts string
	// holds gives values on our side by "Kind name field". An object that is gone has
	// the name "".
	holds map[string]string
	// check looks at our side after a step that succeeded.
	check func(*client)
}

// An intention excuses differences whose path matches a pattern, by naming a row of
// the manual's table.
type intention struct {
	row, paths string
	// cli limits it to one.
	cli harness.CLI
	// possible is true if it need not show.
	possible bool
}

// Once the outcomes differ, so does all that follows, and the CLI's side stops.
const outcome = "outcome"

func differs(row, paths string) []intention { return []intention{{row: row, paths: paths}} }

func differsIn(cli harness.CLI, row, paths string) []intention {
	return []intention{{row: row, paths: paths, cli: cli}}
}

// always are the differences of every scenario.
var always = []intention{
	{row: "Labels on the record", paths: `records/\d+/secret/labels/helm.crossplane.io/.*`, possible: true},
	{row: "Fields in the record", paths: `records/\d+/provider_helm_secrets`, possible: true},
	{row: "Field manager", paths: `objects/[^/]+/managers/name`, possible: true},
}

func chartOf(docs ...string) []byte {
	return charthost.Chart{Name: "odd", Version: "1.0.0", Templates: map[string]string{"all.yaml": strings.ReplaceAll(strings.Join(docs, "\n---\n"), "\t", "")}}.Archive()
}

func install(docs ...string) action { return action{verb: "install", chart: chartOf(docs...)} }
func upgrade(docs ...string) action { return action{verb: "upgrade", chart: chartOf(docs...)} }
func rollback(to int) action        { return action{verb: "rollback", revision: to} }

var (
	test      = action{verb: "test"}
	uninstall = action{verb: "uninstall"}
)

// A trial is one scenario with one CLI.
type trial struct {
	scenario
	t      *testing.T
	theirs *program
	ours   *client
	// seen are the objects that any record has named.
	seen     map[harness.Ref]bool
	intended []intention
	diverged bool
}

func (s scenario) run(t *testing.T, cli harness.CLI) {
	theirCluster, ourCluster := clusters(t)
	namespace := newNamespace(t, theirCluster, ourCluster)
	tr := &trial{
		scenario: s, t: t, seen: map[harness.Ref]bool{}, intended: slices.Clone(always),
		theirs: newProgram(t, cli, theirCluster, namespace), ours: newClient(t, engineOf(cli), ourCluster, namespace),
	}
	tr.ours.ignore, tr.ours.retainData, tr.ours.timeout = s.ignore, s.retainData, s.timeout
	tr.ours.force = s.force
	for _, c := range []*harness.Cluster{theirCluster, ourCluster} {
		c.Kubelet(t, namespace, harness.ByImage)
	}
	for i, st := range s.steps {
		name := fmt.Sprintf("step %d (%s)", i+1, st.verb)
		if st.chartFor != nil {
			st.chart = st.chartFor(namespace)
		}
		if st.before != nil {
			st.before(tr.ours.place)
			st.before(tr.theirs.place)
		}
		failure := tr.ours.do(st.action)
		if !tr.diverged {
			tr.holdAgainstHelm(name, st, failure)
		}
		tr.expect(name, st, failure)
		if t.Failed() {
			return
		}
	}
}

func (tr *trial) holdAgainstHelm(name string, st step, ourFailure error) {
	theirFailure := tr.theirs.do(st.action)
	// Each side adds to seen, so the first has to look again.
	tr.theirs.noteAll(tr.seen)
	ours := tr.ours.observe(st.action, ourFailure, tr.seen)
	theirs := tr.theirs.observe(st.action, theirFailure, tr.seen)
	if !slices.Contains(ours["order"].([]any), "manifest") {
		// Helm also writes objects that have not changed.
		theirs["order"] = slices.Compact(slices.DeleteFunc(theirs["order"].([]any), func(step any) bool { return step == "manifest" }))
	}
	found := compare("", tr.withoutRandom(theirs), tr.withoutRandom(ours))
	if tr.diverged = ours[outcome] != theirs[outcome]; tr.diverged {
		found = []difference{{outcome, fmt.Sprint(theirFailure), fmt.Sprint(ourFailure)}}
	}

	for _, in := range st.intended {
		if in.cli != "" && in.cli != tr.theirs.cli {
			continue
		}
		tr.intended = append(tr.intended, in)
		if !in.possible && !slices.ContainsFunc(found, in.excuses) {
			tr.t.Errorf("%s: nothing differs at %s, as the row %q says it should", name, in.paths, in.row)
		}
	}
	for _, d := range found {
		if !slices.ContainsFunc(tr.intended, func(in intention) bool { return in.excuses(d) }) && !isFailureText(d) {
			tr.t.Errorf("%s: %s", name, d)
		}
	}
}

func (in intention) excuses(d difference) bool {
	return regexp.MustCompile(`^(` + in.paths + `)(/|$)`).MatchString(d.path)
}

// rowFailureText is the one row that is judged by values, not by a path.
const rowFailureText = "Description of a failure"

func isFailureText(d difference) bool {
	return strings.HasSuffix(d.path, "/info/description") && strings.Contains(fmt.Sprint(d.theirs), "failed") && strings.Contains(fmt.Sprint(d.ours), "failed")
}

func (p place) noteAll(seen map[harness.Ref]bool) {
	for _, record := range p.records() {
		p.note(record.(tree), seen)
	}
}

func (tr *trial) withoutRandom(observation tree) (out tree) {
	data, err := json.Marshal(observation)
	harness.Must(tr.t, err)
	if tr.random != "" {
		data = regexp.MustCompile(tr.random).ReplaceAll(data, []byte("RANDOM"))
	}
	harness.Must(tr.t, json.Unmarshal(data, &out))
	return out
}

// expect checks what the step says of our side.
func (tr *trial) expect(name string, st step, failure error) {
	t := tr.t
	switch {
	case failure == nil && st.fails != "", failure != nil && !st.mayFail && (st.fails == "" || !strings.Contains(failure.Error(), st.fails)):
		t.Errorf("%s: got the error %v, want one with %q", name, failure, st.fails)
	case failure == nil && st.verb != "uninstall" && st.verb != "test":
		if found := tr.ours.drift(); !strings.Contains(found, st.drifts) || st.drifts == "" && found != "" {
			t.Errorf("%s: got the drift %q, want %q", name, found, st.drifts)
		}
	}
	if strings.Contains(fmt.Sprint(failure), "hunter2") {
		t.Errorf("%s: the error shows a Secret's value: %v", name, failure)
	}
	warnings := strings.Join(tr.ours.warnings, "\n")
	if !strings.Contains(warnings, st.warns) || !strings.Contains(st.warns, "Fields") && strings.Contains(warnings, "Fields") {
		t.Errorf("%s: got the warnings %q, want one with %q and no other of fields", name, warnings, st.warns)
	}
	for key, want := range st.holds {
		words := strings.Fields(key)
		if got := tr.ours.get(apiVersions[words[0]], words[0], words[1]).Field(words[2]); got != want {
			t.Errorf("%s: %s is %q, want %q", name, key, got, want)
		}
	}
	if st.check != nil && failure == nil {
		st.check(tr.ours)
	}
}

var apiVersions = map[string]string{
	"ConfigMap": "v1", "Secret": "v1", "Service": "v1", "PersistentVolumeClaim": "v1", "Namespace": "v1",
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "Job": "batch/v1", "Widget": "oracle.example/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1",
	"ClusterRole": "rbac.authorization.k8s.io/v1", "ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
}

// runAll runs each scenario with each CLI, side by side.
func runAll(t *testing.T, scenarios map[string]scenario) {
	t.Parallel()
	t.Logf("ORACLE_SEED=%d", seed(t))
	random := rand.New(rand.NewPCG(seed(t), 0))
	for _, name := range slices.Sorted(maps.Keys(scenarios)) {
		s := scenarios[name]
		if s.only == "" && !everything() {
			s.only = clis[random.IntN(len(clis))]
		}
		for _, cli := range clis {
			if s.only == "" || s.only == cli {
				t.Run(name+"/"+string(cli), func(t *testing.T) {
					t.Parallel()
					s.run(t, cli)
				})
			}
		}
	}
}
