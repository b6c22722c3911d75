package local

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/pkg/errors"
)

// Binary returns the path of a program that `make tools` fetches: etcd,
// kube-apiserver, kube-controller-manager, kubectl, helm3 or helm4. It looks in
// KUBEBUILDER_ASSETS and then in the checkout's .cache/bin, and never downloads.
func Binary(name string) (string, error) {
	for _, dir := range []string{os.Getenv("KUBEBUILDER_ASSETS"), Path(".cache", "bin")} {
		if dir == "" {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", errors.Errorf("cannot find %s: run `make tools`, or set KUBEBUILDER_ASSETS to a folder that has it", name)
}

// Path joins elem to the root of the checkout that holds the working
// directory. Outside a checkout the result is relative.
func Path(elem ...string) string {
	rel := filepath.Join(elem...)
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cluster", "local", "local.go")); err == nil {
			return filepath.Join(dir, rel)
		}
	}
	return rel
}
