package main

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// configs is how many ProviderConfigs the Releases of scale are spread over. Each has an account and a
// connection of its own, to a partition of the target. Every fifth goes through a relay.
const configs = 100

func relayed(i int) bool { return i%5 == 4 }

func scale(ctx context.Context, b *bench) error {
	clusters, err := startPartition(b.target.Config())
	if err != nil {
		return err
	}
	defer clusters.Listener.Close() //nolint:errcheck // Closing the whole server would wait for the provider's watches.
	direct := clusters.Listener.Addr().String()
	relay, err := startRelay(ctx, direct)
	if err != nil {
		return err
	}
	install, upgrade := podinfoRounds(b.count(10_000))
	install.config = func(i int) string { return fmt.Sprintf("cluster-%d", i%configs) }
	upgrade.config = install.config
	for i := range configs {
		address := direct
		if relayed(i) {
			address = relay.address
		}
		if err := b.addShare(ctx, clusters, address, install, i); err != nil {
			return err
		}
	}
	for _, w := range []batch{install, upgrade} {
		r, err := b.byProvider(ctx, fmt.Sprintf("%s %d podinfo Releases on %d ProviderConfigs", w.verb(), w.n, configs), w)
		if err != nil {
			return err
		}
		heap, _, err := b.provider.retained(ctx)
		if err != nil {
			return err
		}
		r.note = fmt.Sprintf("then %.0f MiB of live heap", heap/mib)
	}
	if err := b.restart(ctx, upgrade); err != nil {
		return err
	}
	return b.silence(ctx, upgrade, relay)
}

// addAccount returns the token of a new ServiceAccount that may do anything.
func (b *bench) addAccount(ctx context.Context, name string) (string, error) {
	meta := metav1.ObjectMeta{Namespace: home, Name: name}
	account := &corev1.ServiceAccount{ObjectMeta: meta}
	if err := b.target.Create(ctx, account); err != nil {
		return "", errors.Wrap(err, "cannot create an account")
	}
	if err := b.target.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: home, Name: name}},
	}); err != nil {
		return "", errors.Wrap(err, "cannot give an account its rights")
	}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	err := b.target.SubResource("token").Create(ctx, account, token)
	return token.Status.Token, errors.Wrap(err, "cannot get an account's token")
}

// restart measures a new process until it has looked at every Release of w. One more Release is changed
// while none runs.
func (b *bench) restart(ctx context.Context, w batch) error {
	single := w
	single.prefix, single.n, single.revision, single.config = "single", 1, 1, always(defaultConfig)
	if err := b.deploy(ctx, single); err != nil {
		return err
	}
	time.Sleep(settle)
	b.provider.Kill()
	single = single.next()
	if err := b.submit(ctx, single); err != nil {
		return err
	}
	if err := b.drain(&row{}); err != nil {
		return err
	}

	r, began := &row{work: fmt.Sprintf("Restart with those %d", w.n), by: b.label, units: w.n}, time.Now()
	if err := b.startProvider(ctx); err != nil {
		return err
	}
	peak := watchMemory(b.provider.PID())
	defer peak()
	if err := b.await(ctx, single, readyAt(single.revision)); err != nil {
		return err
	}
	deployed := time.Since(began)
	err := b.provider.awaitMetric(ctx, float64(w.n+1), "provider_helm_releases", "state", "deployed")
	if err != nil {
		return err
	}
	r.wall, r.peak = time.Since(began), peak()
	if r.cpu, err = cpuOf(b.provider.PID()); err != nil {
		return err
	}
	if err := b.drain(r); err != nil {
		return err
	}
	r.note = fmt.Sprintf("the one that was changed is Ready %s after the process starts; with its own, %d writes of a Release's status and %d to the target",
		duration(deployed), r.control.sum(func(q request) bool { return q.resource == "releases/status" }), r.target.writes())
	b.report.add(r)
	return b.verify(ctx, w, "deployed")
}

// silence upgrades a tenth of w twice. The first time leaves out the Releases behind the relay. The
// second time they are changed too, just after the relay has stopped passing anything on.
func (b *bench) silence(ctx context.Context, w batch, relay *relay) error {
	w.n = max(w.n/10, configs)
	healthy, lost := w.next(), w.next()
	healthy.only, lost.only = func(i int) bool { return !relayed(i) }, relayed
	n := len(healthy.names())
	alone, err := b.measure(ctx, fmt.Sprintf("Upgrade %d of them", n), n, func() error { return b.converge(ctx, healthy) })
	if err != nil {
		return err
	}
	healthy = healthy.next()
	beside, err := b.measure(ctx, fmt.Sprintf("Upgrade them again, with %d more on %d silent clusters", w.n-n, configs/5), n, func() error {
		relay.silent.Store(true)
		if err := b.submit(ctx, lost); err != nil {
			return err
		}
		return b.converge(ctx, healthy)
	})
	if err != nil {
		return err
	}
	for _, w := range []batch{healthy, {prefix: w.prefix, n: w.n, revision: w.revision, only: relayed}} {
		if err := b.verify(ctx, w, "deployed"); err != nil {
			return err
		}
	}
	b.report.add(alone, beside)
	return nil
}
