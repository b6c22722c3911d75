package helm

import (
	"context"
	"crypto/sha256"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
)

const (
	kindCRD = "CustomResourceDefinition"
	// crdTimeout bounds the wait until a new CRD is served.
	crdTimeout = time.Minute
)

// declaredKinds remembers which APIs a file of CRDs declares, by its hash, so
// that megabytes of schema are parsed once and not on every upgrade.
var declaredKinds, _ = lru.New[[sha256.Size]byte, []declared](1024)

// A declared kind is one of a CRD, as group/version/Kind in each served version.
type declared []string

func declarations(objs []*unstructured.Unstructured) []declared {
	var all []declared
	for _, o := range objs {
		// Another kind of object declares nothing, and so never counts as served.
		var d declared
		group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
		versions, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "versions")
		list, _ := versions.([]any)
		for _, v := range list {
			version, _ := v.(map[string]any)
			if name, ok := version["name"].(string); ok && version["served"] == true && o.GetKind() == kindCRD {
				d = append(d, group+"/"+name+"/"+kind)
			}
		}
		all = append(all, d)
	}
	return all
}

// pendingCRDs returns the objects of the chart's crds folders that may have to
// be written: all with ReplaceCRDs, else those whose kind is not served. Those
// of disabled subcharts are left out.
func (s *session) pendingCRDs(d Deployment, ch *chart.Chart) ([]object, error) {
	if d.SkipCRDs || len(ch.CRDObjects()) == 0 {
		return nil, nil
	}
	// Processing changes a chart, and Helm will do it again.
	enabled, err := d.Chart.Load()
	if err != nil {
		return nil, err
	}
	vals := values.Copy(d.Values)
	if err := chartutil.ProcessDependenciesWithMerge(enabled, vals); err != nil {
		return nil, err
	}
	unserved := func(kind declared) bool { return !slices.ContainsFunc(kind, s.cfg.Capabilities.APIVersions.Has) }

	var pending []object
	for _, file := range enabled.CRDObjects() {
		key := sha256.Sum256(file.File.Data)
		if kinds, ok := declaredKinds.Get(key); ok && !d.ReplaceCRDs && !slices.ContainsFunc(kinds, unserved) {
			continue
		}
		objs, err := s.resolve(s.ctx, string(file.File.Data), true)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot read %s", file.Filename)
		}
		kinds := declarations(plain(objs))
		declaredKinds.Add(key, kinds)
		for i, o := range objs {
			if d.ReplaceCRDs || unserved(kinds[i]) {
				pending = append(pending, o)
			}
		}
	}
	if len(pending) == 0 {
		return nil, nil
	}
	// CRDs must precede rendering, but values that the schema refuses need not
	// leave any behind.
	_, err = chartutil.ToRenderValuesWithSchemaValidation(enabled, vals, chartutil.ReleaseOptions{}, s.cfg.Capabilities, d.SkipSchemaValidation)
	return pending, err
}

// installCRDs writes the pending CRDs and waits until their kinds are served.
func (s *session) installCRDs(d Deployment, ch *chart.Chart) error {
	pending, err := s.pendingCRDs(d, ch)
	if err != nil || len(pending) == 0 {
		return err
	}
	var missing []string
	write := func(ctx context.Context, o object) (err error) {
		if d.ReplaceCRDs {
			_, err = s.api(o).Apply(ctx, o.GetName(), o.Unstructured, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
		} else if err = s.kube.post(ctx, o); kerrors.IsAlreadyExists(err) {
			return nil
		}
		missing = append(missing, declarations(plain([]object{o}))[0]...)
		return errors.Wrapf(err, "cannot write %s", describe(o.Unstructured))
	}
	// One at a time: large ones together can keep the server past its own deadline.
	for _, o := range pending {
		if err := s.kube.each(s.ctx, []object{o}, write); err != nil {
			return err
		}
	}
	slices.Sort(missing)

	ctx, cancel := context.WithTimeout(s.ctx, crdTimeout)
	defer cancel()
	pace := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: 5}
	err = pace.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) {
		if err := s.discover(time.Now()); err != nil {
			return false, err
		}
		missing = slices.DeleteFunc(missing, s.cfg.Capabilities.APIVersions.Has)
		return len(missing) == 0, nil
	})
	if err != nil && len(missing) > 0 {
		return errors.Wrapf(err, "the chart's CRD for %s is not served", missing[0])
	}
	return err
}
