// Package charset turns the bytes of a file into UTF-8 text. Call it where they come in, so that
// no parser has to know of encodings.
package charset

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader drops the byte-order mark at the start of r, and converts the rest if that mark says
// UTF-16, which is what > writes in Windows PowerShell. Bytes without a mark pass unchanged.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Decode is NewReader for bytes in memory.
func Decode(data []byte) []byte {
	text, _ := io.ReadAll(NewReader(bytes.NewReader(data))) // Neither reader can fail.
	return text
}
