package importer

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// The kinds of Flux's source controller.
const (
	kindChart      = "HelmChart"
	kindRepository = "HelmRepository"
	kindRegistry   = "OCIRepository"
	kindGit        = "GitRepository"
)

// A fluxChart is the spec of Flux's HelmChart.
type fluxChart struct {
	Chart             string          `json:"chart"`
	Version           string          `json:"version"`
	SourceRef         fluxRef         `json:"sourceRef"`
	Interval          common.Duration `json:"interval"`
	ReconcileStrategy string          `json:"reconcileStrategy"`
	Suspend           bool            `json:"suspend"`
	Verify            *fluxVerify     `json:"verify"`

	ValuesFiles              []string `json:"valuesFiles"`
	ValuesFile               string   `json:"valuesFile"`
	IgnoreMissingValuesFiles bool     `json:"ignoreMissingValuesFiles"`

	// Source is set if the HelmRelease holds its source's spec itself.
	Source *manifest.Object `json:"-"`
}

// A fluxSource is the spec of Flux's HelmRepository, OCIRepository or GitRepository.
type fluxSource struct {
	URL             string          `json:"url"`
	Interval        common.Duration `json:"interval"`
	Suspend         bool            `json:"suspend"`
	Insecure        bool            `json:"insecure"`
	PassCredentials bool            `json:"passCredentials"`
	SecretRef       fluxRef         `json:"secretRef"`
	CertSecretRef   fluxRef         `json:"certSecretRef"`
	Verify          *fluxVerify     `json:"verify"`
	Ref             struct {
		Digest       string `json:"digest"`
		SemVer       string `json:"semver"`
		SemVerFilter string `json:"semverFilter"`
		Tag          string `json:"tag"`
		Branch       string `json:"branch"`
		Commit       string `json:"commit"`
		Name         string `json:"name"`
	} `json:"ref"`
}

// fluxChart returns what a HelmRelease says of its chart, in any of its forms, as a HelmChart's spec.
// The source's namespace is always set.
func (r *release) fluxChart(ctx context.Context, h *helmRelease) (chart fluxChart, err error) {
	namespace, whose, spec := h.Namespace, "chart.spec.", h.Spec.Chart.Spec
	switch ref := h.Spec.ChartRef; {
	case ref != nil && ref.Kind == kindChart:
		namespace = cmp.Or(ref.Namespace, namespace)
		o, err := r.readFluxObject(ctx, *ref, namespace)
		if err != nil {
			return chart, err
		}
		whose, spec = "the HelmChart's ", specOf(o)
	case ref != nil:
		return fluxChart{SourceRef: fluxRef{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, namespace), Name: ref.Name}}, nil
	case h.Spec.Chart.Kind == kindRegistry:
		source := &manifest.Object{Object: map[string]any{"spec": spec}}
		return fluxChart{SourceRef: fluxRef{Kind: kindRegistry, Namespace: namespace}, Interval: h.Spec.Interval, Source: source}, nil
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &chart); err != nil {
		return chart, errors.Wrap(err, "cannot read the spec of its HelmChart")
	}
	r.noteLost(whose, spec, chartFields)
	chart.SourceRef.Namespace = cmp.Or(chart.SourceRef.Namespace, namespace)
	chart.Interval = cmp.Or(chart.Interval, h.Spec.Interval)
	if chart.ValuesFile != "" {
		// The older API puts it before the list.
		chart.ValuesFiles = slices.Insert(chart.ValuesFiles, 0, chart.ValuesFile)
	}
	return chart, nil
}

// fluxSources returns a chart's source as Flux follows it, if a Release can, and then one that
// stays at the deployed version.
func (r *release) fluxSources(ctx context.Context, chart fluxChart) (sources []Source, err error) {
	ref, o := chart.SourceRef, chart.Source
	if !slices.Contains([]string{kindRepository, kindRegistry, kindGit}, ref.Kind) {
		return nil, errors.Errorf("a Release cannot take its chart from a %s", ref.Kind)
	}
	if o == nil {
		if o, err = r.readFluxObject(ctx, ref, ref.Namespace); err != nil {
			return nil, err
		}
	}
	var from fluxSource
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(specOf(o), &from); err != nil {
		return nil, errors.Wrapf(err, "cannot read the spec of its %s", ref.Kind)
	}
	charts, err := r.fluxCharts(from, chart, manifest.Text(o, "status", "artifact", "revision"))
	if err != nil {
		return nil, err
	}
	source, err := r.fluxAccess(ctx, ref.Namespace, from, cmp.Or(chart.Verify, from.Verify))
	if err != nil {
		return nil, err
	}
	r.noteLost("the source's ", specOf(o), sourceFields)
	for _, source.Chart = range charts {
		sources = append(sources, source)
	}
	return sources, nil
}

// fluxCharts returns the references of fluxSources. fetched is the revision of the source's artifact.
func (r *release) fluxCharts(from fluxSource, chart fluxChart, fetched string) (charts []common.Chart, err error) {
	var following *common.Chart
	var pinned common.Chart
	interval := cmp.Or(from.Interval, chart.Interval)
	switch chart.SourceRef.Kind {
	case kindRepository:
		following, pinned = r.repositoryCharts(from, chart)
		interval = chart.Interval
	case kindRegistry:
		following, pinned = r.registryCharts(from)
	case kindGit:
		following, pinned, err = r.gitCharts(from, fetched, chart.Chart)
	}
	switch {
	case following == nil:
		return []common.Chart{pinned}, err
	case from.Suspend || chart.Suspend:
		r.note("its source is suspended, so it stays at version %s", r.record.Version)
		return []common.Chart{pinned}, nil
	case chart.SourceRef.Kind == kindGit && chart.ReconcileStrategy != "Revision":
		r.note("not carried over: reconcileStrategy ChartVersion, which is Flux's default: a Release that follows Git deploys every change of the chart, " +
			"so this one is pinned. To upgrade it, edit chart.git.ref")
		if !from.namesTag() {
			return []common.Chart{pinned}, nil
		}
	default:
		following.RefreshInterval = common.Duration(max(interval.Or(time.Minute), 10*time.Second).String())
	}
	return []common.Chart{*following, pinned}, nil
}

// namesTag reports whether a GitRepository without a commit or a range follows a tag.
func (s fluxSource) namesTag() bool {
	if s.Ref.Name != "" {
		return strings.HasPrefix(s.Ref.Name, "refs/tags/")
	}
	return s.Ref.Tag != ""
}

func (r *release) repositoryCharts(from fluxSource, chart fluxChart) (following *common.Chart, pinned common.Chart) {
	pinned = common.Chart{Repository: from.URL, Name: chart.Chart, Version: r.record.Version, PassCredentials: from.PassCredentials}
	if len(chart.ValuesFiles) > 0 {
		// Flux packages such a chart anew, and adds a number to its version.
		pinned.Version = withoutBuild(pinned.Version)
	}
	if chart.Version != pinned.Version {
		following = new(pinned)
		following.Version = chart.Version
	}
	return following, pinned
}

func (r *release) registryCharts(from fluxSource) (following *common.Chart, pinned common.Chart) {
	pinned = common.Chart{URL: from.URL, Version: withoutBuild(r.record.Version), Digest: from.Ref.Digest}
	switch ref := from.Ref; {
	case ref.Digest != "":
	case ref.SemVer != "" && ref.SemVerFilter != "":
		r.note("not carried over: the source's semverFilter: the Release stays at version %s", pinned.Version)
	case ref.SemVer != "":
		following = &common.Chart{URL: from.URL, Version: ref.SemVer}
	case ref.Tag != pinned.Version:
		following = &common.Chart{URL: from.URL + ":" + cmp.Or(ref.Tag, "latest")}
	}
	return following, pinned
}

// gitCharts pins the commit that Flux last fetched, which fetched names. Helm does not record one.
func (r *release) gitCharts(from fluxSource, fetched, folder string) (following *common.Chart, pinned common.Chart, err error) {
	if strings.HasSuffix(folder, ".tgz") {
		return nil, pinned, errors.Errorf("a Release takes a chart's folder from Git, and %s is an archive", folder)
	}
	at := func(ref string) common.Chart {
		return common.Chart{Git: &common.Git{URL: from.URL, Ref: ref, Path: strings.TrimPrefix(path.Clean("/"+folder), "/")}}
	}
	tag, commit, _ := strings.Cut(fetched, "@sha1:")
	switch ref := from.Ref; {
	case ref.Commit != "":
		return nil, at(ref.Commit), nil
	case ref.Name != "" || ref.SemVer == "":
		name := cmp.Or(ref.Name, ref.Tag, ref.Branch, "master")
		return new(at(name)), at(cmp.Or(commit, name)), nil
	case commit == "":
		return nil, pinned, errors.New("its GitRepository has a range of tags, and has fetched none")
	default:
		r.note("not carried over: the source's ref.semver: the Release stays at the tag %s", tag)
		return nil, at(tag), nil
	}
}

func (r *release) readFluxObject(ctx context.Context, ref fluxRef, namespace string) (*manifest.Object, error) {
	mapping, err := r.Conn.RESTMapping(ctx, schema.GroupVersionKind{Group: "source.toolkit.fluxcd.io", Kind: ref.Kind})
	if err != nil {
		return nil, errors.Wrapf(err, "cannot read %s %s", ref.Kind, ref.Name)
	}
	o, err := r.Conn.CollectionOf(mapping, namespace).Get(ctx, ref.Name)
	return o, errors.Wrapf(err, "cannot read %s %s", ref.Kind, ref.Name)
}
