// Package faults breaks each Helm operation at each of its steps, and checks
// that the release converges all the same.
//
// By default a seeded sample runs. These variables change that:
//
//	FAULTS=all        run every point of the sweep, and the soak
//	FAULTS_SEED=7     draw another sample, or another soak
//	FAULTS_SOAK=90s   soak for this long instead of ten minutes
package faults
