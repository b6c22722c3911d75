package values

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// The types of a Set.
const (
	// TypeAuto is Helm's --set, and the default.
	TypeAuto = "Auto"
	// TypeString is Helm's --set-string.
	TypeString = "String"
	// TypeLiteral takes the value byte for byte.
	TypeLiteral = "Literal"
	// TypeJSON is Helm's --set-json.
	TypeJSON = "JSON"
)

// A Set assigns one value. Its Name has the syntax of Helm's --set, whatever
// its Type.
type Set struct {
	// Field names the entry in errors, such as "set[0]".
	Field string
	Name  string
	Value string
	Type  string
	// Referenced marks a Value that came through valueFrom. It never sets a
	// second key: what Helm would split or refuse is taken whole.
	Referenced bool
	// Secret marks a Value that must not be shown.
	Secret bool
}

// apply writes s into v and returns what to redact.
func (s Set) apply(v Values, b *Budget) ([]string, error) {
	if err := b.spend(int64(len(s.Name) + len(s.Value))); err != nil {
		return nil, err
	}
	var (
		value any
		err   error
	)
	switch s.Type {
	case "", TypeAuto, TypeString:
		if !s.Referenced && !s.Secret && s.Value != "" {
			return nil, s.applyWithHelm(v, b)
		}
		value = s.singleValue()
	case TypeLiteral:
		value = s.Value
	case TypeJSON:
		value, err = s.decodeJSON()
	default:
		err = errors.Errorf("unknown type %q: use Auto, String, Literal or JSON", s.Type)
	}
	if err != nil {
		return nil, err
	}
	if err := setPath(v, s.Name, value, b); err != nil {
		return nil, err
	}
	if !s.Secret {
		return nil, nil
	}
	return append(Scalars(value), s.Value), nil
}

func (s Set) parseInto(line string, v Values) error {
	if s.Type == TypeString {
		return strvals.ParseIntoString(line, v)
	}
	return strvals.ParseInto(line, v)
}

// applyWithHelm hands "name=value" to Helm, where a comma starts another key.
func (s Set) applyWithHelm(v Values, b *Budget) error {
	line := s.Name + "=" + s.Value
	if err := b.chargeKeys(line); err != nil {
		return err
	}
	err := s.parseInto(line, v)
	if err != nil && valueEnd(s.Value) < len(s.Value) {
		return errors.Wrap(err, `the value does not end where Helm expects: write a comma as \, or use type Literal`)
	}
	return rewordConflict(err)
}

// singleValue returns what Helm makes of the value, or the whole of it if Helm
// would not read it as one value.
func (s Set) singleValue() any {
	parsed := Values{}
	if valueEnd(s.Value) < len(s.Value) || s.parseInto("v="+s.Value, parsed) != nil {
		return s.Value
	}
	return parsed["v"]
}

func (s Set) decodeJSON() (any, error) {
	var v any
	if strings.TrimSpace(s.Value) == "" {
		return v, nil // As in Helm, no text is null.
	}
	if err := json.Unmarshal([]byte(s.Value), &v); err != nil {
		if s.Secret {
			return nil, errors.New("invalid JSON (details are withheld for a Secret)")
		}
		return nil, errors.Wrap(err, "invalid JSON")
	}
	if manifest.DeeperThan(v, manifest.MaxDepth) {
		return nil, manifest.ErrTooDeep
	}
	return v, nil
}

// setPath puts value at name. Helm's --set-file parser takes the value from a
// callback, so it can neither reinterpret nor quote it.
func setPath(v Values, name string, value any, b *Budget) error {
	if name == "" || indexUnescaped(name+"=", "=,") != len(name) {
		return errors.New(`the name must be one key, such as a.b[0].c: write "=" and "," as \= and \,`)
	}
	line := name + "=-"
	if err := b.chargeKeys(line); err != nil {
		return err
	}
	placed := false
	err := strvals.ParseIntoFile(line, v, func([]rune) (any, error) {
		placed = true
		return value, nil
	})
	if err == nil && !placed {
		return errors.New("the name has a [ with no ]")
	}
	return rewordConflict(err)
}

// rewordConflict rewords the recovered panic by which Helm reports a type conflict.
func rewordConflict(err error) error {
	if err != nil && strings.Contains(err.Error(), "interface conversion") {
		return errors.New("an earlier value on this path is not the map or list that the name needs: change or remove that value")
	}
	return err
}

// chargeKeys checks the keys of a --set line before Helm allocates for them.
func (b *Budget) chargeKeys(line string) error {
	for line != "" {
		end := indexUnescaped(line, "=")
		if err := b.chargeKey(line[:end]); err != nil {
			return err
		}
		value := line[min(end+1, len(line)):]
		line = value[valueEnd(value):]
	}
	return nil
}

func (b *Budget) chargeKey(key string) error {
	for depth := 1; ; depth++ {
		i := indexUnescaped(key, ".[")
		if i == len(key) {
			return nil
		}
		if depth >= manifest.MaxDepth {
			return manifest.ErrTooDeep
		}
		isIndex := key[i] == '['
		if key = key[i+1:]; !isIndex {
			continue
		}
		digits, _, _ := strings.Cut(key, "]")
		// Helm reports an index that is not a number; one that overflows is
		// clamped, and so refused here.
		index, _ := strconv.Atoi(strings.ReplaceAll(digits, `\`, ""))
		if index > MaxListIndex {
			return errors.Errorf("a list index exceeds the limit of %d: give the list in values instead", MaxListIndex)
		}
		if b.indexSum += max(index, 0); b.indexSum > maxIndexSum {
			return errors.Errorf("the list indexes add up to more than the limit of %d: give the lists in values instead", maxIndexSum)
		}
	}
}

// valueEnd returns where Helm stops reading the value at the start of s:
// after the brace that closes a list, or else at the first comma.
func valueEnd(s string) int {
	if strings.HasPrefix(s, "{") {
		return min(indexUnescaped(s, "}")+1, len(s))
	}
	return indexUnescaped(s, ",")
}

// indexUnescaped returns the index of the first of chars that no backslash
// escapes, or len(s).
func indexUnescaped(s, chars string) int {
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' {
			i++
		} else if strings.IndexByte(chars, s[i]) >= 0 {
			return i
		}
	}
	return len(s)
}
