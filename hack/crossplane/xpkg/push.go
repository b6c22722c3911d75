package main

import (
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/xpkg"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/pkg/errors"
)

type pushCommand struct {
	Reference string   `arg:"" help:"Where to: registry/repository:tag."`
	Files     []string `arg:"" type:"existingfile" help:"One .xpkg per platform."`
}

func (c *pushCommand) Run() error {
	tag, err := name.NewTag(c.Reference, name.StrictValidation)
	if err != nil {
		return errors.Wrapf(err, "cannot use %q: give a registry host, a repository and a tag", c.Reference)
	}
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, file := range c.Files {
		img, err := tarball.ImageFromPath(file, nil)
		if err != nil {
			return errors.Wrapf(err, "cannot read %s", file)
		}
		// The annotations let Crossplane fetch the CRDs without the binary.
		if img, err = xpkg.AnnotateLayers(img); err != nil {
			return errors.Wrapf(err, "cannot annotate %s", file)
		}
		config, err := img.ConfigFile()
		if err != nil {
			return errors.Wrapf(err, "cannot read the platform of %s", file)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return errors.Wrapf(err, "cannot push %s", tag)
	}
	digest, err := index.Digest()
	if err != nil {
		return errors.Wrap(err, "cannot compute the digest")
	}
	fmt.Printf("Pushed %s@%s\n", tag, digest)
	return nil
}
