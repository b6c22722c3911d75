package values

import (
	"slices"
	"strconv"
)

// Replace returns a copy of v in which each string and number is what replace makes of its text.
// A number stays a number.
func Replace(v Values, replace func(scalar string) string) Values {
	out, _ := replaceIn(Copy(v), replace).(Values)
	return out
}

func replaceIn(v any, replace func(string) string) any {
	switch v := v.(type) {
	case Values:
		for k, item := range v {
			v[k] = replaceIn(item, replace)
		}
	case []any:
		for i, item := range v {
			v[i] = replaceIn(item, replace)
		}
	case string:
		return replace(v)
	case int64:
		// Past its range, the result is the largest number, which is another one too.
		n, _ := strconv.ParseInt(replace(Scalars(v)[0]), 10, 64)
		return n
	case float64:
		n, _ := strconv.ParseFloat(replace(Scalars(v)[0]), 64)
		return n
	}
	return v
}

// Among returns those of the given scalars that v holds, sorted and each once.
func Among(v Values, scalars []string) []string {
	held := Scalars(v)
	slices.Sort(held)
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(scalars))), func(s string) bool {
		_, found := slices.BinarySearch(held, s)
		return !found
	})
}
