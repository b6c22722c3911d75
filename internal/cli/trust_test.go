package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTrustedNamespaces(t *testing.T) {
	inPod, outside := filepath.Join(t.TempDir(), "namespace"), filepath.Join(t.TempDir(), "missing")
	if err := os.WriteFile(inPod, []byte("upbound-system"), 0o600); err != nil {
		t.Fatal(err)
	}
	for reason, tc := range map[string]struct {
		flag       []string
		file, want string
	}{
		"the default is the Pod's namespace": {file: inPod, want: "upbound-system"},
		"outside a Pod it is Crossplane's":   {file: outside, want: "crossplane-system"},
		"the flag replaces the default":      {flag: []string{"a, team-*", "b"}, file: inPod, want: "a team-* b"},
		"an empty flag trusts none":          {flag: []string{""}, file: inPod},
	} {
		got, err := trustedNamespaces(tc.flag, tc.file)
		if err != nil || strings.Join(got, " ") != tc.want {
			t.Errorf("%s: want %q, got %q, %v", reason, tc.want, got, err)
		}
	}
	if _, err := trustedNamespaces([]string{"team-[a"}, inPod); err == nil {
		t.Error("a malformed glob is accepted")
	}
}
