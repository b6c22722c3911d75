package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/pkg/errors"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// runtimeImage holds all that the provider needs to run: itself, CA roots, and
// somewhere to write.
func runtimeImage(binary, platform string) (v1.Image, error) {
	p, err := v1.ParsePlatform(platform)
	if err != nil {
		return nil, errors.Wrap(err, "cannot parse --platform")
	}
	program, err := os.ReadFile(binary)
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the provider")
	}

	var files bytes.Buffer
	w := tar.NewWriter(&files)
	for _, f := range []struct {
		name string // A folder's ends in a slash.
		mode int64
		data []byte
	}{
		{"etc/", 0o755, nil},
		{"etc/ssl/", 0o755, nil},
		{"etc/ssl/certs/", 0o755, nil},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, roots()},
		{"tmp/", 0o1777, nil},
		{"usr/", 0o755, nil},
		{"usr/local/", 0o755, nil},
		{"usr/local/bin/", 0o755, nil},
		{"usr/local/bin/provider", 0o755, program},
	} {
		if err := w.WriteHeader(&tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.data))}); err != nil {
			return nil, errors.Wrapf(err, "cannot add %s", f.name)
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, errors.Wrapf(err, "cannot write %s", f.name)
		}
	}
	if err := w.Close(); err != nil {
		return nil, errors.Wrap(err, "cannot finish the layer")
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(files.Bytes())), nil
	}, tarball.WithCompressedCaching)
	if err != nil {
		return nil, errors.Wrap(err, "cannot build the layer")
	}

	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: p.OS, Architecture: p.Architecture, Variant: p.Variant,
		RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       "65532:65532",
			Entrypoint: []string{"/usr/local/bin/provider"},
			Env:        []string{"PATH=/usr/local/bin", "HOME=/tmp"},
		},
	})
	if err != nil {
		return nil, errors.Wrap(err, "cannot configure the image")
	}
	img, err = mutate.AppendLayers(img, layer)
	return img, errors.Wrap(err, "cannot add the layer")
}

// roots returns Mozilla's CA roots, as pinned in go.mod. Those that Mozilla
// trusts only in part are left out, since PEM cannot say so.
func roots() []byte {
	var out []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			out = append(out, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return out
}
