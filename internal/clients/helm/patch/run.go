package patch

import (
	"bytes"
	"encoding/json"
	"sync"

	"github.com/pkg/errors"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

const manifestFile = "rendered-chart.yaml"

// kustomizeMu guards kustomize's process-wide OpenAPI schema, which it fills
// lazily and reads without a lock.
var kustomizeMu sync.Mutex

func init() {
	// Each "copy" operation can double an object, and kustomize offers no way
	// to bound that but the library's own variable.
	jsonpatch.AccumulatedCopySizeLimit = 1 << 20
}

// Run returns the manifest with the patches applied and its objects in the
// same order. It implements Helm's PostRenderer and is safe for concurrent use.
func (s Set) Run(manifest *bytes.Buffer) (*bytes.Buffer, error) {
	if s.Empty() || len(bytes.TrimSpace(manifest.Bytes())) == 0 {
		return manifest, nil
	}
	out, err := s.kustomize(manifest.Bytes())
	if err != nil {
		return nil, errors.Wrap(err, "cannot apply patchesFrom")
	}
	return bytes.NewBuffer(out), nil
}

func (s Set) kustomize(manifest []byte) (out []byte, err error) {
	kustomization, err := json.Marshal(types.Kustomization{Resources: []string{manifestFile}, Patches: s.patches})
	if err != nil {
		return nil, err
	}
	fs := filesys.MakeFsInMemory()
	if err := fs.WriteFile("/kustomization.yaml", kustomization); err != nil {
		return nil, err
	}
	if err := fs.WriteFile("/"+manifestFile, manifest); err != nil {
		return nil, err
	}

	kustomizeMu.Lock()
	defer kustomizeMu.Unlock()
	defer func() {
		// Kustomize panics on some malformed objects.
		if r := recover(); r != nil {
			err = errors.Errorf("a patch or an object is malformed: %v", r)
		}
	}()
	// The default options turn plugins off and keep Helm's install order.
	objects, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(fs, "/")
	if err != nil {
		return nil, err
	}
	return objects.AsYaml()
}
