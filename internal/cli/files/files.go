// Package files reads Releases, and the objects that they refer to, from manifests. It gives
// them the defaults that an API server would, and its errors name the file, the line and the field.
package files

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Options say what to read.
type Options struct {
	// Paths are files, folders or Stdin.
	Paths []string
	// Recursive also reads the folders within a folder.
	Recursive bool
	// Namespace is that of the namespaced objects that name none.
	Namespace string
	// Unchecked fills in only Set.Objects, so that it reads objects which the API server would refuse.
	Unchecked bool
}

// ErrNoRelease is returned along with a Set that has none.
var ErrNoRelease = errors.New("the files hold no Release of helm.crossplane.io or helm.m.crossplane.io")

// A Set is what some manifests hold.
type Set struct {
	// Wanted are the Releases, in the order of the files. One that Crossplane is yet to name has only a generateName.
	Wanted []inputs.Release
	// Objects are all that the files hold, of any kind.
	Objects []*manifest.Object

	unchecked bool
	data      map[inputs.Key]inputs.Data
	configs   map[inputs.Key]*manifest.Object
	// places has the file and line of each of Wanted, and found the index of each name.
	places []string
	found  map[inputs.Key]int
}

// Place returns the file and the line of Wanted[i].
func (s *Set) Place(i int) string { return s.places[i] }

// Read reads manifests, and skips the kinds that have no bearing on a Release.
func Read(o Options) (*Set, error) {
	s := newSet()
	s.unchecked = o.Unchecked
	for _, root := range o.Paths {
		names, err := list(root, o.Recursive)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if err := s.addFile(name, o.Namespace); err != nil {
				return nil, err
			}
		}
	}
	if len(s.Wanted) == 0 {
		return s, ErrNoRelease
	}
	return s, nil
}

// Parse is Read for one stream, which errors call name.
func Parse(name string, r io.Reader, namespace string) (*Set, error) {
	s := newSet()
	docs, err := decode(name, r)
	return s, cmp.Or(err, s.addAll(docs, namespace))
}

func newSet() *Set {
	return &Set{data: map[inputs.Key]inputs.Data{}, configs: map[inputs.Key]*manifest.Object{}, found: map[inputs.Key]int{}}
}

// list returns the path itself, or the manifests in it if it is a folder.
func list(root string, recursive bool) (names []string, err error) {
	if info, err := os.Stat(root); root == Stdin || err != nil || !info.IsDir() {
		return []string{root}, nil
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && path != "." && !recursive:
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)):
			names = append(names, filepath.Join(root, path))
		}
		return err
	})
	return names, errors.Wrapf(err, "cannot read %s", root)
}

func (s *Set) addFile(name, namespace string) error {
	docs, err := decodeFile(name)
	return cmp.Or(err, s.addAll(docs, namespace))
}

func decodeFile(name string) ([]document, error) {
	if name == Stdin {
		return decode("standard input", os.Stdin)
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return decode(name, f)
}

func (s *Set) addAll(docs []document, namespace string) error {
	for _, d := range docs {
		if err := s.add(d, namespace); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) add(d document, namespace string) error {
	s.Objects = append(s.Objects, d.Object)
	if s.unchecked {
		return nil
	}
	kind := d.GroupVersionKind().GroupKind()
	key := inputs.Key{Kind: kind, Namespace: cmp.Or(d.GetNamespace(), namespace), Name: d.GetName()}
	if kind == inputs.KindSecret || kind == inputs.KindConfigMap {
		data, err := d.data()
		s.data[key] = data
		return err
	}
	if !d.isOurs() {
		return nil
	}
	if err := d.admit(namespace); err != nil {
		return err
	}
	key.Namespace = d.GetNamespace()
	if kind.Kind != inputs.KindRelease {
		s.configs[key] = d.Object
		return nil
	}
	i := slices.IndexFunc(inputs.Scopes, func(s *inputs.Scope) bool { return s.Group == kind.Group })
	return s.addRelease(d, key, inputs.Scopes[i].NewRelease())
}

func (s *Set) addRelease(d document, key inputs.Key, mg resource.Managed) error {
	if err := d.into(mg); err != nil {
		return err
	}
	if first, repeated := s.found[key]; repeated && key.Name != "" {
		return d.errorAt([]string{"metadata", "name"}, "the same Release is also at "+s.places[first])
	}
	s.found[key] = len(s.Wanted)
	s.places, s.Wanted = append(s.places, d.place(nil)), append(s.Wanted, inputs.ReleaseOf(mg))
	return nil
}

// Named returns Wanted[i]. If that has only a generateName, it returns a copy with a name of the length
// that the server would give it, and that no other in the Set gets.
func (s *Set) Named(i int) inputs.Release {
	r := s.Wanted[i]
	if r.GetName() != "" {
		return r
	}
	// Use the Release's index, padded to five characters, as the generated suffix.
	suffix := strings.ReplaceAll(fmt.Sprintf("%5d", i+1), " ", "x")
	r = inputs.ReleaseOf(r.DeepCopyObject().(resource.Managed))
	r.SetName(generatedName(r.GetGenerateName(), suffix))
	return r
}
