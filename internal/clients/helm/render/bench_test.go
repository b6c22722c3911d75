package render_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

func BenchmarkRenderPodinfo(b *testing.B) {
	archive, err := os.ReadFile(filepath.Join(os.Getenv("TEST_CORPUS"), "charts", "podinfo-6.14.1.tgz"))
	if err != nil {
		b.Skip("set TEST_CORPUS to a folder whose charts/ holds podinfo")
	}
	r := render.Request{
		Version: render.Helm3, Archive: archive, Values: values.Values{"podAnnotations": values.Values{"stamp": "one"}},
		Release: manifest.Release{Namespace: "web", Name: "web"}, Revision: 1, Capabilities: render.Capabilities{GitVersion: "v1.34.0", Major: "1", Minor: "34"},
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := render.Render(r, render.Outside{}); err != nil {
			b.Fatal(err)
		}
	}
}
