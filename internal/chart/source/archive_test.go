package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/test/charthost"
)

func TestRealChartsFitTheDefaults(t *testing.T) {
	corpus := os.Getenv("TEST_CORPUS")
	if corpus == "" {
		t.Skip("TEST_CORPUS is not set, so there are no real charts to read")
	}
	h, f := charthost.New(t, charthost.Options{}), NewFetcher(Options{})
	for name, version := range map[string]string{"kube-prometheus-stack": "88.5.3", "redis": "23.1.1", "podinfo": "6.14.1"} {
		data, err := os.ReadFile(filepath.Join(corpus, "charts", name+"-"+version+".tgz"))
		if err != nil {
			t.Fatal(err)
		}
		h.AddArchive(name, version, data)
		if a := mustFetch(t, f, reference.Spec{Repository: h.URL, Name: name}, Access{}, anyAge); a.Unusable != "" || a.Version != version {
			t.Errorf("%s: got %+v", name, a.Info)
		}
	}
}

func TestASchemaIsFetchedUnderTheRulesForCharts(t *testing.T) {
	var logins []string
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		logins = append(logins, r.Header.Get("Authorization"))
		fmt.Fprint(w, strings.Repeat(" ", len(r.URL.RawQuery)*maxSchemaBytes), "{}")
	}))
	defer other.Close()
	o := private
	o.TLS = true
	h, access := charthost.New(t, o), withPassword(t, "hunter2")
	access.CABundle, access.PlainHTTP = h.CABundle(), false
	spec, own := reference.Spec{URL: h.Add(demo)}, h.Serve("schema.json", []byte("{}"))

	a := mustFetch(t, NewFetcher(Options{}), spec, access, anyAge)
	if got, err := a.Schema(t.Context(), own); err != nil || string(got) != "{}" {
		t.Errorf("from the chart's host, with its login and its certificate: got %q, %v", got, err)
	}
	if _, err := a.Schema(t.Context(), other.URL); err == nil || !strings.Contains(err.Error(), "plainHTTP") {
		t.Errorf("over HTTP, for a chart from HTTPS: got %v", err)
	}

	access.PlainHTTP = true
	a = mustFetch(t, NewFetcher(Options{}), spec, access, anyAge)
	if _, err := a.Schema(t.Context(), other.URL); err != nil || len(logins) != 1 || logins[0] != "" {
		t.Errorf("from another host, which gets no login: got %v, and it saw %q", err, logins)
	}
	if _, err := a.Schema(t.Context(), other.URL+"?x"); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("past the limit: got %v", err)
	}
}
