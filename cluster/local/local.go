// Package local runs a Kubernetes control plane as processes on loopback: a
// real etcd and any number of real API servers, with no nodes and no container
// runtime. `make run` and the tests share it.
//
//	cp, err := local.Start(ctx)
//	defer cp.Stop()
//	c, err := cp.NewCluster(ctx, local.Options{CRDs: []string{"package/crds"}})
//	client := kubernetes.NewForConfigOrDie(c.Config())
//
// No process or file outlives the program that started it, even when that
// program is killed.
package local

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"github.com/pkg/errors"
)

// startTimeout bounds the start of one server. It is generous because tests
// start many at once on small machines.
const startTimeout = 5 * time.Minute

// A ControlPlane is one etcd and the clusters that store their state in it.
type ControlPlane struct {
	*Sandbox

	// CertDir holds ca.crt, tls.crt and tls.key: one self-signed certificate
	// for 127.0.0.1, good for both ends of a connection.
	CertDir string

	ca        []byte
	etcdURL   string
	serverEnv []string
}

// Start starts etcd. The context bounds the start only; call Stop when done.
// serverEnv is added to the environment of etcd and of each API server.
func Start(ctx context.Context, serverEnv ...string) (*ControlPlane, error) {
	s, err := NewSandbox()
	if err != nil {
		return nil, err
	}
	cp := &ControlPlane{Sandbox: s, CertDir: filepath.Join(s.Dir, "certs"), serverEnv: append([]string{"GOGC=200"}, serverEnv...)}
	if cp.ca, err = writeCertificate(cp.CertDir); err == nil {
		err = cp.startEtcd(ctx)
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	return cp, nil
}

func (cp *ControlPlane) startEtcd(ctx context.Context) error {
	bin, err := Binary("etcd")
	if err != nil {
		return err
	}
	ports, err := cp.Ports(2)
	if err != nil {
		return err
	}
	cp.etcdURL = fmt.Sprintf("http://127.0.0.1:%d", ports[0])
	peer := fmt.Sprintf("http://127.0.0.1:%d", ports[1])
	p, err := cp.Run(Command{Path: bin, Env: cp.serverEnv, Args: []string{
		"--data-dir=" + filepath.Join(cp.Dir, "etcd"),
		"--listen-client-urls=" + cp.etcdURL,
		"--advertise-client-urls=" + cp.etcdURL,
		"--listen-peer-urls=" + peer,
		"--initial-advertise-peer-urls=" + peer,
		"--initial-cluster=default=" + peer,
		"--unsafe-no-fsync",
		// The largest benchmark writes more than the default of 2 GiB between compactions.
		"--quota-backend-bytes=8589934592",
	}})
	if err != nil {
		return err
	}
	return errors.Wrap(p.WaitReady(ctx, http.DefaultClient, cp.etcdURL+"/health"), "cannot start etcd")
}
