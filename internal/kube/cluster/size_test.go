package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAnEndlessAnswerEndsAtTheLimit(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = fmt.Fprint(w, strings.Repeat(" ", 32<<10))
		}
	}))
	defer server.Close()
	p := newPool(t, Policy{})
	p.MaxResponse = 2 << 20
	conn := connect(t, p, kubeconfig("server: "+server.URL, ""))
	_, err := conn.Kubernetes().CoreV1().Secrets("default").Get(t.Context(), "record", metav1.GetOptions{})
	if err == nil || !strings.Contains(err.Error(), "limit of 2 MiB") {
		t.Errorf("got %v, want an error that names the limit", err)
	}
}
