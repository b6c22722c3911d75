package render_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

func BenchmarkRender(b *testing.B) {
	for _, name := range []string{"podinfo-6.14.1", "redis-23.1.1", "kube-prometheus-stack-88.5.3"} {
		b.Run(name, func(b *testing.B) {
			archive, err := os.ReadFile(filepath.Join(os.Getenv("TEST_CORPUS"), "charts", name+".tgz"))
			if err != nil {
				b.Skip("set TEST_CORPUS to a folder whose charts/ holds it")
			}
			r := render.Request{
				Version: render.Helm3, Archive: archive, Values: values.Values{"podAnnotations": values.Values{"stamp": "one"}},
				Release: manifest.Release{Namespace: "web", Name: "web"}, Revision: 1, Install: true,
				Capabilities: render.Capabilities{GitVersion: "v1.34.0", Major: "1", Minor: "34"},
			}
			emptyCluster := render.Outside{Lookup: func(render.Lookup) ([]byte, error) { return nil, nil }}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := render.Render(r, emptyCluster); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
