package storage

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerhelm/provider-helm/internal/clients/helm/storage/envelope"
)

// Helm stores a record as JSON, in gzip, in base64. The provider puts the chart first in the JSON and
// ends a compressed block after it. That is still one ordinary gzip stream, and its start can be
// reused for every record with that chart.

const (
	chartKey = `{"chart":`
	// gzipHeader says deflate, and has no name, time or system.
	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
)

// A document is a record's JSON. If chart is set, it has been taken out of rest, which is an object
// with at least one other field.
type document struct {
	chart *Chart
	rest  []byte
}

// parts returns the JSON in pieces, of which the last is all that follows the chart.
func (d document) parts() [][]byte {
	if d.chart == nil {
		return [][]byte{d.rest}
	}
	return [][]byte{[]byte(chartKey), d.chart.encoded, slices.Concat([]byte(","), d.rest[1:])}
}

func (d document) size() (n int) {
	if d.chart != nil {
		n = len(chartKey) + len(d.chart.encoded)
	}
	return n + len(d.rest)
}

// pack encodes the document for a Secret. Helm always compresses at the best and slowest level; pack
// does so only if the record might not fit otherwise.
func (d document) pack() []byte {
	parts, packed := d.parts(), bytes.NewBufferString(gzipHeader)
	if d.chart != nil {
		// Leave room for the rest, so that the chart is copied once.
		packed.Grow(len(d.chart.deflated()) + len(d.rest)/2)
		packed.Write(d.chart.deflated())
	}
	deflate(packed, (*flate.Writer).Close, parts[len(parts)-1])
	var sum uint32
	for _, part := range parts {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	packed.Write(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, sum), uint32(d.size()))) //nolint:gosec // gzip stores the size modulo 2^32.

	if base64.StdEncoding.EncodedLen(packed.Len()) > corev1.MaxSecretSize-headroom {
		packed.Reset()
		// The level is a valid one, and writing to memory does not fail.
		best, _ := gzip.NewWriterLevel(packed, gzip.BestCompression)
		_, _ = best.Write(slices.Concat(parts...))
		_ = best.Close()
	}
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes())
}

// deflateStart compresses a record up to the end of its chart.
func deflateStart(chart []byte) []byte {
	var start bytes.Buffer
	deflate(&start, (*flate.Writer).Flush, []byte(chartKey), chart)
	return start.Bytes()
}

// writers reuses compressors, which take more memory than most records.
var writers = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.DefaultCompression) // The level is a valid one.
	return w
}}

func deflate(to *bytes.Buffer, end func(*flate.Writer) error, parts ...[]byte) {
	w := writers.Get().(*flate.Writer)
	defer writers.Put(w)
	w.Reset(to)
	// Writing to memory does not fail.
	for _, part := range parts {
		_, _ = w.Write(part)
	}
	_ = end(w)
}

// unpack is the reverse of pack, for a record that anyone wrote.
func unpack(data []byte, limit int64) (document, error) {
	plain, err := envelope.Open(data, limit)
	if err != nil {
		return document{}, err
	}
	return splitChart(plain), nil
}

// splitChart takes the chart out of a record that begins with it.
func splitChart(plain []byte) document {
	// With white space before it, the chart's length would not say where it ends.
	if !bytes.HasPrefix(plain, []byte(chartKey+"{")) {
		return document{rest: plain}
	}
	text := plain[len(chartKey):]
	chart := recentCharts.startOf(text)
	if chart == nil && json.NewDecoder(bytes.NewReader(text)).Decode(&chart) != nil || chart == nil {
		return document{rest: plain}
	}
	rest, ok := bytes.CutPrefix(text[len(chart.encoded):], []byte(`,"`))
	if !ok {
		return document{rest: plain}
	}
	return document{chart: chart, rest: slices.Concat([]byte(`{"`), rest)}
}
