// Package served finds the API through which an object of a stored manifest can
// be read. After an upgrade of the cluster or of a CRD, that may be of another
// version than the manifest's.
package served

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/internal/clients/cluster"
)

// recheck is how long a version that was not served is taken to stay so.
const recheck = time.Minute

// Mapping returns the API of gvk or, if that version is not served, of the
// kind's preferred one. Its errors are those of Connection.RESTMapping.
func Mapping(ctx context.Context, conn *cluster.Connection, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	preferred, err := conn.RESTMapping(ctx, gvk.GroupKind().WithVersion(""))
	if err != nil || preferred.GroupVersionKind == gvk {
		return preferred, err
	}
	// To ask RESTMapping for a version that has gone would cost a discovery each time.
	for _, notBefore := range []time.Time{{}, time.Now().Add(-recheck)} {
		apis, err := conn.APIs(ctx, notBefore)
		if err != nil {
			return nil, err
		}
		if _, ok := slices.BinarySearch(apis.Versions, gvk.GroupVersion().String()+"/"+gvk.Kind); ok {
			return conn.RESTMapping(ctx, gvk)
		}
	}
	return preferred, nil
}

// Read calls read with the Mapping of gvk. If the server answers that this API
// has gone since it was discovered, read is called again with the present one.
func Read(ctx context.Context, conn *cluster.Connection, gvk schema.GroupVersionKind, read func(*meta.RESTMapping) error) error {
	attempt := func() error {
		mapping, err := Mapping(ctx, conn, gvk)
		if err != nil {
			return err
		}
		return read(mapping)
	}
	asked := time.Now()
	if err := attempt(); !noSuchAPI(err) {
		return err
	}
	if _, err := conn.APIs(ctx, asked); err != nil {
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
