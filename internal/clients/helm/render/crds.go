package render

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A CRDFile is a file in the crds folder of a chart or of an enabled subchart.
type CRDFile struct {
	Name    string
	Objects []*manifest.Object

	text []byte
}

// CRDs parses the chart's CRD files, apart from those named in skip. It refuses
// values that the chart's schema refuses, so that those leave no CRD behind.
func CRDs(r Request, skip []string, outside Outside) ([]CRDFile, error) {
	c, err := load(r, nil)
	if err != nil {
		return nil, err
	}
	files := slices.DeleteFunc(c.crds, func(f CRDFile) bool { return slices.Contains(skip, f.Name) })
	if len(files) > 0 {
		if err := c.validate(r, outside); err != nil {
			return nil, err
		}
	}
	for i, f := range files {
		if files[i].Objects, err = manifest.Parse(string(f.text)); err == nil {
			err = manifest.CheckMetadata(files[i].Objects...)
		}
		if err != nil {
			return nil, errors.Wrap(err, f.Name)
		}
	}
	return files, nil
}
