package diff

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/internal/redact"
)

func TestMaskedLines(t *testing.T) {
	m := newMasker(redact.Found{Values: []string{"correct-horse", "battery-staple"}, Random: []string{"Xk29fjq1", "Zp07aaq2"}})
	for reason, tc := range map[string]struct{ before, after, wantBefore, wantAfter string }{
		"The mark of a rotation is on the password's line.": {
			"password: correct-horse\nlevel: info\n", "password: battery-staple\nlevel: info\n",
			"password: *\nlevel: info\n", "password: * (changed)\nlevel: info\n",
		},
		"What a secret replaces is an earlier secret.": {
			"url: app:set-by-hand@db-one\nlevel: info", "url: app:correct-horse@db-two\nlevel: debug",
			"url: app:*@db-one\nlevel: info", "url: app:*@db-two\nlevel: debug",
		},
		"A new line with a secret hides no other line.": {
			"level: info", "level: debug\npassword: correct-horse",
			"level: info", "level: debug\npassword: *",
		},
		"Generated text is no change, whatever its length.": {
			"Xk29fjq1\nXk29fjq1\n", "Zp07aaq2\n", "[random]\n", "[random]\n",
		},
		"Text that only resembles a secret stays.": {
			"image: correct-house", "image: battery-stable", "image: correct-house", "image: battery-stable",
		},
	} {
		before, after := m.lines(tc.before, tc.after)
		want := []string{strings.ReplaceAll(tc.wantBefore, "*", redact.Mask), strings.ReplaceAll(tc.wantAfter, "*", redact.Mask)}
		if diff := cmp.Diff(want, []string{before, after}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", reason, diff)
		}
	}
}
