package files

import (
	"strings"
	"testing"
)

func TestASyntaxErrorQuotesNoValue(t *testing.T) {
	for _, password := range []string{"*Plainword77", "@Plainword77", "!!int Plainword77", "Plainword77: x", `"Plainword77\q"`, "{[Plainword77]}", "[Plainword77]"} {
		text := "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  pw: " + password + "\n"
		_, err := Parse("login.yaml", strings.NewReader(text), "shop")
		if err == nil || strings.Contains(err.Error(), "Plainword") || !strings.HasPrefix(err.Error(), "login.yaml:") {
			t.Fatalf("%s gave %v", password, err)
		}
		if password[0] == '*' && !strings.Contains(err.Error(), "line 5") {
			t.Errorf("want the alias's line, got %v", err)
		}
	}
}
