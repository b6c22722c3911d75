package importer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

const (
	fluxGroup = "helm.toolkit.fluxcd.io"
	// fluxLabels starts the labels that Flux adds to every object.
	fluxLabels = fluxGroup + "/"
)

// A helmRelease is the part of Flux's kind that bears on an import.
type helmRelease struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ReleaseName      string `json:"releaseName"`
		TargetNamespace  string `json:"targetNamespace"`
		StorageNamespace string `json:"storageNamespace"`
		// KubeConfig is set for a release on another cluster.
		KubeConfig *struct{} `json:"kubeConfig"`

		Chart struct {
			// Kind is OCIRepository if Spec is that of a source, and not of a HelmChart.
			Kind string         `json:"kind"`
			Spec map[string]any `json:"spec"`
		} `json:"chart"`
		ChartRef *fluxRef `json:"chartRef"`

		Interval           common.Duration  `json:"interval"`
		Timeout            string           `json:"timeout"`
		Suspend            bool             `json:"suspend"`
		MaxHistory         *int             `json:"maxHistory"`
		ServiceAccountName string           `json:"serviceAccountName"`
		DependsOn          []fluxRef        `json:"dependsOn"`
		CommonMetadata     *common.Metadata `json:"commonMetadata"`
		PostRenderers      []struct {
			Kustomize struct {
				Patches []common.Patch `json:"patches"`
			} `json:"kustomize"`
		} `json:"postRenderers"`
		DriftDetection   fluxDrift           `json:"driftDetection"`
		HealthCheckExprs []common.HealthRule `json:"healthCheckExprs"`

		Install fluxAction `json:"install"`
		Upgrade fluxAction `json:"upgrade"`
		Test    struct {
			Enable         bool                `json:"enable"`
			IgnoreFailures bool                `json:"ignoreFailures"`
			Filters        []common.TestFilter `json:"filters"`
		} `json:"test"`
		Uninstall struct {
			KeepHistory bool `json:"keepHistory"`
		} `json:"uninstall"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
	// Fields is the whole spec.
	Fields map[string]any `json:"-"`
}

// A fluxAction is Flux's settings for an install or an upgrade.
type fluxAction struct {
	Timeout                 string `json:"timeout"`
	CreateNamespace         bool   `json:"createNamespace"`
	CRDs                    string `json:"crds"`
	SkipCRDs                bool   `json:"skipCRDs"`
	DisableWait             bool   `json:"disableWait"`
	DisableWaitForJobs      bool   `json:"disableWaitForJobs"`
	DisableHooks            bool   `json:"disableHooks"`
	DisableSchemaValidation bool   `json:"disableSchemaValidation"`
	DisableTakeOwnership    bool   `json:"disableTakeOwnership"`
	Strategy                struct {
		Name          string          `json:"name"`
		RetryInterval common.Duration `json:"retryInterval"`
	} `json:"strategy"`
	Remediation struct {
		Retries              int   `json:"retries"`
		RemediateLastFailure *bool `json:"remediateLastFailure"`
		IgnoreTestFailures   *bool `json:"ignoreTestFailures"`
	} `json:"remediation"`
}

type fluxRef struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// stored returns the name and the namespace of the Helm release's records.
func (h *helmRelease) stored() manifest.Release {
	name := h.Name
	if h.Spec.TargetNamespace != "" {
		name = h.Spec.TargetNamespace + "-" + name
	}
	if name = cmp.Or(h.Spec.ReleaseName, name); len(name) > helm.MaxNameLength {
		// Flux shortens it to 40 characters and 12 digits of its hash.
		name = fmt.Sprintf("%.40s-%.6x", name, sha256.Sum256([]byte(name)))
	}
	return manifest.Release{Namespace: cmp.Or(h.Spec.StorageNamespace, h.Namespace), Name: name}
}

// flux is the HelmReleases that deploy to the cluster which they are on.
type flux []*helmRelease

// readFlux reads those of every namespace or, if the credential may not, those of one.
func readFlux(ctx context.Context, conn *cluster.Connection, namespace string) (all flux, err error) {
	mapping, err := conn.RESTMapping(ctx, schema.GroupVersionKind{Group: fluxGroup, Kind: "HelmRelease"})
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	api := conn.Dynamic().Resource(mapping.Resource)
	list, err := api.List(ctx, metav1.ListOptions{})
	if kerrors.IsForbidden(err) {
		list, err = api.Namespace(namespace).List(ctx, metav1.ListOptions{})
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot list Flux's HelmReleases")
	}
	for _, item := range list.Items {
		h := &helmRelease{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, h); err != nil {
			return nil, errors.Wrapf(err, "cannot read %s", manifest.RefTo(&item))
		}
		h.Fields = specOf(&item)
		if h.Spec.KubeConfig == nil {
			all = append(all, h)
		}
	}
	return all, nil
}

func (f flux) find(r manifest.Release) *helmRelease {
	for _, h := range f {
		if h.stored() == r {
			return h
		}
	}
	return nil
}

func specOf(o *manifest.Object) map[string]any {
	spec, _ := o.Object["spec"].(map[string]any)
	return spec
}

// fluxOrigin names the HelmRelease whose labels the objects have, if any.
func fluxOrigin(objs []*manifest.Object) string {
	for _, o := range objs {
		if labels := o.GetLabels(); labels[fluxLabels+"name"] != "" {
			return path.Join(labels[fluxLabels+"namespace"], labels[fluxLabels+"name"])
		}
	}
	return ""
}

// fromFlux imports a release with the source and the settings of its HelmRelease.
func (r *release) fromFlux(ctx context.Context, h *helmRelease, forms []valueForm) error {
	if target := cmp.Or(h.Spec.TargetNamespace, h.Namespace); target != r.Namespace {
		return errors.Errorf("its objects are in the namespace %s and its records in %s, which a Release cannot express", target, r.Namespace)
	}
	d := draft{settings: r.fluxSettings(h), paused: h.Spec.Suspend, fromFlux: true}
	if d.paused {
		r.note("its HelmRelease is suspended, so the Release is paused: remove the annotation crossplane.io/paused to adopt it")
	}
	if meta.IsStatusConditionFalse(h.Status.Conditions, "Ready") {
		r.note("its HelmRelease is not Ready: the Release has the deployed version and values, which may not be the HelmRelease's")
	}
	var sources []Source
	chart, err := r.fluxChart(ctx, h)
	if err == nil {
		d.valuesFiles = r.fluxValuesFiles(chart)
		sources, err = r.fluxSources(ctx, chart)
	}
	if err != nil {
		best, causes := r.search(ctx, d, r.pinned(r.Sources), forms)
		if best == nil {
			return r.errNoSource(append(causes, err.Error()))
		}
		r.note("not carried over: its source, with any verify and interval: %v", err)
		return r.accept(best)
	}
	best, causes := r.search(ctx, d, sources, forms)
	if best == nil {
		// Flux may reach a host that this machine cannot.
		best = &trial{draft: d}
		best.source, best.values = sources[len(sources)-1], forms[0]
		if best.in, err = r.inputsOf(ctx, best.draft); err != nil {
			return err
		}
		r.note("its chart was not checked: %s", causes[len(causes)-1])
	}
	if best.source.Chart.RefreshInterval != sources[0].Chart.RefreshInterval {
		r.note("it stays at version %s, because following the source as Flux does could make an upgrade", r.record.Version)
	}
	return r.accept(best)
}
