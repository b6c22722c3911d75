package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// unservedTTL is how long discovery is trusted when it lacks an API version.
const unservedTTL = time.Minute

// ServedMapping returns the API of gvk or, if an upgrade of the cluster or of a
// CRD has retired that version, of the kind's preferred one. Its errors are those
// of RESTMapping.
func (c *Connection) ServedMapping(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	preferred, err := c.RESTMapping(ctx, gvk.GroupKind().WithVersion(""))
	if err != nil || preferred.GroupVersionKind == gvk {
		return preferred, err
	}
	// Check the cached list first: RESTMapping runs discovery again on every miss.
	for _, notBefore := range []time.Time{{}, time.Now().Add(-unservedTTL)} {
		apis, err := c.APIs(ctx, notBefore)
		if err != nil {
			return nil, err
		}
		if _, ok := slices.BinarySearch(apis.Versions, gvk.GroupVersion().String()+"/"+gvk.Kind); ok {
			return c.RESTMapping(ctx, gvk)
		}
	}
	return preferred, nil
}

// ReadServed calls read with the ServedMapping of gvk. If the server answers that
// this API has gone since it was discovered, read is called again with the present one.
func (c *Connection) ReadServed(ctx context.Context, gvk schema.GroupVersionKind, read func(*meta.RESTMapping) error) error {
	attempt := func() error {
		mapping, err := c.ServedMapping(ctx, gvk)
		if err != nil {
			return err
		}
		return read(mapping)
	}
	if err := attempt(); !NoSuchAPI(err) {
		return err
	}
	// The transport has brought discovery up to date.
	return attempt()
}

// NoSuchAPI reports whether err is a 404 for an API that is not served. A 404 for a
// missing object differs in that it names the object.
func NoSuchAPI(err error) bool {
	var status *kerrors.StatusError
	if !kerrors.IsNotFound(err) || !errors.As(err, &status) {
		return false
	}
	details := status.ErrStatus.Details
	return details == nil || details.Name == "" || kerrors.IsUnexpectedServerError(err)
}
