package git

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// maxWalkBytes bounds the paths that Files looks at, each counted with stepBytes. A few small
	// trees that name each other many times can hold billions of files.
	maxWalkBytes = 32 << 20
	stepBytes    = 128
	// maxTreeBytes bounds the folders that it holds.
	maxTreeBytes = 8 << 20
	maxPathBytes = 1024
	maxLinks     = 40
)

// Files are those of a Pack's commit. They are for one goroutine, and for one task: reading
// them spends a budget.
type Files struct {
	objects   *reader
	root      plumbing.Hash
	trees     map[plumbing.Hash]map[string]object.TreeEntry
	treeBytes int
	walkBytes int

	// absent are the files that have been asked for and that a filter has left out. fetched has the reader
	// of each that has been downloaded since.
	absent       sets.Set[plumbing.Hash]
	fetched      map[plumbing.Hash]*reader
	fetchedBytes int64
}

// A Node is a file or a folder, and never a link.
type Node struct {
	// Path is from the repository's root, with links resolved. It is empty for the root.
	Path string
	id   plumbing.Hash
	mode filemode.FileMode
}

// IsDir reports whether the node is a folder.
func (n Node) IsDir() bool { return n.mode == filemode.Dir }

// A MissingError says that a commit has nothing at a path.
type MissingError struct{ path string }

func (e MissingError) Error() string { return "the commit has no " + quote(e.path) }

func quote(path string) string {
	const shown = 200
	if len(path) > shown {
		path = path[:shown] + "…"
	}
	return strconv.Quote(path)
}

// Files returns the files of the pack's commit.
func (p *Pack) Files() (*Files, error) {
	f := &Files{objects: p.newReader(), trees: map[plumbing.Hash]map[string]object.TreeEntry{}, absent: sets.New[plumbing.Hash](), fetched: map[plumbing.Hash]*reader{}}
	data, err := f.objects.object(p.commit, plumbing.CommitObject)
	if err != nil {
		return nil, err
	}
	// A commit's first line names its tree, and the rest is of no use here.
	line, _, _ := bytes.Cut(data, []byte("\n"))
	id, ok := strings.CutPrefix(string(line), "tree ")
	if !ok || !plumbing.IsHash(id) {
		return nil, errCorrupt
	}
	f.root = plumbing.NewHash(id)
	return f, nil
}

// spend is called before that much memory or time is used.
func (f *Files) spend(bytes int) error {
	if f.walkBytes += bytes; f.walkBytes > maxWalkBytes {
		return errors.Errorf("the chart's files and folders, ignored ones included, take more than the limit of %d MiB to list", maxWalkBytes>>20)
	}
	return nil
}

func (f *Files) entries(dir Node) (map[string]object.TreeEntry, error) {
	if entries, ok := f.trees[dir.id]; ok {
		return entries, nil
	}
	data, err := f.objects.object(dir.id, plumbing.TreeObject)
	if err != nil {
		return nil, err
	}
	if f.treeBytes += len(data); f.treeBytes > maxTreeBytes {
		return nil, errors.Errorf("the chart's folders take more than the limit of %d MiB to list", maxTreeBytes>>20)
	}
	encoded, tree := &plumbing.MemoryObject{}, &object.Tree{}
	encoded.SetType(plumbing.TreeObject)
	_, _ = encoded.Write(data) // into memory, which cannot fail
	if tree.Decode(encoded) != nil {
		return nil, errCorrupt
	}
	entries := make(map[string]object.TreeEntry, len(tree.Entries))
	for _, e := range tree.Entries {
		entries[e.Name] = e
	}
	f.trees[dir.id] = entries
	return entries, nil
}

// Find returns what is at a path from the repository's root. It follows links as a file system
// does, and refuses a path or a link that leaves the repository.
func (f *Files) Find(name string) (Node, error) {
	leaves := errors.Errorf("%s leads out of the repository", quote(name))
	parents, rest := []Node{{id: f.root, mode: filemode.Dir}}, strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		dir, segment := parents[len(parents)-1], rest[0]
		rest = rest[1:]
		if err := f.spend(stepBytes); err != nil {
			return Node{}, err
		}
		switch {
		case !dir.IsDir():
			return Node{}, MissingError{name}
		case segment == "" || segment == ".":
			continue
		case segment == ".." && len(parents) == 1:
			return Node{}, leaves
		case segment == "..":
			parents = parents[:len(parents)-1]
			continue
		}
		n, err := f.child(dir, segment)
		if err != nil {
			return Node{}, err
		}
		if n.mode != filemode.Symlink {
			parents = append(parents, n)
			continue
		}
		target, err := f.Read(n)
		switch links++; {
		case err != nil:
			return Node{}, err
		case links > maxLinks || len(target) > maxPathBytes:
			return Node{}, errors.Errorf("%s leads through too many links", quote(name))
		case bytes.HasPrefix(target, []byte("/")):
			return Node{}, leaves
		}
		rest = append(strings.Split(string(target), "/"), rest...)
	}
	return parents[len(parents)-1], nil
}

// child may return a link.
func (f *Files) child(dir Node, name string) (Node, error) {
	entries, err := f.entries(dir)
	if err != nil {
		return Node{}, err
	}
	e, ok := entries[name]
	n := Node{Path: path.Join(dir.Path, name), id: e.Hash, mode: e.Mode}
	switch {
	case !ok:
		return n, MissingError{n.Path}
	case name == "." || name == ".." || strings.ContainsAny(name, `/\`):
		return n, errors.Errorf("the folder %s has an entry named %s, which no chart can hold", quote(dir.Path), quote(name))
	case len(n.Path) > maxPathBytes:
		return n, errors.Errorf("the path %s is longer than the limit of %d bytes", quote(n.Path), maxPathBytes)
	case e.Mode == filemode.Submodule:
		return n, errors.Errorf("%s is a submodule, and those are not fetched: list it in .helmignore, or use its own repository", quote(n.Path))
	}
	return n, nil
}

// Walk visits the files below a folder, in the order of their names, and follows links.
// skip is asked first, of files and folders. Both get a path from that folder.
func (f *Files) Walk(dir Node, skip func(name string, isDir bool) bool, visit func(name string, file Node)) error {
	var walk func(dir Node, prefix string) error
	walk = func(dir Node, prefix string) error {
		entries, err := f.entries(dir)
		if err == nil {
			err = f.spend(len(entries) * stepBytes)
		}
		if err != nil {
			return err
		}
		for _, base := range slices.Sorted(maps.Keys(entries)) {
			name := prefix + base
			n, err := f.child(dir, base)
			if err == nil && n.mode == filemode.Symlink {
				n, err = f.Find(n.Path)
			}
			if err := f.spend(len(name) + len(n.Path)); err != nil {
				return err
			}
			switch {
			case len(name) > maxPathBytes:
				return errors.Errorf("the path %s is longer than the limit of %d bytes: look for a link to a folder above it", quote(name), maxPathBytes)
			case skip(name, n.IsDir() || n.mode == filemode.Submodule):
			case errors.Is(err, errAbsent):
				// Going on lets one fetch get all the links.
			case err != nil:
				return errors.Wrapf(err, "cannot read %s", quote(name))
			case !n.IsDir():
				visit(name, n)
			default:
				if err := walk(n, name+"/"); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return walk(dir, "")
}

var errAbsent = errors.New("it has not been fetched")

// Want notes that a file is going to be read, and reports whether it can be.
func (f *Files) Want(file Node) bool {
	present := !f.objects.filtered || f.objects.has(file.id) || f.fetched[file.id] != nil
	if !present {
		f.absent.Insert(file.id)
	}
	return present
}

// Incomplete reports whether a file was absent. What has been found since the last FetchAbsent is then wrong, and
// the work is to be done again after the next.
func (f *Files) Incomplete() bool { return f.absent.Len() > 0 }

// lfsPointer starts the file that Git LFS commits in place of the content.
const lfsPointer = "version https://git-lfs.github.com/spec/v1\n"

// Read returns a file's content, which must not be changed.
func (f *Files) Read(file Node) ([]byte, error) {
	if !f.Want(file) {
		return nil, errAbsent
	}
	data, err := cmp.Or(f.fetched[file.id], f.objects).object(file.id, plumbing.BlobObject)
	if bytes.HasPrefix(data, []byte(lfsPointer)) {
		return nil, errors.Errorf("%s is in Git LFS, which is not fetched: commit the file itself, or list it in .helmignore", quote(file.Path))
	}
	return data, errors.Wrapf(err, "cannot read %s", quote(file.Path))
}
