package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// maxStatusBytes is far more than the API server's answer for a missing object.
const maxStatusBytes = 64 << 10

// A notFoundTransport lets a 404 through only if it is the API server's own, so that every caller
// can take NotFound for absent. Any other 404, such as a gateway's, becomes a 502.
//
// The server names an object that is missing. It answers a path that it does not serve as a
// gateway would, so that 404 counts only if discovery agrees.
type notFoundTransport struct {
	conn *Connection
	// prefix is the path of the server's address.
	prefix string
	next   http.RoundTripper
}

func (t *notFoundTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusNotFound {
		return resp, err
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxStatusBytes))
	_ = resp.Body.Close()
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	if namesObject(body) || t.isUnserved(req.Context(), strings.TrimPrefix(req.URL.Path, t.prefix)) {
		return resp, nil
	}
	return badGateway(req)
}

func namesObject(body []byte) bool {
	decoded, _, _ := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	status, isStatus := decoded.(*metav1.Status)
	return isStatus && status.Details != nil && status.Details.Name != ""
}

// isUnserved reports whether discovery says that a path's resource is not served.
func (t *notFoundTransport) isUnserved(ctx context.Context, path string) bool {
	resource, ok := resourceIn(path)
	if !ok {
		return false
	}
	cat, err := t.conn.catalog(ctx, time.Now())
	return err == nil && cat.lacks(resource)
}

// resourceIn returns the resource in a path. It finds none in the paths of discovery, and none in
// the core group, which is always served.
func resourceIn(path string) (schema.GroupVersionResource, bool) {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	if len(parts) < 4 || parts[0] != "apis" {
		return schema.GroupVersionResource{}, false
	}
	group, version, rest := parts[1], parts[2], parts[3:]
	if len(rest) > 2 && rest[0] == "namespaces" {
		rest = rest[2:]
	}
	return schema.GroupVersionResource{Group: group, Version: version, Resource: rest[0]}, true
}

func badGateway(req *http.Request) (*http.Response, error) {
	status := kerrors.NewServiceUnavailable("got a 404 that is not the API server's own: check the kubeconfig's server, and any gateway in front of it").Status()
	status.APIVersion, status.Kind, status.Code = "v1", "Status", http.StatusBadGateway
	body, err := json.Marshal(status)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		Request: req, StatusCode: http.StatusBadGateway,
		Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body)),
	}, nil
}
