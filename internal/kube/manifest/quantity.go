package manifest

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
)

// maxQuantityLength is far more than any amount that Kubernetes keeps apart from its neighbours needs.
const maxQuantityLength = 64

var hugeExponent = regexp.MustCompile(`[eE][+-]?[0-9]{3}`)

// TooCostlyQuantity reports whether text must not be read as a quantity. Parsing or comparing one
// like 1e-999999999, or the commit 12e345678, takes minutes and cannot be cancelled.
func TooCostlyQuantity(text string) bool {
	return len(text) > maxQuantityLength || hugeExponent.MatchString(text)
}

// Quantity reads a field's value as a quantity, if it is one and is not too costly.
func Quantity(value any) (q resource.Quantity, ok bool) {
	switch value.(type) {
	case string, int64, float64:
	default:
		return q, false
	}
	text := fmt.Sprint(value)
	if TooCostlyQuantity(text) {
		return q, false
	}
	q, err := resource.ParseQuantity(text)
	return q, err == nil
}
