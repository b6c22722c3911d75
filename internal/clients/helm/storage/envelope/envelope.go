// Package envelope opens the encoding in which Helm stores a record: JSON, in gzip, in base64.
// Its errors do not quote the record, which holds Secrets' values.
package envelope

import (
	"bytes"
	"encoding/base64"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/pkg/errors"
)

// ErrTooLarge says that a record unpacks to more than the caller allows.
var ErrTooLarge = errors.New("it unpacks past the limit")

var errNotPacked = errors.New("it is not base64 of gzip")

// Open returns the JSON of a record that anyone wrote. It stops unpacking at limit bytes.
func Open(data []byte, limit int64) ([]byte, error) {
	packed, err := base64.StdEncoding.AppendDecode(nil, data)
	if err != nil {
		return nil, errNotPacked
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errNotPacked
	}
	plain, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, errors.New("it is damaged or cut short")
	}
	if int64(len(plain)) > limit {
		return nil, ErrTooLarge
	}
	return plain, nil
}
