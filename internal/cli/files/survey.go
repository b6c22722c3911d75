package files

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	yamlnode "go.yaml.in/yaml/v3"

	"github.com/providerhelm/provider-helm/internal/kube/charset"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// A Survey is all that some manifests hold, what is refused included.
type Survey struct {
	// Set has the objects that were admitted, but no Secret.
	*Set
	// Entries are the provider's objects and what cannot be read, in the order of the files.
	Entries []Entry
	// Others counts the objects of other kinds, by kind.
	Others map[string]int
	// Skipped counts the files within folders that are no manifests.
	Skipped int
}

// An Entry is one object of the provider's kinds, or something that cannot be read.
type Entry struct {
	// Err has a line for each mistake that was found in reading it.
	Err error
	// Admitted is true if an API server would take the object. Only then may the rest be used.
	Admitted bool
	// Release is set if the object is one. It has a name.
	Release *inputs.Release
	document
}

// ReadAll is Read that goes on after an error. It leaves Secrets unread, as they may be encrypted.
func ReadAll(o Options) Survey {
	s := Survey{Set: newSet(), Others: map[string]int{}}
	for _, root := range o.Paths {
		names, err := list(root, o.Recursive)
		s.note(err)
		for _, name := range names {
			if name != root && !isManifest(root, name) {
				s.Skipped++
				continue
			}
			docs, err := decodeFile(name)
			s.note(err)
			for _, d := range docs {
				s.survey(d, o.Namespace)
			}
		}
	}
	return s
}

// looksLikeObject matches the text of any Kubernetes object, and of one of ours with a mistyped apiVersion key.
var looksLikeObject = regexp.MustCompile(`apiVersion|crossplane\.io/v\d`)

// isManifest is false for the other files that a repository keeps beside its manifests: those of a
// Helm chart within the root folder, and those with no sign of an object, such as values.
func isManifest(root, name string) bool {
	for dir := filepath.Dir(name); dir != filepath.Clean(root); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "Chart.yaml")); err == nil {
			return false
		}
	}
	f, err := os.Open(name)
	if err != nil {
		// Decoding it will report that.
		return true
	}
	defer func() { _ = f.Close() }()
	return looksLikeObject.MatchReader(bufio.NewReader(charset.NewReader(f)))
}

func (s *Survey) note(err error) {
	if err != nil {
		s.Entries = append(s.Entries, Entry{Err: err})
	}
}

func (s *Survey) survey(d document, namespace string) {
	if !d.isOurs() {
		s.Others[d.GetKind()]++
		if d.GroupVersionKind().GroupKind() == inputs.KindConfigMap {
			s.note(s.add(d, namespace))
		}
		return
	}
	next := len(s.Wanted)
	err := s.add(d, namespace)
	entry := Entry{document: d, Admitted: err == nil, Err: errors.Join(err, d.repeatedKeys(d.node, nil))}
	if len(s.Wanted) > next {
		entry.Release = new(s.Named(next))
	}
	s.Entries = append(s.Entries, entry)
}

// repeatedKeys refuses each key under a node that its map has twice. kubectl would keep the last without a word.
func (d document) repeatedKeys(node *yamlnode.Node, path []string) error {
	var all []error
	if node.Kind == yamlnode.SequenceNode {
		for i, item := range node.Content {
			all = append(all, d.repeatedKeys(item, append(path, strconv.Itoa(i))))
		}
	}
	if node.Kind == yamlnode.MappingNode {
		lines := map[string]int{}
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0]
			at := append(slices.Clip(path), key.Value)
			if first, repeated := lines[key.Value]; repeated && key.Tag != "!!merge" {
				all = append(all, d.errorAt(at, fmt.Sprintf("it is also set on line %d, which would be lost: keep one", first)))
			}
			lines[key.Value] = key.Line
			all = append(all, d.repeatedKeys(pair[1], at))
		}
	}
	return errors.Join(all...)
}

// fieldPath matches a word that could be a path such as windows[0].schedule.
var fieldPath = regexp.MustCompile(`[a-zA-Z]+(\[\d+\]|\.[a-zA-Z]+)*`)

// PlaceOf returns the file and the line of the first field of the spec that a message of the
// controller names, or else those of the object.
func (e Entry) PlaceOf(message string) string {
	for _, word := range fieldPath.FindAllString(message, -1) {
		steps := stepsOf(word)
		for _, parent := range [][]string{{"spec", "forProvider"}, {"spec"}, {}} {
			parentNode, _ := e.find(parent)
			if node, _ := e.find(append(parent, steps[0])); node != parentNode {
				return e.place(append(parent, steps...))
			}
		}
	}
	return e.place(nil)
}
