package importer

import (
	"cmp"
	"context"
	"path"
	"strings"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/apis/common"
)

// A fluxChart is the spec of Flux's HelmChart.
type fluxChart struct {
	Chart       string          `json:"chart"`
	Version     string          `json:"version"`
	SourceRef   fluxRef         `json:"sourceRef"`
	Interval    common.Duration `json:"interval"`
	ValuesFiles []string        `json:"valuesFiles"`
	Verify      *fluxVerify     `json:"verify"`
}

// A fluxSource is the spec of Flux's HelmRepository, OCIRepository or GitRepository.
type fluxSource struct {
	URL             string          `json:"url"`
	Interval        common.Duration `json:"interval"`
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

	// These have no equal.
	Provider           string     `json:"provider"`
	ServiceAccountName string     `json:"serviceAccountName"`
	ProxySecretRef     *struct{}  `json:"proxySecretRef"`
	Include            []struct{} `json:"include"`
	Ignore             string     `json:"ignore"`
	RecurseSubmodules  bool       `json:"recurseSubmodules"`
}

// A fluxObject is a HelmChart or a source.
type fluxObject[Spec fluxChart | fluxSource] struct {
	Spec   Spec `json:"spec"`
	Status struct {
		Artifact struct {
			// Revision is, for a GitRepository, such as main@sha1:COMMIT.
			Revision string `json:"revision"`
		} `json:"artifact"`
	} `json:"status"`
}

// fluxSources returns a HelmRelease's source as Flux follows it, unless that cannot move, and then
// one that stays at the deployed version.
func (r *release) fluxSources(ctx context.Context, h *helmRelease) ([]Source, error) {
	chart, namespace := h.Spec.Chart.Spec, h.Namespace
	if ref := h.Spec.ChartRef; ref != nil {
		if chart.SourceRef = *ref; ref.Kind == "HelmChart" {
			namespace = cmp.Or(ref.Namespace, namespace)
			o, err := readFluxObject[fluxChart](ctx, r, *ref, namespace)
			if err != nil {
				return nil, err
			}
			chart = o.Spec
		}
	}
	namespace = cmp.Or(chart.SourceRef.Namespace, namespace)
	o, err := readFluxObject[fluxSource](ctx, r, chart.SourceRef, namespace)
	if err != nil {
		return nil, err
	}
	from := o.Spec
	var following *common.Chart
	var pinned common.Chart
	interval := from.Interval
	switch chart.SourceRef.Kind {
	case "HelmRepository":
		following, pinned = r.repositoryCharts(from, chart)
		interval = cmp.Or(chart.Interval, h.Spec.Interval)
	case "OCIRepository":
		following, pinned = r.registryCharts(from)
	case "GitRepository":
		following, pinned, err = r.gitCharts(from, o.Status.Artifact.Revision, chart.Chart)
	default:
		err = errors.Errorf("a Release cannot take its chart from a %s", chart.SourceRef.Kind)
	}
	if err != nil {
		return nil, err
	}
	source, err := r.fluxAccess(ctx, namespace, from, cmp.Or(chart.Verify, from.Verify))
	if err != nil {
		return nil, err
	}
	r.noteLost(
		lost{len(chart.ValuesFiles) > 0, "valuesFiles: set chart.valuesFiles to " + strings.Join(chart.ValuesFiles, ", ")},
		lost{cmp.Or(from.Provider, "generic") != "generic", "the source's provider " + from.Provider + ": give the provider a cloud login, or set chart.pullSecretRef"},
		lost{from.ServiceAccountName != "", "the source's serviceAccountName: set chart.pullSecretRef"},
		lost{from.ProxySecretRef != nil, "the source's proxySecretRef: set HTTPS_PROXY for the provider"},
		lost{len(from.Include) > 0 || from.RecurseSubmodules, "the source's include and recurseSubmodules: all files of the chart must be in its repository"},
		lost{from.Ignore != "", "the source's ignore: use the chart's .helmignore"},
	)

	source.Chart = pinned
	if following == nil {
		return []Source{source}, nil
	}
	moving := source
	moving.Chart = *following
	moving.Chart.RefreshInterval = common.Duration(max(interval.Or(time.Minute), 10*time.Second).String())
	return []Source{moving, source}, nil
}

func (r *release) repositoryCharts(from fluxSource, chart fluxChart) (following *common.Chart, pinned common.Chart) {
	pinned = common.Chart{Repository: from.URL, Name: chart.Chart, Version: r.record.Version, PassCredentials: from.PassCredentials}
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

func readFluxObject[Spec fluxChart | fluxSource](ctx context.Context, r *release, ref fluxRef, namespace string) (object fluxObject[Spec], err error) {
	mapping, err := r.Conn.RESTMapping(ctx, schema.GroupVersionKind{Group: "source.toolkit.fluxcd.io", Kind: ref.Kind})
	if err != nil {
		return object, errors.Wrapf(err, "cannot read %s %s", ref.Kind, ref.Name)
	}
	o, err := r.Conn.Dynamic().Resource(mapping.Resource).Namespace(namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &object)
	}
	return object, errors.Wrapf(err, "cannot read %s %s", ref.Kind, ref.Name)
}
