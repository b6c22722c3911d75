package values

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/pkg/errors"
	yamlnode "go.yaml.in/yaml/v3"
)

// Check says which input Compose would alter or drop, as Helm does without a word, and how to
// write it instead. composed is what Compose made of that input.
func Check(docs []Document, sets []Set, composed Values) error {
	// A number does no harm if something later replaces it, as a Set can with all its digits.
	arrives := map[float64]bool{}
	collectFloats(composed, arrives)
	used := func(number float64) bool { return arrives[number] }
	for _, d := range docs {
		for _, part := range d.Split() {
			if err := part.checkNodes(part.checkKeys, part.checkNumber(used)); err != nil {
				return err
			}
		}
	}
	for _, s := range sets {
		if err := s.check(); err != nil {
			return errors.Wrapf(err, "cannot use %s (%.100q)", s.Field, s.Name)
		}
	}
	return nil
}

// CheckForHelm3 refuses a file of several YAML documents. Helm 4 merges them, as Compose does,
// and Helm 3 drops all but the first.
func CheckForHelm3(docs []Document) error {
	for _, d := range docs {
		if len(d.Split()) > 1 {
			return errors.Errorf("cannot use %s: it holds several YAML documents, and Helm 3 reads only the first: give each an entry of its own, or set helmVersion to 4", d.Field)
		}
	}
	return nil
}

// Check is the function Check for one YAML document that a Budget has decoded.
func (d Document) Check() error {
	return d.checkNodes(d.checkKeys, d.checkNumber(func(float64) bool { return true }))
}

// CheckKeys is Check for a document whose numbers are kept whole.
func (d Document) CheckKeys() error { return d.checkNodes(d.checkKeys) }

// A nodeCheck looks at one node, whose path is that of the keys above it.
type nodeCheck func(n *yamlnode.Node, path string) error

func (d Document) checkNodes(checks ...nodeCheck) error {
	var root yamlnode.Node
	if err := yamlnode.Unmarshal(d.Data, &root); err != nil {
		return errors.Wrapf(d.yaml().SyntaxError(err), "cannot read %s", d.Field)
	}
	for _, check := range checks {
		if err := walk(&root, "", check); err != nil {
			return errors.Wrapf(err, "cannot use %s", d.Field)
		}
	}
	return nil
}

// walk checks n and all below it, except the keys of maps.
func walk(n *yamlnode.Node, path string, check nodeCheck) error {
	if err := check(n, path); err != nil {
		return err
	}
	for i, child := range n.Content {
		childPath := path
		if n.Kind == yamlnode.MappingNode {
			if i%2 == 0 {
				continue
			}
			childPath = below(path, n.Content[i-1])
		}
		if err := walk(child, childPath, check); err != nil {
			return err
		}
	}
	return nil
}

// maxPath bounds a path in a message, and so the cost of building one for each node.
const maxPath = 200

func below(path string, key *yamlnode.Node) string {
	if len(path) > maxPath {
		return path
	}
	return strings.TrimPrefix(path+"."+key.Value, ".")
}

func (d Document) checkNumber(used func(float64) bool) nodeCheck {
	return func(n *yamlnode.Node, path string) error {
		text := strings.ReplaceAll(n.Value, "_", "")
		number, err := strconv.ParseFloat(text, 64)
		if !isPlain(n) || err != nil || !used(number) {
			return nil
		}
		if losesDigits(text) || d.Stored && looksRounded(number) {
			return errors.Errorf("the number %s would lose digits as a 64-bit float: put it in quotes", d.locate(n, path))
		}
		return nil
	}
}

// collectFloats adds those in v that are large enough to have been rounded.
func collectFloats(v any, into map[float64]bool) {
	switch v := v.(type) {
	case Values:
		for _, item := range v {
			collectFloats(item, into)
		}
	case []any:
		for _, item := range v {
			collectFloats(item, into)
		}
	case float64:
		if math.Abs(v) >= 1<<53 {
			into[v] = true
		}
	}
}

// looksRounded reports whether a number is past int64, which the API server stores as a float64,
// and has more digits than that is sure to keep.
func looksRounded(number float64) bool {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'g', 15, 64), 64) // It has just been formatted.
	return math.Abs(number) >= 1<<63 && short != number
}

func (d Document) checkKeys(n *yamlnode.Node, path string) error {
	if n.Kind != yamlnode.MappingNode {
		return nil
	}
	seen := map[string]*yamlnode.Node{}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if replaces(value, seen[key.Value]) && key.Tag != "!!merge" {
			return errors.Errorf("the key %s is there twice, and one of its values would be dropped: keep one", d.locate(key, below(path, key)))
		}
		seen[key.Value] = value
		if isPlain(key) && strings.TrimFunc(key.Value, isInvisible) != key.Value {
			return errors.Errorf("the key %s starts or ends with an invisible character, such as a non-breaking space: type the line again", d.locate(key, below(path, key)))
		}
	}
	return nil
}

// locate says where a node is. What looks like a key in a Secret may be a part of a password.
func (d Document) locate(n *yamlnode.Node, path string) string {
	line := fmt.Sprintf("on line %d", d.linesBefore+n.Line)
	if d.Secret {
		return line
	}
	return fmt.Sprintf("at %.*q %s", maxPath, path, line)
}

// replaces reports whether a key's value differs from its earlier one, if there is one.
func replaces(value, earlier *yamlnode.Node) bool {
	if earlier == nil {
		return false
	}
	scalars := value.Kind == yamlnode.ScalarNode && earlier.Kind == yamlnode.ScalarNode
	return !scalars || value.Value != earlier.Value
}

// isPlain reports whether n is a scalar with no quotes and no tag.
func isPlain(n *yamlnode.Node) bool { return n.Kind == yamlnode.ScalarNode && n.Style == 0 }

func isInvisible(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// longInteger has more digits than a float64 is sure to keep.
var longInteger = regexp.MustCompile(`^[-+]?0*([1-9][0-9]{15,})$`)

// losesDigits reports whether text is an integer that is another one once it has been a float64.
func losesDigits(text string) bool {
	m := longInteger.FindStringSubmatch(text)
	if m == nil {
		return false
	}
	number, err := strconv.ParseFloat(m[1], 64)
	return err == nil && strconv.FormatFloat(number, 'f', -1, 64) != m[1]
}

// check leaves Helm's syntax to an entry that names its type. An inline value may use it too, as its author wrote it for Helm.
func (s Set) check() error {
	const remedy = "set type to Literal to keep it as it is, or to Auto to read it as helm --set does"
	switch {
	case s.Type == TypeJSON:
		return checkJSON(s.Value)
	case s.Type != "":
		return nil
	case s.Referenced && !s.arrivesWhole():
		return errors.New("without a type, the value would lose a backslash or another character, or become a list or null: " + remedy)
	case !s.Referenced && dropsBackslash(s.Value):
		return errors.New("without a type, the value would lose a backslash: " + remedy)
	default:
		return nil
	}
}

// arrivesWhole reports whether Helm makes of the value the same text, number or boolean. The one
// escape that counts as no change is that of a comma.
func (s Set) arrivesWhole() bool {
	switch v := s.singleValue().(type) {
	case string:
		return v == s.Value || v == strings.ReplaceAll(s.Value, `\,`, ",")
	case int64:
		return strconv.FormatInt(v, 10) == s.Value
	case bool:
		return true
	default:
		return false
	}
}

// escapedLetter is a backslash before a character that needs no escape, as in C:\temp.
var escapedLetter = regexp.MustCompile(`\\[\pL\pN]`)

func dropsBackslash(value string) bool {
	return escapedLetter.MatchString(strings.ReplaceAll(value, `\\`, ""))
}

func checkJSON(text string) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if number, _ := token.(json.Number); losesDigits(number.String()) {
			return errors.New("a number in it would lose digits as a 64-bit float: put it in quotes")
		}
	}
	return nil
}
