package source

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/test/charthost"
)

func serveLargeIndex(t testing.TB, charts int) *charthost.Host {
	h := charthost.New(t, charthost.Options{})
	h.Serve("/index.yaml", charthost.LargeIndex(charts, 200))
	for i := range 10 {
		name := fmt.Sprintf("chart-%d", i)
		h.Serve(name+".tgz", charthost.Sample(name, "1.0.0").Archive())
	}
	return h
}

func fetchTenAtOnce(t testing.TB, h *charthost.Host) {
	f, start, before := NewFetcher(Options{Timeout: time.Minute}), time.Now(), h.RequestsFor("/index.yaml")
	var wg sync.WaitGroup
	for i := range 10 {
		ref := mustParse(t, reference.Spec{Repository: h.URL, Name: fmt.Sprintf("chart-%d", i), Version: "1.0.0"})
		wg.Go(func() {
			if a, err := f.Fetch(t.Context(), ref, Access{}, start); err != nil || a.Name != ref.Name() {
				t.Errorf("%s: %v", ref, err)
			}
		})
	}
	wg.Wait()
	if n := h.RequestsFor("/index.yaml") - before; n != 1 {
		t.Errorf("the index was downloaded %d times", n)
	}
}

func TestTenChartsFromA100MBIndex(t *testing.T) {
	fetchTenAtOnce(t, serveLargeIndex(t, 500))
}

func BenchmarkTenChartsFromA20MBIndex(b *testing.B) {
	h := serveLargeIndex(b, 100)
	b.ReportAllocs()
	for b.Loop() {
		fetchTenAtOnce(b, h)
	}
}
