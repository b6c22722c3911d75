// Package crossplane tests the package and the example Compositions on real
// Crossplane: its core and RBAC manager run as processes on the local control
// plane, and install the package from a registry on loopback.
//
// The tests have the build tag "crossplane". Run `make test-crossplane`, which
// first builds the programs of hack/crossplane and hack/functions.
package crossplane
