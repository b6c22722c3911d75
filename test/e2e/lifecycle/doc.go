// Package lifecycle proves, through the built provider, what happens around a
// Helm operation: hooks, installed and dependsOn, and drift, health, tests, CRDs
// and plans. It also applies the Releases of examples/features.
package lifecycle
