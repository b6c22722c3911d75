// Package index reads a Helm repository's index.yaml, which can be a hundred megabytes.
// It keeps the file compressed, and parses only the entries of the chart that is asked for.
package index

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"regexp"

	"github.com/klauspost/compress/gzip"
	"github.com/pkg/errors"
	"go.yaml.in/yaml/v2"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
)

const (
	// batchBytes is about how much of a chart's entries is parsed at a time.
	batchBytes = 256 << 10
)

var (
	// ErrNotSplit means that ParseWhole has to be used.
	ErrNotSplit = errors.New("the index cannot be read chart by chart")

	yamlErrorLine = regexp.MustCompile(`^yaml: (?:unmarshal errors:\s+)?(line \d+):`)
)

// An Entry is what a download needs to know of one version of a chart.
type Entry struct {
	Version string   `json:"version" yaml:"version"`
	Digest  string   `json:"digest" yaml:"digest"`
	URLs    []string `json:"urls" yaml:"urls"`
	// Created is when the version was published, as the index spells it.
	Created string `json:"created" yaml:"created"`
}

// A Catalog holds entries by chart name.
type Catalog map[string][]Entry

// Size is about how many bytes it holds.
func (c Catalog) Size() int64 {
	const overhead = 64
	n := 0
	for name, entries := range c {
		n += overhead + len(name)
		for _, e := range entries {
			n += overhead + len(e.Version) + len(e.Digest) + len(e.Created)
			for _, u := range e.URLs {
				n += overhead + len(u)
			}
		}
	}
	return int64(n)
}

// An Index is a repository's index.yaml, compressed and not yet parsed.
type Index struct {
	// packed is a series of gzip members, which together are the whole file.
	packed []byte
	digest string
	// sections locates the member that holds each chart. It is nil if the file's
	// layout did not allow cutting it up.
	sections map[string]section
	length   int64
	maxParse int64
}

type section struct{ start, end int }

// Digest is a hash of the file.
func (x *Index) Digest() string { return x.digest }

// Size is about how many bytes it holds.
func (x *Index) Size() int64 {
	const perSection = 96
	return int64(cap(x.packed) + perSection*len(x.sections))
}

// ParseChart parses only the named chart's entries, a few at a time. It returns
// ErrNotSplit if they make no sense on their own, say because of a YAML alias.
func (x *Index) ParseChart(name string) (Catalog, error) {
	if x.sections == nil {
		return nil, ErrNotSplit
	}
	s, ok := x.sections[name]
	if !ok {
		return Catalog{}, nil
	}
	text, err := gzip.NewReader(bytes.NewReader(x.packed[s.start:s.end]))
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, 2*maxLineBytes)
	lines.Scan()
	heading := lines.Text() + "\n"

	var entries []Entry
	batch := []byte(heading)
	flush := func() bool {
		var part Catalog
		err := yaml.Unmarshal(batch, &part)
		found, ok := part[name]
		entries, batch = append(entries, found...), batch[:len(heading)]
		return err == nil && ok && len(part) == 1
	}
	itemIndent := -1
	for lines.Scan() {
		indent, rest := splitIndent(lines.Bytes())
		if itemIndent < 0 && isListItem(rest) {
			itemIndent = indent
		}
		if len(batch) > batchBytes && indent == itemIndent && isListItem(rest) && !flush() {
			return nil, ErrNotSplit
		}
		if batch = append(append(batch, lines.Bytes()...), '\n'); int64(len(batch)) > x.maxParse {
			return nil, ErrNotSplit
		}
	}
	if lines.Err() != nil || !flush() {
		return nil, ErrNotSplit
	}
	return Catalog{name: entries}, nil
}

// ParseWhole parses every chart's entries, from YAML or JSON.
func (x *Index) ParseWhole() (Catalog, error) {
	text, err := gzip.NewReader(bytes.NewReader(x.packed))
	if err != nil {
		return nil, err
	}
	data := make([]byte, x.length)
	if _, err := io.ReadFull(text, data); err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("it is empty")
	}

	var file struct {
		APIVersion string  `json:"apiVersion" yaml:"apiVersion"`
		Entries    Catalog `json:"entries" yaml:"entries"`
	}
	switch {
	case json.Valid(data):
		err = json.Unmarshal(data, &file)
	case x.length > x.maxParse:
		return nil, errors.Errorf("it is not laid out as helm repo index writes it, and such an index may hold only %s (a quarter of the provider's flag --max-index-size)", render.ByteSize(x.maxParse))
	default:
		err = yaml.Unmarshal(data, &file)
	}
	if err == nil && (file.APIVersion != "" || file.Entries != nil) {
		return file.Entries, nil
	}
	// The parsers quote their input, so only the place is passed on.
	where := ""
	if err != nil {
		if m := yamlErrorLine.FindStringSubmatch(err.Error()); m != nil {
			where = " (" + m[1] + ")"
		}
	}
	return nil, errors.Errorf("it is not a valid Helm repository index%s: check that chart.repository is the repository's URL", where)
}
