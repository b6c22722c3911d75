package render

import (
	"testing"
	"time"
)

func TestHelm4RefusesAnAPIVersionThatItsCLIDoes(t *testing.T) {
	for line, refused := range map[string]bool{"": false, "apiVersion: v2\n": false, "apiVersion: v1beta1\n": true} {
		archive := pack(t, time.Time{}, "demo/Chart.yaml", line+"name: demo\nversion: 1.0.0\n")
		if _, err := loadWithHelm4(Request{Archive: archive}); (err != nil) != refused {
			t.Errorf("%q: want refused: %t, got %v", line, refused, err)
		}
	}
}
