package helm

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// request returns what to render for an install or an upgrade, without capabilities.
func (d Deployment) request(r manifest.Release, revision int, install bool) (render.Request, error) {
	if d.Chart.Unusable != "" {
		return render.Request{}, errors.Errorf("cannot install %s: %s", d.Chart.Name, d.Chart.Unusable)
	}
	if install {
		// So it is with helm install --replace, whatever the record's number.
		revision = 1
	}
	return render.Request{
		Version: render.Version(d.Engine.Helm), Archive: d.Chart.Data, Values: d.Values, ValuesFiles: d.ValuesFiles, Release: r, Revision: revision, Install: install,
		SkipSchemaValidation: d.SkipSchemaValidation, Patches: d.Patches, CommonMetadata: d.CommonMetadata, Secrets: d.Secrets,
	}, nil
}

// request returns what to render for the release's next revision.
func (s *session) request(d Deployment, install bool) (render.Request, error) {
	r, err := d.request(s.release, s.History.Last().Number+1, install)
	if err == nil {
		r.Capabilities, err = s.discover(s.ctx, d.Requested)
	}
	return r, err
}

// discover returns the cluster's APIs as they were at notBefore or later.
func (s *session) discover(ctx context.Context, notBefore time.Time) (render.Capabilities, error) {
	apis, err := s.conn.APIs(ctx, notBefore)
	if err != nil {
		return render.Capabilities{}, errors.Wrap(err, "cannot discover the target's APIs")
	}
	v := apis.Version
	return render.Capabilities{GitVersion: v.GitVersion, Major: v.Major, Minor: v.Minor, APIVersions: apis.Versions, Partial: apis.Partial}, nil
}

func (s *session) render(d Deployment, r render.Request) (*render.Result, error) {
	if err := s.acquireSlot(); err != nil {
		return nil, err
	}
	// Rendering costs CPU whether or not the cluster answers.
	s.Operation.ReleaseWhile(nil)
	result, err := renderIn(s.ctx, s.workers, r, s.workerCallbacks(d, r))
	s.Operation.ReleaseWhile(s.conn.Stalled)
	if err != nil {
		return nil, err
	}
	if d.OnSecrets != nil {
		d.OnSecrets(result.Secrets)
	}
	// The time slice may have ended during the wait for the worker.
	return result, s.acquireSlot()
}

// renderIn renders the chart in a worker. If it fails under Helm 3 and would render
// under Helm 4, the error says so.
func renderIn(ctx context.Context, workers *worker.Pool, r render.Request, outside worker.Outside) (*render.Result, error) {
	result, err := workers.Render(ctx, r, outside)
	if !errors.As(err, &worker.ChartError{}) || r.Version == render.Helm4 {
		return result, err
	}
	r.Version = render.Helm4
	switch _, again := workers.Render(ctx, r, outside); {
	case again == nil:
		return nil, errors.Errorf("%v; the chart does render with Helm 4: set helmVersion to 4", err)
	case errors.As(again, &worker.LimitError{}):
		// Every try costs this much, and so needs the long backoff.
		return nil, errors.Wrapf(again, "%v; and with Helm 4", err)
	default:
		return nil, err
	}
}

// workerCallbacks answers what a chart asks for while it renders.
func (s *session) workerCallbacks(d Deployment, r render.Request) worker.Outside {
	return worker.Outside{
		Schema: d.Chart.Schema,
		Lookup: func(ctx context.Context, l render.Lookup) ([]byte, error) {
			if s.hideLookup != nil && s.hideLookup(l) {
				return nil, nil
			}
			return s.lookup(ctx, l, r.Capabilities.APIVersions)
		},
	}
}

// lookup reads an object or a list for a template. As with Helm, an API version that
// is not served is an error, and anything else that is missing is not.
func (s *session) lookup(ctx context.Context, l render.Lookup, apiVersions []string) ([]byte, error) {
	mapping, err := s.conn.RESTMapping(ctx, schema.FromAPIVersionAndKind(l.APIVersion, l.Kind))
	if meta.IsNoMatchError(err) && slices.Contains(apiVersions, l.APIVersion) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	root := "/apis"
	if mapping.Resource.Group == "" {
		root = "/api"
	}
	// The answer is passed on as it comes, so that this process never decodes a large list.
	request := s.conn.Kubernetes().Discovery().RESTClient().Get().SetHeader("Accept", runtime.ContentTypeJSON).
		AbsPath(root, mapping.Resource.GroupVersion().String()).Resource(mapping.Resource.Resource)
	if namespaced := mapping.Scope.Name() == meta.RESTScopeNameNamespace; namespaced && l.Namespace != "" {
		request = request.Namespace(l.Namespace)
	}
	if l.Name != "" {
		request = request.Name(l.Name)
	}
	body, err := request.Stream(ctx)
	if kerrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	// One byte more than the workers accept makes them name the limit.
	return io.ReadAll(io.LimitReader(body, s.workers.Limits().MaxHeld()+1))
}
