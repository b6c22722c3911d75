package index

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"regexp"

	"github.com/klauspost/compress/gzip"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/loader"
	"github.com/providerhelm/provider-helm/internal/kube/charset"
)

// An index past either limit is parsed whole, not chart by chart.
const (
	maxLineBytes = 256 << 10
	maxSections  = 100_000
)

// keyLine matches a mapping key that can be read without a YAML parser, and
// what follows it.
var keyLine = regexp.MustCompile(`^(?:"([^"\\]*)"|'([^']*)'|(\w[\w.+/-]*)):(?:[ \t]+(.*))?$`)

// Read compresses an index as it arrives, and notes where each chart's
// entries are. The file is never in memory whole. It may parse up to maxParse
// bytes of YAML in one piece later, and keeps no more than that of compressed text.
func Read(r io.Reader, maxParse int64) (*Index, error) {
	s := &splitter{sections: map[string]section{}}
	var err error
	if s.zip, err = gzip.NewWriterLevel(&s.packed, gzip.BestSpeed); err != nil {
		return nil, err
	}

	x := &Index{maxParse: maxParse}
	lines := bufio.NewReaderSize(charset.NewReader(r), maxLineBytes)
	for done := false; !done; {
		line, err := lines.ReadSlice('\n')
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			s.unsplittable = true
		case errors.Is(err, io.EOF):
			done = true
		case err != nil:
			return nil, err
		}
		s.classify(line)
		x.length += int64(len(line))
		_, _ = s.zip.Write(line) // into a bytes.Buffer, which cannot fail
		if int64(s.packed.Len()) > maxParse {
			return nil, errors.Errorf("even compressed it is past the limit of %s (a quarter of the provider's flag --max-index-size)", loader.ByteSize(maxParse))
		}
	}
	s.cut("")

	x.packed = bytes.Clone(s.packed.Bytes())
	x.digest = fmt.Sprintf("%x", sha256.Sum256(x.packed))
	if !s.unsplittable && len(s.sections) > 0 {
		x.sections = s.sections
	}
	return x, nil
}

// A splitter recognises the block layout that index generators write:
//
//	entries:
//	  name:
//	  - version: 1.0.0
//
// Any line that it is unsure of makes the index unsplittable, to be parsed whole.
type splitter struct {
	packed   bytes.Buffer
	zip      *gzip.Writer
	sections map[string]section

	unsplittable bool
	begun        bool // a top-level key has been seen
	inEntries    bool
	chartIndent  int // zero until the first chart
	chart        string
	chartStart   int
}

func (s *splitter) classify(line []byte) {
	indent, rest := splitIndent(line)
	switch {
	case s.unsplittable, len(rest) == 0, rest[0] == '#':
	case indent == 0:
		s.topLevel(rest)
	case !s.inEntries:
	case s.chartIndent == 0, indent == s.chartIndent && !isListItem(rest):
		s.chartIndent = indent
		name, _ := splitKey(rest)
		_, repeated := s.sections[name]
		s.unsplittable = name == "" || repeated || name == s.chart || len(s.sections) >= maxSections
		s.cut(name)
	case indent < s.chartIndent:
		s.unsplittable = true
	}
}

func (s *splitter) topLevel(line []byte) {
	if !s.begun && string(line) == "---" {
		return
	}
	s.begun = true
	key, value := splitKey(line)
	s.inEntries = key == "entries"
	s.unsplittable = key == "" || s.inEntries && (s.chartIndent != 0 || value != "" && value[0] != '#')
	if s.chart != "" {
		s.cut("")
	}
}

// cut ends the current gzip member, and starts one for the named chart.
func (s *splitter) cut(next string) {
	_ = s.zip.Close() // into a bytes.Buffer, which cannot fail
	if s.chart != "" {
		s.sections[s.chart] = section{start: s.chartStart, end: s.packed.Len()}
	}
	s.zip.Reset(&s.packed)
	s.chart, s.chartStart = next, s.packed.Len()
}

func splitIndent(line []byte) (indent int, rest []byte) {
	rest = bytes.TrimLeft(line, " ")
	return len(line) - len(rest), bytes.TrimRight(rest, " \t\r\n")
}

func isListItem(text []byte) bool {
	return string(text) == "-" || bytes.HasPrefix(text, []byte("- "))
}

// splitKey returns an empty key for anything but a keyLine.
func splitKey(text []byte) (key, value string) {
	m := keyLine.FindSubmatch(text)
	if m == nil {
		return "", ""
	}
	return string(m[1]) + string(m[2]) + string(m[3]), string(m[4])
}
