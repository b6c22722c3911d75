package helm

import (
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/release"
	helmdriver "helm.sh/helm/v3/pkg/storage/driver"
)

// A driver is the storage that Helm sees during one action: only the revisions
// that the action needs. Helm's own bookkeeping drops errors and, depending on
// the step that fails, leaves a revision pending or none deployed, so its
// writes go no further than the action's callbacks.
type driver struct {
	view []*release.Release
	// create stores a new revision.
	create func(*release.Release) error
	// update, if set, is told of changes to a revision.
	update func(*release.Release)
}

func (d *driver) Name() string { return helmdriver.SecretsDriverName }

func (d *driver) Get(key string) (*release.Release, error) {
	for _, rel := range d.view {
		if strings.HasSuffix(key, ".v"+strconv.Itoa(rel.Version)) {
			return rel, nil
		}
	}
	return nil, helmdriver.ErrReleaseNotFound
}

func (d *driver) List(keep func(*release.Release) bool) ([]*release.Release, error) {
	var found []*release.Release
	for _, rel := range d.view {
		if keep(rel) {
			found = append(found, rel)
		}
	}
	return found, nil
}

func (d *driver) Query(labels map[string]string) ([]*release.Release, error) {
	status, byStatus := labels["status"]
	found, _ := d.List(func(rel *release.Release) bool { return !byStatus || rel.Info.Status.String() == status })
	if len(found) == 0 {
		return nil, helmdriver.ErrReleaseNotFound
	}
	return found, nil
}

func (d *driver) Create(_ string, rel *release.Release) error {
	if d.create == nil {
		return errors.New("this action makes no revision")
	}
	return d.create(rel)
}

func (d *driver) Update(_ string, rel *release.Release) error {
	if d.update != nil {
		d.update(rel)
	}
	return nil
}

func (d *driver) Delete(key string) (*release.Release, error) { return d.Get(key) }
