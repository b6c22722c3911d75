package loader

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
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

// Requirements say what a chart needs in its charts folder.
type Requirements struct {
	// Name and Version are the chart's own.
	Name, Version string
	// Dependencies are those of Chart.yaml, in its order.
	Dependencies []Dependency
	// StaleLock is true if the lock file was written for other dependencies.
	StaleLock bool
	// Metadata is Chart.yaml as JSON, with the dependencies of requirements.yaml.
	Metadata []byte
}

// A Dependency is a chart that another one needs.
type Dependency struct {
	Name, Alias, Repository string
	// Range is the version in Chart.yaml. Version is that in the lock file or, without one, the same.
	Range, Version string
}

// ReadRequirements reads what helm dependency build would fetch.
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
	declared := c.Metadata.Dependencies
	if len(declared) > MaxDependencies {
		return Requirements{}, errors.Errorf("it has more than the limit of %d dependencies", MaxDependencies)
	}
	r := Requirements{Name: c.Name(), Version: c.Metadata.Version}
	r.Metadata, _ = json.Marshal(c.Metadata) // It was decoded as JSON.
	locked := declared
	if c.Lock != nil {
		r.StaleLock = !lockMatches(c) || len(c.Lock.Dependencies) != len(declared) || slices.Contains(c.Lock.Dependencies, nil)
		if !r.StaleLock {
			locked = c.Lock.Dependencies
		}
	}
	for i, d := range declared {
		r.Dependencies = append(r.Dependencies, Dependency{Name: d.Name, Alias: d.Alias, Range: d.Version, Version: locked[i].Version, Repository: locked[i].Repository})
	}
	return r, nil
}

// Rewrite returns the text of a Chart.yaml that is the chart's own, after an edit.
func (r Requirements) Rewrite(edit func(*chart.Metadata)) []byte {
	m := &chart.Metadata{}
	// The JSON is what ReadRequirements has encoded.
	_ = json.Unmarshal(r.Metadata, m)
	edit(m)
	text, _ := json.Marshal(m)
	return text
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
