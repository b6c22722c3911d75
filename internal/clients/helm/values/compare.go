package values

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Hash returns the hex SHA-256 of what v means once Helm has stored it as
// JSON and read it back: every number is a float64, text is valid UTF-8, and
// no values equal empty ones. Hashes are stored, so the encoding is frozen.
func Hash(v Values) string {
	if v == nil {
		v = Values{}
	}
	sum := sha256.Sum256(encode(nil, v))
	return hex.EncodeToString(sum[:])
}

// encode appends a type tag and then a fixed-size or length-prefixed body.
func encode(out []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(out, 'z')
	case bool:
		if v {
			return append(out, 't')
		}
		return append(out, 'f')
	case int64:
		return encode(out, float64(v))
	case float64:
		if v == 0 {
			v = 0 // Negative zero is zero.
		}
		return binary.BigEndian.AppendUint64(append(out, 'n'), math.Float64bits(v))
	case string:
		if !utf8.ValidString(v) {
			v = string([]rune(v)) // One U+FFFD per invalid byte, as in JSON.
		}
		return append(header(out, 's', len(v)), v...)
	case []any:
		if v == nil {
			return encode(out, nil)
		}
		out = header(out, 'l', len(v))
		for _, item := range v {
			out = encode(out, item)
		}
		return out
	case Values:
		if v == nil {
			return encode(out, nil)
		}
		out = header(out, 'm', len(v))
		for _, k := range slices.Sorted(maps.Keys(v)) {
			out = encode(encode(out, k), v[k])
		}
		return out
	default:
		return encode(out, viaJSON(v))
	}
}

func header(out []byte, tag byte, length int) []byte {
	return binary.BigEndian.AppendUint64(append(out, tag), uint64(length))
}

// viaJSON returns v as it is after encoding to JSON and decoding again.
func viaJSON(v any) any {
	var out any
	if data, err := json.Marshal(v); err != nil || json.Unmarshal(data, &out) != nil {
		return fmt.Sprint(v) // Helm could not store it either.
	}
	return out
}

// Diff returns the sorted paths, such as image.tag, at which two sets of
// values differ in the sense of Hash. A list counts as one value. A dot in a
// key is escaped as in the name of a Set.
func Diff(before, after Values) []string {
	paths := diff(nil, "", before, after)
	slices.Sort(paths)
	return paths
}

func diff(paths []string, prefix string, before, after Values) []string {
	keys := make(Values, len(after))
	maps.Copy(keys, before)
	maps.Copy(keys, after)
	for k := range keys {
		path := prefix + strings.ReplaceAll(k, ".", `\.`)
		b, inBefore := before[k]
		a, inAfter := after[k]
		bm, _ := b.(Values)
		am, _ := a.(Values)
		switch {
		case bm != nil && am != nil, !inBefore && len(am) > 0, !inAfter && len(bm) > 0:
			paths = diff(paths, path+".", bm, am)
		case inBefore != inAfter || !bytes.Equal(encode(nil, b), encode(nil, a)):
			paths = append(paths, path)
		}
	}
	return paths
}

var manyDigits = regexp.MustCompile(`[0-9]{16,}`)

// Digits returns a hash of the long integers in values that are encoded as JSON. A Set keeps such
// an integer whole, and Hash does not see its last digits.
func Digits(encoded []byte) string {
	sum := sha256.Sum256(bytes.Join(manyDigits.FindAll(encoded, -1), []byte(",")))
	return hex.EncodeToString(sum[:])
}
