package helm

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/test/harness"
)

func serverSide(d *Deployment) { d.Engine = revision.Engine{Helm: 4, ServerSide: true} }

func takesFieldsWithAnObject(f fixture) {
	ref := harness.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: f.release.Namespace, Name: "slow"}
	f.target.Apply(f.t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: slow, namespace: `+ref.Namespace+`},
		spec: {selector: {matchLabels: {app: slow}}, template: {metadata: {labels: {app: slow}}, spec: {containers: [{name: a, image: theirs}]}}}}`)
	f.succeed(f.to("slow", serverSide, func(d *Deployment) { d.TakeOwnership, d.Wait = true, false }))
	f.holds(ref, "spec.template.spec.containers[0].image", "a")
}

// Calico's API server has this rule.
func createsWhereAResourceVersionIsRefused(f fixture) {
	config := f.target.Config()
	address, err := url.Parse(config.Host)
	harness.Must(f.t, err)
	forward := httputil.NewSingleHostReverseProxy(address)
	forward.Transport, err = rest.TransportFor(config)
	harness.Must(f.t, err)
	f.proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPatch, "/configmaps/"), Respond: func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		exists := f.target.Get(f.t, harness.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: f.release.Namespace, Name: "a"}) != nil
		if exists || !bytes.Contains(body, []byte(`"resourceVersion":"`)) {
			r.Body = io.NopCloser(bytes.NewReader(body))
			forward.ServeHTTP(w, r)
			return
		}
		problem := field.Invalid(field.NewPath("Metadata", "ResourceVersion"), "1", "field must not be set for a Create request")
		status := kerrors.NewInvalid(schema.GroupKind{Kind: "ConfigMap"}, "a", field.ErrorList{problem}).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnprocessableEntity)
		_ = json.NewEncoder(w).Encode(status)
	}})
	f.succeed(f.to("a", serverSide))
	f.expect("deployed", "a")
}
