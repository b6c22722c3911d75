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
	Tags      []string `name:"tag" help:"Another tag for the same image. Can be repeated."`
}

func (c *pushCommand) Run() error {
	tags, err := c.tags()
	if err != nil {
		return err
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
	digest, err := index.Digest()
	if err != nil {
		return errors.Wrap(err, "cannot compute the digest")
	}
	for _, tag := range tags {
		if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return errors.Wrapf(err, "cannot push %s", tag)
		}
		// make publish signs the last word of this output.
		fmt.Printf("Pushed %s@%s\n", tag, digest)
	}
	return nil
}

// tags checks every tag, so that a mistyped one stops the push before it starts.
func (c *pushCommand) tags() ([]name.Tag, error) {
	first, err := name.NewTag(c.Reference, name.StrictValidation)
	if err != nil {
		return nil, errors.Wrapf(err, "cannot use %q: give a registry host, a repository and a tag", c.Reference)
	}
	tags := []name.Tag{first}
	for _, text := range c.Tags {
		tag, err := name.NewTag(first.Context().Name()+":"+text, name.StrictValidation)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot use the tag %q: give a tag alone, such as v1", text)
		}
		tags = append(tags, tag)
	}
	return tags, nil
}
