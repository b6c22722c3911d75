package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis"
	"github.com/providerhelm/provider-helm/cluster/local"
)

// A cluster is an API server whose requests are counted, and a client whose
// own are not.
type cluster struct {
	*local.Cluster
	client.Client
	config *rest.Config
	audit  auditLog
}

func startCluster(ctx context.Context, plane *local.ControlPlane, crds ...string) (*cluster, error) {
	dir, err := os.MkdirTemp(plane.Dir, "audit-")
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a folder for the audit log")
	}
	policy := filepath.Join(dir, "policy.yaml")
	if err := os.WriteFile(policy, []byte(auditPolicy), 0o600); err != nil {
		return nil, errors.Wrap(err, "cannot write the audit policy")
	}
	c := &cluster{audit: auditLog{path: filepath.Join(dir, "log")}}
	c.Cluster, err = plane.NewCluster(ctx, local.Options{CRDs: crds, APIServerArgs: []string{
		"--audit-policy-file=" + policy,
		"--audit-log-path=" + c.audit.path,
		"--audit-log-maxsize=100000", // In megabytes: never rotated.
	}})
	if err != nil {
		return nil, err
	}

	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apis.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, errors.Wrap(err, "cannot register kinds")
	}
	c.config = c.Config()
	c.config.UserAgent = ownAgent
	c.Client, err = client.New(c.config, client.Options{Scheme: scheme})
	return c, errors.Wrap(err, "cannot build a client")
}
