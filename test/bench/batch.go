package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
)

// writers is how many Releases are created, edited or deleted at once.
const writers = 8

// A batch is one revision of n releases, each in a namespace of its own name.
// Each revision stamps its number on a Deployment's Pods, which makes it a
// change and lets the target show that it arrived.
type batch struct {
	prefix      string
	n, revision int
	// chart and version give each release its own.
	chart, version func(i int) string
	// values is JSON, with a %q for the Pod annotation "stamp".
	values string
	// tenant is the Releases' namespace, and config gives each its ProviderConfig.
	tenant string
	config func(i int) string
	// only, if set, picks the releases that are submitted and awaited.
	only func(i int) bool
	// tune, if set, edits each Release before it is submitted.
	tune func(i int, p *common.Parameters)
	// unstamped is true if tune replaces the values, so that only Helm's records show a revision.
	unstamped bool
}

func newBatch(prefix string, n int, chart, version string) batch {
	return batch{
		prefix: prefix, n: n, revision: 1, chart: always(chart), version: always(version),
		values: `{"podAnnotations": {"stamp": %q}}`, tenant: home, config: always(defaultConfig),
	}
}

func always(name string) func(int) string { return func(int) string { return name } }

func smallBatch(prefix string, n int) batch { return newBatch(prefix, n, smallChart, smallVersion) }

// next returns the upgrade of w.
func (w batch) next() batch {
	w.revision++
	return w
}

func (w batch) name(i int) string { return fmt.Sprintf("%s-%d", w.prefix, i) }

func (w batch) names() []string {
	var names []string
	for i := range w.n {
		if w.has(i) {
			names = append(names, w.name(i))
		}
	}
	return names
}

func (w batch) has(i int) bool { return w.only == nil || w.only(i) }

func (w batch) stamp() string { return fmt.Sprintf("revision-%d", w.revision) }

func (w batch) valuesJSON() string { return fmt.Sprintf(w.values, w.stamp()) }

// each calls do for every release, limit at a time.
func (w batch) each(ctx context.Context, limit int, do func(ctx context.Context, i int) error) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(limit)
	for i := range w.n {
		if w.has(i) {
			g.Go(func() error { return do(ctx, i) })
		}
	}
	return g.Wait()
}

func (w batch) release(i int, repository string) *v1beta1.Release {
	r := &v1beta1.Release{ObjectMeta: metav1.ObjectMeta{Namespace: w.tenant, Name: w.name(i)}}
	r.Spec.ProviderConfigReference = &xpv2.ProviderConfigReference{Kind: "ProviderConfig", Name: w.config(i)}
	p := &r.Spec.ForProvider
	p.Namespace = w.name(i)
	p.Chart.Chart = common.Chart{Repository: repository, Name: w.chart(i), Version: w.version(i)}
	p.Values = &runtime.RawExtension{Raw: []byte(w.valuesJSON())}
	if w.tune != nil {
		w.tune(i, &p.Parameters)
	}
	return r
}

// submit creates the Releases of w, or edits them, and does not wait.
func (b *bench) submit(ctx context.Context, w batch) error {
	return w.each(ctx, writers, func(ctx context.Context, i int) error {
		r := w.release(i, b.charts.URL)
		if w.revision == 1 {
			return errors.Wrapf(b.control.Create(ctx, r), "cannot create %s", r.Name)
		}
		parameters, err := json.Marshal(r.Spec.ForProvider)
		if err != nil {
			return errors.Wrapf(err, "cannot encode %s", r.Name)
		}
		return errors.Wrapf(b.control.Patch(ctx, r, mergePatch(`{"spec": {"forProvider": %s}}`, parameters)), "cannot edit %s", r.Name)
	})
}

// converge submits w and waits until its Releases are ready.
func (b *bench) converge(ctx context.Context, w batch) error {
	if err := b.submit(ctx, w); err != nil {
		return err
	}
	return b.await(ctx, w, readyAt(w.revision))
}

// deploy is converge and verify.
func (b *bench) deploy(ctx context.Context, w batch) error {
	if err := b.converge(ctx, w); err != nil {
		return err
	}
	return b.verify(ctx, w, "deployed")
}

// remove deletes the Releases of w, and checks that they leave nothing behind.
func (b *bench) remove(ctx context.Context, w batch) error {
	err := w.each(ctx, writers, func(ctx context.Context, i int) error {
		return errors.Wrapf(b.control.Delete(ctx, w.release(i, b.charts.URL)), "cannot delete %s", w.name(i))
	})
	if err != nil {
		return err
	}
	if err := b.await(ctx, w, gone); err != nil {
		return err
	}
	// No garbage collector runs, and the provider's cache would hold these for good.
	err = w.each(ctx, writers, func(ctx context.Context, i int) error {
		in := client.InNamespace(w.release(i, b.charts.URL).GetNamespace())
		return errors.Wrap(b.control.DeleteAllOf(ctx, &v1beta1.ProviderConfigUsage{}, in), "cannot delete usages")
	})
	if err != nil {
		return err
	}
	records, stamps, err := b.survey(ctx, w)
	if err == nil && len(records)+len(stamps) > 0 {
		return errors.Errorf("%d Helm releases and %d Deployments are left on the target", len(records), len(stamps))
	}
	return err
}

// verify checks on the target that every release's last revision is that of w,
// in this state, and has reached a Deployment.
func (b *bench) verify(ctx context.Context, w batch, state string) error {
	records, stamps, err := b.survey(ctx, w)
	if err != nil {
		return err
	}
	for _, name := range w.names() {
		if got := records[name]; got != (record{w.revision, state}) {
			return errors.Errorf("%s has revision %d in state %q, not %d in %q", name, got.revision, got.state, w.revision, state)
		}
		if !w.unstamped && !stamps[name].Has(w.stamp()) {
			return errors.Errorf("no Deployment of %s has the stamp %s", name, w.stamp())
		}
	}
	return nil
}

type record struct {
	revision int
	state    string
}

// survey returns, for the releases of w, the last Helm revision and the
// workloads' stamps.
func (b *bench) survey(ctx context.Context, w batch) (records map[string]record, stamps map[string]sets.Set[string], err error) {
	secrets, deployments := &metav1.PartialObjectMetadataList{}, &appsv1.DeploymentList{}
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := b.target.List(ctx, secrets, client.MatchingLabels{"owner": "helm"}); err != nil {
		return nil, nil, errors.Wrap(err, "cannot list Helm's records")
	}
	if err := b.target.List(ctx, deployments); err != nil {
		return nil, nil, errors.Wrap(err, "cannot list Deployments")
	}
	statefulSets := &appsv1.StatefulSetList{}
	if err := b.target.List(ctx, statefulSets); err != nil {
		return nil, nil, errors.Wrap(err, "cannot list StatefulSets")
	}
	wanted := sets.New(w.names()...)
	records, stamps = map[string]record{}, map[string]sets.Set[string]{}
	for _, s := range secrets.Items {
		if n, _ := strconv.Atoi(s.Labels["version"]); wanted.Has(s.Namespace) && n > records[s.Namespace].revision {
			records[s.Namespace] = record{n, s.Labels["status"]}
		}
	}
	note := func(namespace string, pods corev1.PodTemplateSpec) {
		if wanted.Has(namespace) {
			stamps[namespace] = sets.New(pods.Annotations["stamp"]).Union(stamps[namespace])
		}
	}
	for _, d := range deployments.Items {
		note(d.Namespace, d.Spec.Template)
	}
	for _, s := range statefulSets.Items {
		note(s.Namespace, s.Spec.Template)
	}
	return records, stamps, nil
}

func (w batch) verb() string {
	if w.revision == 1 {
		return "Install"
	}
	return "Upgrade"
}
