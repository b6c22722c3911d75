// Package faults breaks each Helm operation at each of its steps, and checks
// that the release converges all the same, and loses no data. A random walk mixes such faults with
// edits, moves, restores and other writers.
//
// By default a seeded sample runs. These variables change that:
//
//	FAULTS=all        run every point of the sweep, and the long walk
//	FAULTS_SEED=7     draw another sample, or another walk
//	FAULTS_SOAK=90s   walk for this long instead of ten minutes
package faults
