package values

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// maxIndexSum bounds the list indexes of all sets added up, since each can
// allocate that many items. It admits two lists filled to MaxListIndex.
const maxIndexSum = MaxListIndex * (MaxListIndex + 1)

var errTooDeep = errors.Errorf("maps and lists nest deeper than the limit of %d levels", MaxDepth)

// A Budget decodes the inputs of one release and refuses those that take it
// past a size limit.
type Budget struct {
	limit, spent int64
	indexSum     int
	// flagHint is added to the size error, and names the flag that raises the limit.
	flagHint string
}

// NewBudget returns a Budget of maxBytes, or of DefaultMaxBytes for zero.
func NewBudget(maxBytes int64) *Budget {
	if maxBytes <= 0 {
		maxBytes = DefaultMaxBytes
	}
	return &Budget{limit: maxBytes}
}

func (b *Budget) spend(n int64) error {
	if b.spent += n; b.spent > b.limit {
		return errors.Errorf("the inputs, with YAML aliases expanded, exceed the size limit of %d bytes%s", b.limit, b.flagHint)
	}
	return nil
}

// Decode returns the first YAML document in d as Helm 3 reads a values file:
// YAML 1.1, with every number a float64. An empty document is nil.
func (b *Budget) Decode(d Document) (any, error) {
	v, err := b.decode(d)
	return v, errors.Wrapf(err, "cannot read %s", d.Field)
}

// DecodeMap is Decode for a document that must be a map, or empty.
func (b *Budget) DecodeMap(d Document) (Values, error) {
	v, err := b.Decode(d)
	if err != nil {
		return nil, err
	}
	m, ok := v.(Values)
	if !ok && v != nil {
		return nil, errors.Errorf("cannot read %s: it must be a YAML map of \"key: value\" lines, not a list or a single value", d.Field)
	}
	return m, nil
}

func (b *Budget) decode(d Document) (any, error) {
	if err := b.spend(int64(len(d.Data))); err != nil {
		return nil, err
	}
	// The YAML library limits how many nodes aliases yield but not how many
	// bytes, so they are measured before anything expands them.
	if bytes.ContainsRune(d.Data, '&') && bytes.ContainsRune(d.Data, '*') {
		var root yamlnode.Node
		if err := yamlnode.Unmarshal(d.Data, &root); err != nil {
			return nil, d.syntaxError(err)
		}
		if err := b.chargeAliases(&root, false, 0); err != nil {
			return nil, err
		}
	}
	var v any
	if err := yaml.Unmarshal(d.Data, &v); err != nil {
		return nil, d.syntaxError(err)
	}
	if deeperThan(v, MaxDepth) {
		return nil, errTooDeep
	}
	return v, nil
}

// chargeAliases counts the size of every node reached through an alias. No node is
// free, so the walk stops once the budget is spent.
func (b *Budget) chargeAliases(n *yamlnode.Node, aliased bool, depth int) error {
	// A merge key takes up to three steps that add no level to the result.
	if depth > 4*MaxDepth {
		return errTooDeep
	}
	if aliased {
		const punctuation = 4
		if err := b.spend(int64(len(n.Value)) + punctuation); err != nil {
			return err
		}
	}
	if n.Alias != nil {
		return b.chargeAliases(n.Alias, true, depth+1)
	}
	for _, child := range n.Content {
		if err := b.chargeAliases(child, aliased, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func deeperThan(v any, levels int) bool {
	if levels < 0 {
		return true
	}
	switch v := v.(type) {
	case Values:
		for _, item := range v {
			if deeperThan(item, levels-1) {
				return true
			}
		}
	case []any:
		for _, item := range v {
			if deeperThan(item, levels-1) {
				return true
			}
		}
	}
	return false
}

// SyntaxAdvice names the usual causes of invalid YAML.
const SyntaxAdvice = "look for tabs, non-breaking spaces, wrong indentation, and unquoted punctuation at the start of a line or value"

var errorLine = regexp.MustCompile(`^line (\d+):`)

// syntaxError keeps only the line number of a Secret's error, because the
// parser quotes anchors, keys and scalars.
func (d Document) syntaxError(err error) error {
	cause := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "error converting YAML to JSON: "), "yaml: ")
	where := ""
	if m := errorLine.FindStringSubmatch(cause); m != nil {
		line, _ := strconv.Atoi(m[1]) // The parser has counted it.
		where = " near line " + strconv.Itoa(d.linesBefore+line)
		cause = strings.TrimSpace(strings.TrimPrefix(cause, m[0]))
	}
	if d.Secret {
		cause = "details are withheld for a Secret"
	}
	return errors.Errorf("invalid YAML%s (%s): %s", where, cause, SyntaxAdvice)
}
