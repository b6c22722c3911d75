package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/crossplane/crossplane-runtime/v2/pkg/xpkg"
	"github.com/crossplane/crossplane-runtime/v2/pkg/xpkg/parser"
	"github.com/crossplane/crossplane-runtime/v2/pkg/xpkg/parser/examples"
	"github.com/crossplane/crossplane-runtime/v2/pkg/xpkg/parser/yaml"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/pkg/errors"
	"github.com/spf13/afero"
)

type buildCommand struct {
	Binary   string `required:"" type:"existingfile" help:"The provider, linked statically."`
	Platform string `required:"" placeholder:"OS/ARCH" help:"What the binary was built for."`
	Output   string `required:"" help:"The .xpkg file to write."`
	Package  string `default:"package" type:"existingdir" help:"The folder of crossplane.yaml and the CRDs."`
	Examples string `default:"examples" type:"existingdir" help:"The folder of example manifests."`
}

func (c *buildCommand) Run() error {
	base, err := runtimeImage(c.Binary, c.Platform)
	if err != nil {
		return err
	}
	packageParser, err := yaml.New()
	if err != nil {
		return errors.Wrap(err, "cannot build the package parser")
	}
	// Build runs Crossplane's provider linter.
	img, _, err := xpkg.New(manifests(c.Package), manifests(c.Examples), packageParser, examples.New()).
		Build(context.Background(), xpkg.WithBase(base))
	if err != nil {
		return errors.Wrap(err, "cannot build the package")
	}
	if err := tarball.WriteToFile(c.Output, name.MustParseReference("provider-helm"), img); err != nil {
		return errors.Wrap(err, "cannot write the package")
	}
	fmt.Println("Built", c.Output)
	return nil
}

func manifests(dir string) parser.Backend {
	return parser.NewFsBackend(afero.NewOsFs(), parser.FsDir(dir),
		parser.FsFilters(parser.SkipDirs(), parser.SkipNotYAML(), skipCharts(dir)))
}

// skipCharts leaves out the files of Helm charts below root, which are not manifests.
func skipCharts(root string) parser.FilterFn {
	return func(path string, _ os.FileInfo) (bool, error) {
		for dir := filepath.Dir(path); len(dir) > len(root); dir = filepath.Dir(dir) {
			if _, err := os.Stat(filepath.Join(dir, "Chart.yaml")); err == nil {
				return true, nil
			}
		}
		return false, nil
	}
}
