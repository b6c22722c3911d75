package storage

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render/worker"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestARecordPastTheLimitIsRefusedBeforeItIsDecoded(t *testing.T) {
	t.Parallel()
	s := New(nil, worker.NewPool(worker.Limits{Workers: 1, Memory: 80 << 20, Time: time.Minute}), "default", "web")
	const start = `{"chart":{"metadata":{}},"info":{},`
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n) + item + "]" }
	object := func(fields string) string {
		text, err := json.Marshal("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, " + fields + "}")
		harness.Must(t, err)
		return string(text)
	}
	aliases := object(fmt.Sprintf("a: &a %s, b: %s", strings.Repeat("x", 20<<10), list("*a", 3000)))

	for name, tc := range map[string]struct {
		fields string
		fits   bool
	}{
		"a large manifest of the usual kind": {`"manifest":` + object("a: "+strings.Repeat("x", 3<<20)), true},
		"an alias of the usual kind":         {`"manifest":` + object("a: &a x, b: *a"), true},
		"padding":                            {`"a":"` + strings.Repeat(" ", 14<<20) + `"`, false},
		"a manifest of many maps":            {`"manifest":` + object("a: "+list("{a: b}", 500_000)), false},
		"aliases in a short manifest":        {`"manifest":` + aliases, false},
		"aliases in a short hook":            {`"hooks":[{"manifest":` + aliases + `}]`, false},
		"hooks that are large only together": {`"hooks":` + list(`{"manifest":`+object("a: "+list("{}", 9000))+`}`, 10), false},
		"many hooks":                         {`"hooks":` + list("{}", 200_000), false},
		"many hooks, and then none":          {`"hooks":` + list("{}", 500_000) + `,"hooks":[]`, false},
		"values of many maps":                {`"config":{"a":` + list("{}", 200_000) + `}`, false},
		"many recreations":                   {`"provider_helm_recreations":` + list("{}", 200_000), false},
	} {
		_, err := s.decode(t.Context(), packed(t, []byte(start+tc.fields+"}")), false)
		refused := errors.As(err, &worker.LimitError{}) && strings.Contains(err.Error(), "--render-memory")
		if tc.fits && err != nil || !tc.fits && !refused {
			t.Errorf("%s: got %v, want it to fit: %t", name, err, tc.fits)
		}
	}
}
