package hooks

import (
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// quantityFields are the fields of a Pod that hold a quantity, or a map of them.
var quantityFields = []string{"limits", "requests", "overhead", "sizeLimit", "divisor"}

// checkQuantities refuses a Pod template that would take too long to decode into its type. value is
// the template or the part of it at path, and inQuantity says that the path leads through one of quantityFields.
func checkQuantities(value any, path string, inQuantity bool) error {
	switch value := value.(type) {
	case string:
		if inQuantity && manifest.TooCostlyQuantity(value) {
			return errors.Errorf("%s is past the limit for a quantity: write it like 500m or 2Gi", strings.TrimPrefix(path, "."))
		}
	case []any:
		for _, item := range value {
			if err := checkQuantities(item, path+"[]", inQuantity); err != nil {
				return err
			}
		}
	case map[string]any:
		for name, field := range value {
			// The decoder ignores case too.
			holdsQuantity := slices.ContainsFunc(quantityFields, func(known string) bool { return strings.EqualFold(known, name) })
			if err := checkQuantities(field, path+"."+name, inQuantity || holdsQuantity); err != nil {
				return err
			}
		}
	}
	return nil
}
