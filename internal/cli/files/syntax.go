package files

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

var (
	errorLine     = regexp.MustCompile(`^yaml: (line \d+):`)
	unknownAnchor = regexp.MustCompile(`^yaml: unknown anchor '(.*)' referenced`)
)

// syntaxError gives only the place of the parser's error, whose words can quote a Secret's value.
func syntaxError(file string, text []byte, err error) error {
	where := ""
	if m := errorLine.FindStringSubmatch(err.Error()); m != nil {
		where = " (" + m[1] + ")"
	}
	// For an alias, the parser names no line.
	if m := unknownAnchor.FindStringSubmatch(err.Error()); m != nil {
		before, _, _ := bytes.Cut(text, []byte("*"+m[1]))
		where = fmt.Sprintf(" (line %d)", 1+bytes.Count(before, []byte("\n")))
	}
	return errors.Errorf("%s: invalid YAML%s: %s", file, where, manifest.SyntaxAdvice)
}
