package main

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/providerhelm/provider-helm/cluster/local"
)

// A partition makes one API server look like many clusters. It passes all requests on, but an
// account that lists or watches Helm's records or objects in all namespaces is shown only its own.
type partition struct {
	*httptest.Server
	// shares holds each account's share, by its Authorization header.
	shares sync.Map
}

// labelCluster says which account an object is shown to.
const labelCluster = "bench/cluster"

// A share has the label selectors for an account's records and objects.
type share struct{ records, objects string }

// narrow limits a request for all of Helm's records or objects to the share.
func (s share) narrow(u *url.URL) {
	query := u.Query()
	switch selector := query.Get("labelSelector"); {
	case selector == "app.kubernetes.io/managed-by=Helm":
		query.Set("labelSelector", selector+","+s.objects)
	case u.Path == "/api/v1/secrets":
		query.Set("labelSelector", selector+","+s.records)
	default:
		return
	}
	u.RawQuery = query.Encode()
}

func startPartition(target *rest.Config) (*partition, error) {
	server, err := url.Parse(target.Host)
	if err != nil {
		return nil, errors.Wrap(err, "cannot parse the target's address")
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(target))
	if err != nil {
		return nil, errors.Wrap(err, "cannot connect to the target")
	}
	p := &partition{}
	p.Server = httptest.NewUnstartedServer(&httputil.ReverseProxy{Transport: transport, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(server)
		if own, ok := p.shares.Load(r.In.Header.Get("Authorization")); ok {
			own.(share).narrow(r.Out.URL)
		}
	}})
	p.EnableHTTP2, p.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	p.StartTLS()
	return p, nil
}

// addShare makes the ProviderConfig of the release first of w, which leads to the partition through
// address. It has an account of its own, and sees the releases of w that use it.
func (b *bench) addShare(ctx context.Context, p *partition, address string, w batch, first int) error {
	name := w.config(first)
	token, err := b.addAccount(ctx, name)
	if err != nil {
		return err
	}
	w.only = func(i int) bool { return w.config(i) == name }
	p.shares.Store("Bearer "+token, share{records: "name in (" + strings.Join(w.names(), ",") + ")", objects: labelCluster + "=" + name})

	cfg := &rest.Config{Host: "https://" + address, BearerToken: token}
	cfg.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw})
	kubeconfig, err := local.Kubeconfig(cfg)
	if err != nil {
		return err
	}
	return b.addConfig(ctx, name, kubeconfig)
}
