// Package xpkg holds the files of the Crossplane package that the program itself needs.
package xpkg

import "embed"

// CRDs has one file for each kind, named crds/GROUP_PLURAL.yaml.
//
//go:embed crds/*.yaml
var CRDs embed.FS
