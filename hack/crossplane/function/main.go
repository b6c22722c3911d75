// Command function is the composition function of `make test-crossplane`. It
// takes the place of function-go-templating, whose releases need a newer Go than
// this project does, and follows that function's documented contract for the
// part that the examples use: inline templates with Sprig, the resource-name and
// ready annotations, CompositeConnectionDetails and ClaimConditions.
package main

import (
	"context"
	"crypto/tls"
	"net"
	"path/filepath"

	"github.com/alecthomas/kong"
	fnv1 "github.com/crossplane/crossplane/v2/proto/fn/v1"
	"github.com/pkg/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

type command struct {
	Address  string `required:"" help:"Where to listen."`
	CertsDir string `required:"" help:"The folder of tls.crt and tls.key."`
}

func (c *command) Run() error {
	cert, err := tls.LoadX509KeyPair(filepath.Join(c.CertsDir, "tls.crt"), filepath.Join(c.CertsDir, "tls.key"))
	if err != nil {
		return errors.Wrap(err, "cannot load the certificate")
	}
	l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", c.Address)
	if err != nil {
		return errors.Wrap(err, "cannot listen")
	}
	s := grpc.NewServer(grpc.Creds(credentials.NewServerTLSFromCert(&cert)))
	fnv1.RegisterFunctionRunnerServiceServer(s, function{})
	return errors.Wrap(s.Serve(l), "cannot serve")
}

func main() {
	ctx := kong.Parse(&command{})
	ctx.FatalIfErrorf(ctx.Run())
}
