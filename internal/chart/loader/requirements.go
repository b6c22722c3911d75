package loader

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
)

// MaxDependencies bounds those of a chart that is not packaged yet.
const MaxDependencies = 200

// MetadataFileNames are the files in which a chart names itself and its dependencies.
var MetadataFileNames = []string{"Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock"}

// MetadataFiles holds those of MetadataFileNames that a chart has.
type MetadataFiles map[string][]byte

// Requirements say what has to be put into a chart's charts folder.
type Requirements struct {
	// Name and Version are the chart's own.
	Name, Version string
	// Dependencies are those of the lock file or, without one, of Chart.yaml.
	Dependencies []Dependency
}

// A Dependency is a chart that another one needs. Version may be a range.
type Dependency struct{ Name, Version, Repository string }

// ReadRequirements reads what helm dependency build would fetch. Like that command,
// it refuses a lock file that was written for other dependencies.
func ReadRequirements(files MetadataFiles) (Requirements, error) {
	var buffered []*loader.BufferedFile
	for _, name := range MetadataFileNames {
		if data, ok := files[name]; ok {
			buffered = append(buffered, &loader.BufferedFile{Name: name, Data: data})
		}
	}
	c, err := loader.LoadFiles(buffered)
	if err != nil {
		return Requirements{}, errors.Errorf("it is not a valid chart: %.300s", err)
	}
	wanted := c.Metadata.Dependencies
	if c.Lock != nil {
		if !lockMatches(c) {
			return Requirements{}, errors.New("its lock file is out of date: run helm dependency update, and commit the lock file")
		}
		wanted = c.Lock.Dependencies
	}
	if len(wanted) > MaxDependencies {
		return Requirements{}, errors.Errorf("it has more than the limit of %d dependencies", MaxDependencies)
	}
	r := Requirements{Name: c.Name(), Version: c.Metadata.Version}
	for _, d := range wanted {
		if d == nil {
			return Requirements{}, errors.New("its lock file has an empty entry: run helm dependency update, and commit the lock file")
		}
		r.Dependencies = append(r.Dependencies, Dependency{Name: d.Name, Version: d.Version, Repository: d.Repository})
	}
	return r, nil
}

// lockMatches checks the digest in a lock file. Helm's own functions for it are internal.
func lockMatches(c *chart.Chart) bool {
	declared, locked := c.Metadata.Dependencies, c.Lock.Dependencies
	matches := func(data []byte, err error) bool {
		return err == nil && c.Lock.Digest == fmt.Sprintf("sha256:%x", sha256.Sum256(data))
	}
	// Helm 2 covered only the declared dependencies.
	if c.Metadata.APIVersion == chart.APIVersionV1 && matches(json.Marshal(map[string][]*chart.Dependency{"dependencies": declared})) {
		return true
	}
	// Helm replaces the name of a repository by its URL first. The lock file has that URL.
	for i, d := range declared {
		if named := strings.HasPrefix(d.Repository, "@") || strings.HasPrefix(d.Repository, "alias:"); named && i < len(locked) && locked[i] != nil {
			d.Repository = locked[i].Repository
		}
	}
	return matches(json.Marshal([][]*chart.Dependency{declared, locked}))
}
