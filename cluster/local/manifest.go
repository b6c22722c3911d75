package local

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// FieldManager is the name under which InstallCRDs applies.
const FieldManager = "provider-helm-local"

// Decode returns the objects in a stream of YAML documents.
func Decode(manifest []byte) ([]*unstructured.Unstructured, error) {
	var objs []*unstructured.Unstructured
	for d := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		var u *unstructured.Unstructured
		err := d.Decode(&u)
		if errors.Is(err, io.EOF) {
			return objs, nil
		}
		if err != nil {
			return nil, errors.Wrap(err, "cannot decode the manifest")
		}
		if u != nil {
			objs = append(objs, u)
		}
	}
}

// Read returns the objects in files, and in the *.yaml files of folders.
func Read(paths ...string) ([]*unstructured.Unstructured, error) {
	var objs []*unstructured.Unstructured
	for _, path := range paths {
		files := []string{path}
		if entries, err := os.ReadDir(path); err == nil {
			files = nil
			for _, e := range entries {
				if filepath.Ext(e.Name()) == ".yaml" {
					files = append(files, filepath.Join(path, e.Name()))
				}
			}
		}
		for _, file := range files {
			b, err := os.ReadFile(file)
			if err != nil {
				return nil, errors.Wrap(err, "cannot read a manifest")
			}
			more, err := Decode(b)
			if err != nil {
				return nil, errors.Wrap(err, file)
			}
			objs = append(objs, more...)
		}
	}
	return objs, nil
}

// InstallCRDs applies the CRDs that Read finds, on any cluster, and waits until
// discovery lists them.
func InstallCRDs(ctx context.Context, cfg *rest.Config, paths ...string) error {
	crds, err := Read(paths...)
	if err != nil {
		return err
	}
	dyn, err := dynamic.NewForConfig(cfg)
	if err != nil {
		return errors.Wrap(err, "cannot build a client")
	}
	disc, err := discovery.NewDiscoveryClientForConfig(cfg)
	if err != nil {
		return errors.Wrap(err, "cannot build a discovery client")
	}
	api := dyn.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	var pending []string
	for _, crd := range crds {
		if _, err := api.Apply(ctx, crd.GetName(), crd, metav1.ApplyOptions{FieldManager: FieldManager}); err != nil {
			return errors.Wrapf(err, "cannot apply CRD %s", crd.GetName())
		}
		pending = append(pending, crd.GetName())
	}
	if len(pending) == 0 {
		return nil
	}
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, true, func(context.Context) (bool, error) {
		// Discovery returns what it has even when some other group is broken.
		_, lists, _ := disc.ServerGroupsAndResources()
		for _, l := range lists {
			group := schema.FromAPIVersionAndKind(l.GroupVersion, "").Group
			for _, r := range l.APIResources {
				pending = slices.DeleteFunc(pending, func(name string) bool { return name == r.Name+"."+group })
			}
		}
		return len(pending) == 0, nil
	})
	return errors.Wrapf(err, "cannot discover %v", pending)
}
