package importer

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
)

const defaultValuesFile = "values.yaml"

// fluxValuesFiles returns a HelmChart's values files as chart.valuesFiles names them, and notes those that it cannot.
func (r *release) fluxValuesFiles(chart fluxChart) (names []string) {
	if len(chart.ValuesFiles) == 0 {
		return nil
	}
	// Flux's paths start at the root of the source, and only that of a HelmRepository is the chart itself.
	folder := "/"
	if chart.SourceRef.Kind != kindRepository {
		folder = strings.TrimSuffix(path.Join("/", chart.Chart), "/") + "/"
	}
	packaged := r.chartFiles()
	for _, file := range chart.ValuesFiles {
		name, inFolder := strings.CutPrefix(path.Join("/", file), folder)
		switch {
		case inFolder && slices.Contains(packaged, name):
			names = append(names, name)
		case inFolder && chart.IgnoreMissingValuesFiles:
		default:
			r.note("not carried over: %s of valuesFiles, which is not a file of the chart: the next upgrade lacks its values until you put them first in valuesFrom", file)
		}
	}
	if !slices.Contains(names, defaultValuesFile) {
		r.note("not carried over: that valuesFiles leaves out the chart's %s: a Release always reads it", defaultValuesFile)
	}
	if len(names) > 0 && names[0] == defaultValuesFile {
		return names[1:]
	}
	return names
}

// chartFiles returns the names of the deployed chart's files, apart from its templates and subcharts.
func (r *release) chartFiles() []string {
	var chart struct {
		Files []struct {
			Name string `json:"name"`
		} `json:"files"`
	}
	// A chart that does not list its files has none that can be carried over.
	encoded, _ := r.chart.MarshalJSON()
	_ = json.Unmarshal(encoded, &chart)
	names := []string{defaultValuesFile}
	for _, f := range chart.Files {
		names = append(names, f.Name)
	}
	return names
}
