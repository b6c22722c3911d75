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

// retiredFor is how long a version that was not served is taken to stay so.
const retiredFor = time.Minute

// ServedMapping returns the API of gvk or, if an upgrade of the cluster or of a
// CRD has retired that version, of the kind's preferred one. Its errors are those
// of RESTMapping.
func (c *Connection) ServedMapping(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	preferred, err := c.RESTMapping(ctx, gvk.GroupKind().WithVersion(""))
	if err != nil || preferred.GroupVersionKind == gvk {
		return preferred, err
	}
	// To ask RESTMapping for a version that has gone would cost a discovery each time.
	for _, notBefore := range []time.Time{{}, time.Now().Add(-retiredFor)} {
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
	asked := time.Now()
	if err := attempt(); !noSuchAPI(err) {
		return err
	}
	if _, err := c.APIs(ctx, asked); err != nil {
		return err
	}
	return attempt()
}

// noSuchAPI tells a path that is not served from an object that does not exist,
// which the server's answer names.
func noSuchAPI(err error) bool {
	var status *kerrors.StatusError
	if !kerrors.IsNotFound(err) || !errors.As(err, &status) {
		return false
	}
	details := status.ErrStatus.Details
	return details == nil || details.Name == "" || kerrors.IsUnexpectedServerError(err)
}
