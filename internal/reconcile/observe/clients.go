package observe

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// An openClient is a Helm client and the target that it was opened for.
type openClient struct {
	*helm.Client
	target common.Target
}

func find(clients []openClient, place common.Target) openClient {
	for _, c := range clients {
		if decide.SamePlace(c.target, place) {
			return c
		}
	}
	return openClient{}
}

// Close ends the Observer's watches, and lets go of its connections. It can be used again.
func (o *Observer) Close() {
	o.closeIf(func(openClient) bool { return true })
	o.fields.close()
	o.retainedGone.close()
	o.CloseGates()
	if o.selected != nil {
		o.selected.Close()
		o.selected = nil
	}
}

func (o *Observer) closeAllBut(wanted common.Target, recorded *common.Target) {
	o.closeIf(func(c openClient) bool {
		return !decide.SamePlace(c.target, wanted) && (recorded == nil || !decide.SamePlace(c.target, *recorded))
	})
}

func (o *Observer) closeIf(unused func(openClient) bool) {
	o.clients = slices.DeleteFunc(slices.Clone(o.clients), func(c openClient) bool {
		if !unused(c) {
			return false
		}
		if o.watched.client == c.Client {
			o.unwatch()
		}
		c.Close()
		return true
	})
}

// open returns the Helm client for t. It makes a new one if the credentials have changed.
func (o *Observer) open(ctx context.Context, in inputs.Inputs, t common.Target) (*helm.Client, error) {
	present := find(o.clients, t)
	conn, credentialsDeleted, err := o.connect(ctx, in.Release, t)
	if err != nil {
		// When a namespace or a composite is deleted, nothing holds back the kubeconfig's
		// Secret. The connection that was made from it may finish the uninstall.
		if credentialsDeleted && in.Desired.Goal == decide.Deleted && present.target == t {
			return present.Client, nil
		}
		return nil, err
	}
	defer conn.Release()
	if present.Client != nil && present.Connection() == conn {
		return present.Client, nil
	}
	c := openClient{Client: o.clusters.Helm.Open(conn, in.Tenant(), t.Namespace, t.Name, o.changed), target: t}
	o.closeIf(func(old openClient) bool { return old == present })
	o.clients = append(o.clients, c)
	return c.Client, nil
}

// connect returns a connection to t's cluster, which the caller releases. credentialsDeleted is
// true if it fails because the ProviderConfig is being deleted, and its Secret is gone.
func (o *Observer) connect(ctx context.Context, r inputs.Release, t common.Target) (conn *cluster.Connection, credentialsDeleted bool, err error) {
	cfg, err := inputs.ReadConfig(ctx, o.cp, r, t)
	if err != nil {
		return nil, false, err
	}
	user := ""
	if t.ServiceAccountName != "" {
		// A tenant chooses the release's namespace, but not whose accounts it uses.
		home := t.Namespace
		if r.Scope == inputs.Namespaced {
			home = r.GetNamespace()
		}
		user = "system:serviceaccount:" + home + ":" + t.ServiceAccountName
	}
	conn, err = o.clusters.Connections.Connect(ctx, cfg.ProviderConfigSpec, cfg.Namespace, user, func(ctx context.Context, namespace, name string) (map[string][]byte, error) {
		d, err := o.cp.Data(ctx, inputs.Key{Kind: inputs.KindSecret, Namespace: namespace, Name: name})
		credentialsDeleted = cfg.Deleted && kerrors.IsNotFound(err)
		return d.Values, err
	})
	return conn, credentialsDeleted, errors.Wrapf(err, "cannot use %s %s", t.ProviderConfigKind, t.ProviderConfig)
}
