package manifest

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// MaxDepth bounds how deeply the maps and lists of a user's YAML nest.
const MaxDepth = 100

// ErrTooDeep refuses YAML that is past MaxDepth.
var ErrTooDeep = errors.Errorf("maps and lists nest deeper than the limit of %d levels", MaxDepth)

// SyntaxAdvice names the usual causes of invalid YAML.
const SyntaxAdvice = "look for tabs, non-breaking spaces, wrong indentation, and unquoted punctuation at the start of a line or value"

// A YAML is one document that a user has written.
type YAML struct {
	Data []byte
	// Secret marks content that no error may quote.
	Secret bool
	// LinesBefore is where the document stands in its file.
	LinesBefore int
}

// Decode reads the document as YAML 1.1, with every number a float64. An empty one is nil. spend is
// told how many bytes its aliases expand to, piece by piece, and its error ends the decoding.
func (y YAML) Decode(spend func(bytes int64) error) (any, error) {
	// The YAML library limits how many nodes aliases yield but not how many
	// bytes, so they are measured before anything expands them.
	if bytes.ContainsRune(y.Data, '&') && bytes.ContainsRune(y.Data, '*') {
		var root yamlnode.Node
		if err := yamlnode.Unmarshal(y.Data, &root); err != nil {
			return nil, y.SyntaxError(err)
		}
		if err := measureAliases(&root, false, 0, spend); err != nil {
			return nil, err
		}
	}
	var v any
	if err := yaml.Unmarshal(y.Data, &v); err != nil {
		return nil, y.SyntaxError(err)
	}
	if DeeperThan(v, MaxDepth) {
		return nil, ErrTooDeep
	}
	return v, nil
}

// measureAliases counts the size of every node reached through an alias. No node is
// free, so the walk stops once the budget is spent.
func measureAliases(n *yamlnode.Node, aliased bool, depth int, spend func(int64) error) error {
	// A merge key takes up to three steps that add no level to the result.
	if depth > 4*MaxDepth {
		return ErrTooDeep
	}
	if aliased {
		const punctuation = 4
		if err := spend(int64(len(n.Value)) + punctuation); err != nil {
			return err
		}
	}
	if n.Alias != nil {
		return measureAliases(n.Alias, true, depth+1, spend)
	}
	for _, child := range n.Content {
		if err := measureAliases(child, aliased, depth+1, spend); err != nil {
			return err
		}
	}
	return nil
}

// DeeperThan reports whether a decoded value nests more than so many levels.
func DeeperThan(v any, levels int) bool {
	if levels < 0 {
		return true
	}
	switch v := v.(type) {
	case map[string]any:
		for _, item := range v {
			if DeeperThan(item, levels-1) {
				return true
			}
		}
	case []any:
		for _, item := range v {
			if DeeperThan(item, levels-1) {
				return true
			}
		}
	}
	return false
}

var errorLine = regexp.MustCompile(`^line (\d+):`)

// SyntaxError rewords a parser's error about the document. For a Secret it keeps only the line
// number, because the parser quotes anchors, keys and scalars.
func (y YAML) SyntaxError(err error) error {
	cause := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "error converting YAML to JSON: "), "yaml: ")
	where := ""
	if m := errorLine.FindStringSubmatch(cause); m != nil {
		line, _ := strconv.Atoi(m[1]) // The parser has counted it.
		where = " near line " + strconv.Itoa(y.LinesBefore+line)
		cause = strings.TrimSpace(strings.TrimPrefix(cause, m[0]))
	}
	if y.Secret {
		cause = "details are withheld for a Secret"
	}
	return errors.Errorf("invalid YAML%s (%s): %s", where, cause, SyntaxAdvice)
}
