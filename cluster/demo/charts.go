package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"io/fs"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/cluster/local"
)

// exampleAddress is where examples/release/url.yaml expects its chart.
const exampleAddress = "127.0.0.1:8879"

// A chartServer serves each folder of examples/charts as NAME.tgz.
type chartServer struct {
	URL    string
	server *http.Server
}

// serveCharts listens at exampleAddress, or on any free port if that is taken.
func serveCharts(ctx context.Context) (*chartServer, error) {
	charts := os.DirFS(local.Path("examples", "charts"))
	dirs, err := fs.ReadDir(charts, ".")
	if err != nil {
		return nil, errors.Wrap(err, "cannot read examples/charts")
	}
	mux := http.NewServeMux()
	for _, dir := range dirs {
		if !dir.IsDir() {
			continue
		}
		b, err := archive(charts, dir.Name())
		if err != nil {
			return nil, errors.Wrapf(err, "cannot package %s", dir.Name())
		}
		mux.HandleFunc("GET /"+dir.Name()+".tgz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(b) })
	}

	var lc net.ListenConfig
	l, err := lc.Listen(ctx, "tcp", exampleAddress)
	if err != nil {
		l, err = lc.Listen(ctx, "tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot listen for chart requests")
	}
	s := &chartServer{URL: "http://" + l.Addr().String(), server: &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}}
	go s.server.Serve(l) //nolint:errcheck // It ends with Close.
	return s, nil
}

func (s *chartServer) Close() { _ = s.server.Close() }

func archive(charts fs.FS, dir string) ([]byte, error) {
	var out bytes.Buffer
	zw := gzip.NewWriter(&out)
	tw := tar.NewWriter(zw)
	err := fs.WalkDir(charts, dir, func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		b, err := fs.ReadFile(charts, name)
		if err != nil {
			return err
		}
		if err := tw.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(b))}); err != nil {
			return err
		}
		_, err = tw.Write(b)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := tw.Close(); err != nil {
		return nil, err
	}
	err = zw.Close()
	return out.Bytes(), err
}
