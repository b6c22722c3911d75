package storage

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
	"github.com/providerhelm/provider-helm/test/direct"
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

// It has a cluster of its own, because its records would make other tests' watches list in pages.
func TestLargeMetadataIsListedInPagesUpToALimit(t *testing.T) {
	t.Parallel()
	target := harness.NewCluster(t, local.Options{})
	conn, _ := direct.Connect(t, target)
	f := fixture{Store: New(conn, direct.Workers, "default", "large"), target: target}
	const count = 20
	plant := func(number int, annotation, text string) {
		harness.Must(t, f.target.Client.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: secretName(f.name, number),
			Labels: map[string]string{"owner": "helm", "name": f.name}, Annotations: map[string]string{annotation: text},
		}}))
	}
	for number := 1; number <= count; number++ {
		plant(number, "padding", strings.Repeat("x", 250<<10))
	}
	h := f.list(t)
	if len(h) != count {
		t.Errorf("got %d revisions, want %d", len(h), count)
	}
	var watches Watches
	sub := watches.Subscribe(f.Store, func() {})
	defer sub.Close()
	harness.Eventually(t, func() error {
		if !sub.Current(h) {
			return errors.New("the watch has not listed the history")
		}
		return nil
	})

	plant(count+1, revision.Prefix+"adopted", strings.Repeat("\n", 250<<10))
	small := New(f.conn, worker.NewPool(worker.Limits{Workers: 1, Memory: 24 << 20, Time: time.Minute}), "default", f.name)
	if _, err := small.List(t.Context()); err == nil || !strings.Contains(err.Error(), "limit of 4 MiB") {
		t.Errorf("got %v, want an error that names the limit", err)
	}
}
