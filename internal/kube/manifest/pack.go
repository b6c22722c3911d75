package manifest

import (
	"encoding/json"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/pkg/errors"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Packed holds objects in a small part of the memory that they take when parsed.
type Packed []byte

// Pack compresses objects that are kept for long and rarely used.
func Pack(objs []*Object) (Packed, error) {
	fields := make([]map[string]any, len(objs))
	for i, o := range objs {
		fields[i] = o.Object
	}
	text, err := json.Marshal(fields)
	// The encoder's buffer is as large as the text.
	return slices.Clone(s2.Encode(nil, text)), errors.Wrap(err, "cannot encode the objects")
}

// Unpack returns a new copy of the objects.
func (p Packed) Unpack() ([]*Object, error) {
	var fields []map[string]any
	text, err := s2.Decode(nil, p)
	if err == nil {
		err = kjson.Unmarshal(text, &fields)
	}
	objs := make([]*Object, len(fields))
	for i := range fields {
		objs[i] = &Object{Object: fields[i]}
	}
	return objs, errors.Wrap(err, "cannot decode the objects")
}
