package manifest

import (
	"strings"
	"testing"
)

func TestOnlyCheapTextIsAQuantity(t *testing.T) {
	for value, want := range map[any]string{
		0.5: "500m", int64(2): "2", "1024Mi": "1Gi", "1e3": "1e3", "-1": "-1",
		"1e-999999999": "", "1E+999999999": "", "12e345678": "", strings.Repeat("9", 1000): "", "latest": "", true: "", nil: "",
	} {
		got := ""
		if q, ok := Quantity(value); ok {
			got = q.String()
		}
		if got != want {
			t.Errorf("%v: got %q, want %q", value, got, want)
		}
	}
}
