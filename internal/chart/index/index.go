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

	"github.com/providerhelm/provider-helm/internal/chart/loader"
)

const (
	// batchBytes is about how much of a chart's entries is parsed at a time.
	batchBytes = 256 << 10
)

var (
	// ErrNotSplit means that the whole index has to be parsed.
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

// An Excerpt is one chart's part of an index, or all of it, in a form that another process can parse.
type Excerpt struct {
	// Chart is empty for the whole index.
	Chart string
	// Packed is the text in gzip, and is empty for a chart that the index lacks.
	Packed []byte
	// Length is that of the whole index's text.
	Length, MaxParse int64
}

// IsSplit reports whether Chart can be used.
func (x *Index) IsSplit() bool { return x.sections != nil }

// Chart returns the part that lists the named chart.
func (x *Index) Chart(name string) Excerpt {
	s := x.sections[name]
	return Excerpt{Chart: name, Packed: x.packed[s.start:s.end], MaxParse: x.maxParse}
}

// Whole returns the entire index.
func (x *Index) Whole() Excerpt {
	return Excerpt{Packed: x.packed, Length: x.length, MaxParse: x.maxParse}
}

// Parse returns the excerpt's entries. For one chart it returns ErrNotSplit if they make no
// sense on their own, say because of a YAML alias.
func (x Excerpt) Parse() (Catalog, error) {
	switch {
	case len(x.Packed) == 0:
		return Catalog{}, nil
	case x.Chart == "":
		return x.parseWhole()
	default:
		return x.parseChart()
	}
}

// parseChart parses a few entries at a time.
func (x Excerpt) parseChart() (Catalog, error) {
	text, err := gzip.NewReader(bytes.NewReader(x.Packed))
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
		found, ok := part[x.Chart]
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
		if batch = append(append(batch, lines.Bytes()...), '\n'); int64(len(batch)) > x.MaxParse {
			return nil, ErrNotSplit
		}
	}
	if lines.Err() != nil || !flush() {
		return nil, ErrNotSplit
	}
	return Catalog{x.Chart: entries}, nil
}

// parseWhole parses every chart's entries, from YAML or JSON.
func (x Excerpt) parseWhole() (Catalog, error) {
	text, err := gzip.NewReader(bytes.NewReader(x.Packed))
	if err != nil {
		return nil, err
	}
	data := make([]byte, x.Length)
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
	case x.Length > x.MaxParse:
		return nil, errors.Errorf("it is not laid out as helm repo index writes it, and such an index may hold only %s (a quarter of the provider's flag --max-index-size)", loader.ByteSize(x.MaxParse))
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
