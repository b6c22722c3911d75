package apply

import (
	"testing"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

func TestAQuantityThatIsCostlyToParseIsComparedAsText(t *testing.T) {
	if !storedAs("1e-9999999", "1e-9999999") || storedAs("1e-9999999", "1e-9") {
		t.Error("it was read as a number")
	}
}

func TestAFailedRevisionsValueIsNoEditByOthers(t *testing.T) {
	pod := func(resources string) *manifest.Object {
		objs, err := manifest.Parse("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, resources: " + resources + "}]}}")
		if err != nil {
			t.Fatal(err)
		}
		return objs[0]
	}
	c := comparison{want: pod("null"), shape: shapeOf(pod("null")), earlier: []*manifest.Object{pod("null"), pod("{limits: {cpu: 0.5}}")}}
	for live, want := range map[string]bool{
		"{limits: {cpu: 500m}}":                        true,
		"{limits: {cpu: 500m}, requests: {cpu: 500m}}": true,
		"{limits: {cpu: 600m}}":                        false,
	} {
		if edits := c.edits(pod(live)); len(edits) != 1 || edits[0].chartChanged != want {
			t.Errorf("%s: want one edit with chartChanged %t, got %+v", live, want, edits)
		}
	}
}
