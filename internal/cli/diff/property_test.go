package diff

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/charthost"
)

const seeds = uint64(200)

// The parts of a generated template. In a place, TEXT is a template expression and N a number.
var (
	sources = []string{
		`.Values.password`,
		`((lookup "v1" "Secret" "shop" "theirs").data.token | b64dec)`,
		`(lookup "v1" "Secret" "shop" "theirs").data.token`,
		`(first (lookup "v1" "Secret" "shop" "").items).data.token`,
		`(randAlphaNum 16)`, `(randBytes 24)`, `uuidv4`,
	}
	transforms = []string{
		`b64enc`, `b32enc`, `sha1sum`, `sha256sum`, `upper`, `lower`, `urlquery`, `toJson`, `quote`, `trunc 24`, `printf "%x"`,
		`printf "user:%s"`, `printf "%s@db"`, `repeat 2`, `splitList "" | reverse | join ""`, `replace "a" "-"`,
	}
	separators = []string{"", " ", "-", ":", "@", "/", "=", ", ", "?x=", "\n"}
	places     = []string{
		"fieldN: {{ quote TEXT }}",
		"listN: [first, {{ quote TEXT }}, last]",
		"envN: [{name: A, value: {{ quote TEXT }} }]",
		"fileN: |\n    before = 1\n    setting = {{ TEXT | nindent 4 | trim }}\n    after = 2",
		"keysN: { {{ quote TEXT }}: present }",
	}
)

func pick[T any](r *rand.Rand, items []T) T { return items[r.IntN(len(items))] }

// generate returns a template that makes text of secrets, and joins it to the value level. A
// comment holds each such text, which only the test reads. The first is there with or without the value all.
func generate(r *rand.Rand) string {
	text := "apiVersion: example.org/v1\nkind: Widget\nmetadata: {name: web}\nspec:\n"
	for n := range 1 + r.IntN(4) {
		made := pick(r, sources)
		for range r.IntN(4) {
			made += " | " + pick(r, transforms)
		}
		joined := []string{"$made", ".Values.level"}
		if r.IntN(2) == 0 {
			slices.Reverse(joined)
		}
		expression := fmt.Sprintf("(print %s %q %s)", joined[0], pick(r, separators), joined[1])
		place := strings.NewReplacer("TEXT", expression, "N", fmt.Sprint(n)).Replace(pick(r, places))
		text += fmt.Sprintf("{{- if or %t .Values.all }}{{ $made := %s }}\n  # made: {{ b64enc $made }}\n  %s\n{{- end }}\n", n == 0, made, place)
	}
	return text
}

func password(r *rand.Rand) string {
	alphabet := []rune(pick(r, []string{"abcdefghijklmnopqrstuvwxyz", "0123456789", `ABCXYZabcxyz0189*!"\/+ -é`}))
	letters := make([]rune, 14+r.IntN(20))
	for i := range letters {
		letters[i] = pick(r, alphabet)
	}
	return string(letters)
}

// lookups answers as a cluster does whose Secret holds the token.
func lookups(token string) render.Outside {
	secret := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret", "data": {"token": %q}}`, base64.StdEncoding.EncodeToString([]byte(token)))
	return render.Outside{Lookup: func(l render.Lookup) ([]byte, error) {
		if l.Name == "" {
			return []byte(`{"apiVersion": "v1", "kind": "SecretList", "items": [` + secret + `]}`), nil
		}
		return []byte(secret), nil
	}}
}

var madeComment = regexp.MustCompile(`# made: (\S+)`)

// madeParts returns every eight bytes of the texts that a rendering made of secrets.
func madeParts(result *render.Result) (parts []string) {
	for _, match := range madeComment.FindAllStringSubmatch(result.Manifest, -1) {
		made, _ := base64.StdEncoding.DecodeString(match[1])
		for i := 0; i+8 <= len(made); i++ {
			parts = append(parts, string(made[i:i+8]))
		}
	}
	return parts
}

func TestNothingMadeOfASecretShowsAndEveryOrdinaryChangeDoes(t *testing.T) {
	for seed := range seeds {
		r := rand.New(rand.NewPCG(seed, 0))
		template := generate(r)
		chart := charthost.Chart{Name: "app", Version: "1.0.0", Templates: map[string]string{"widget.yaml": template}}
		request := func(level string, all bool) render.Request {
			secret := password(r)
			return render.Request{
				Version: []render.Version{render.Helm3, render.Helm4}[seed%2], Archive: chart.Archive(), Release: manifest.Release{Namespace: "shop", Name: "web"},
				Values: values.Values{"password": secret, "level": level, "all": all}, Secrets: []string{secret},
			}
		}
		must := func(result *render.Result, err error) *render.Result {
			if err != nil {
				t.Fatalf("seed %d: %v\n%s", seed, err, template)
			}
			return result
		}
		old, now := request("quiet", true), lookups(password(r))
		before := must(render.Render(old, lookups(password(r))))
		after := must(render.Render(request("verbose", r.IntN(2) == 0), now))
		if r.IntN(2) == 0 {
			// The record does not say what is secret, and the Secret has changed since.
			old.Stored = &render.Stored{Manifest: before.Manifest, Chart: before.Chart}
			before.Secrets = must(render.Render(old, now)).Secrets
		}

		secrets := before.Secrets.With(after.Secrets)
		quoted, _ := json.Marshal([]*manifest.Object{before.Objects[0], after.Objects[0]})
		change := plan.Object{Action: plan.Change, Before: before.Objects[0], After: after.Objects[0], Refusal: string(quoted)}
		d, err := Of(plan.Plan{Objects: []plan.Object{change}}, secrets, secrets.ForMessages().String)
		if err != nil {
			t.Fatal(err)
		}
		shown := fmt.Sprint(d)
		for _, part := range slices.Concat(madeParts(before), madeParts(after)) {
			// A transform adds text of its own, which then comes with other secrets too.
			isAdded := func() bool {
				for range 30 {
					if slices.Contains(madeParts(must(render.Render(request("", true), lookups(password(r))))), part) {
						return true
					}
				}
				return false
			}
			if strings.Contains(shown, part) && !isAdded() {
				t.Errorf("seed %d: %q shows:\n%s\n%s", seed, part, template, shown)
				break
			}
		}
		diff := d.Objects[0].Diff
		for level, result := range map[string]*render.Result{"quiet": before, "verbose": after} {
			if strings.Count(diff, level) != strings.Count(result.Manifest, level) {
				t.Errorf("seed %d: %s does not show wherever it stands:\n%s\n%s", seed, level, template, diff)
			}
		}
	}
}
