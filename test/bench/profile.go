package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/pkg/errors"
)

// profile starts a CPU profile. save ends it, and writes it to prefix.cpu.prof
// and the heap to prefix.heap.prof. The heap's allocations count from the
// provider's start; pprof's -base subtracts the row before.
//
// The endpoint wants the profile's length in advance, but it stops early, and
// still answers, when the client closes its sending half of the connection.
func (p *provider) profile(ctx context.Context, prefix string) (save func() error, err error) {
	if err := os.MkdirAll(filepath.Dir(prefix), 0o750); err != nil {
		return nil, errors.Wrap(err, "cannot create the folder for -profiles")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.pprofAddress)
	if err != nil {
		return nil, errors.Wrap(err, "cannot reach the profiler")
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if _, err := io.WriteString(conn, "GET /debug/pprof/profile?seconds=86400 HTTP/1.0\r\n\r\n"); err != nil {
		return nil, errors.Wrap(err, "cannot start the CPU profile")
	}
	return func() error {
		if err := conn.(*net.TCPConn).CloseWrite(); err != nil {
			return errors.Wrap(err, "cannot end the CPU profile")
		}
		resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			return errors.Wrap(err, "cannot read the CPU profile")
		}
		defer resp.Body.Close() //nolint:errcheck // It is only read.
		cpu, err := body(resp)
		if err != nil {
			return err
		}
		if err := os.WriteFile(prefix+".cpu.prof", cpu, 0o600); err != nil {
			return errors.Wrap(err, "cannot save the CPU profile")
		}
		heap, err := p.heapProfile(ctx)
		if err != nil {
			return err
		}
		return errors.Wrap(os.WriteFile(prefix+".heap.prof", heap, 0o600), "cannot save the heap profile")
	}, nil
}

// heapProfile collects garbage first.
func (p *provider) heapProfile(ctx context.Context) ([]byte, error) {
	return fetch(ctx, "http://"+p.pprofAddress+"/debug/pprof/heap?gc=1")
}
