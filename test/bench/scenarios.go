package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/harness"

	"github.com/providerhelm/provider-helm/apis/common"
)

// A scenario adds rows to the report.
type scenario struct {
	name, about string
	// corpus lists the public charts that it needs, which are then on the chart host.
	corpus []string
	run    func(context.Context, *bench) error
	// anyProvider is true if the other providers do it too.
	anyProvider bool
}

var (
	podinfoArchives = []string{"podinfo-6.14.0.tgz", "podinfo-6.14.1.tgz"}

	scenarios = []scenario{
		{"podinfo", "Install, upgrade and poll 100 podinfo Releases.", podinfoArchives, podinfo, true},
		{"paired", "Upgrade 100 podinfo Releases, with each provider in turn, -pairs times.", podinfoArchives, paired, true},
		{"large", "Install, upgrade and poll kube-prometheus-stack.", stackArchives, large, true},
		{"stacks", "Install 30 of kube-prometheus-stack with healthCheck and driftDetection, and restart.", stackArchives, stacks, true},
		{"corpus", "Install and upgrade 1,000 Releases of many public charts with both checks, on 100 ProviderConfigs, and restart.", podinfoArchives, corpus, true},
		{"crds", "Install and upgrade kube-prometheus-stack, beside both Helm CLIs.", stackArchives, stackBesideCLIs, false},
		{"engines", "Install and upgrade kube-prometheus-stack with the other Helm and the other apply method.", stackArchives, engines, false},
		{"charts", "Install and upgrade each public chart, beside both Helm CLIs.", publicArchives(), eachChart, false},
		{"index", "Install 10 charts at once from a repository with a 20 MB index.", nil, index, false},
		{"fleet", "Install and upgrade 1,000 podinfo Releases.", podinfoArchives, fleet, false},
		{"crowd", "Create and change single Releases while 500 others are created.", podinfoArchives, crowd, true},
		{"watched", "Notice outages and correct edits among 1,000 Releases with healthCheck and driftDetection.", nil, watched, false},
		{"waiting", "Install a healthy Release beside 500 that are stuck in wait.", nil, waiting, false},
		{"unreachable", "Install a healthy Release beside 500 on a cluster that never answers.", nil, unreachable, false},
		{"latency", "Upgrade 100 objects with 50 ms of latency to the target.", nil, latency, false},
		{"chain", "Install a chain of 20 Releases, each depending on the one before.", nil, chain, false},
		{"soak", "Create, upgrade and delete 30 Releases, in rounds.", nil, soak, false},
		{"scale", "Install, upgrade and restart with 10,000 Releases on 100 ProviderConfigs, 20 of which then fall silent.", podinfoArchives, scale, false},
	}
)

func (s scenario) play(ctx context.Context, o options, rep *report) error {
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	b := &bench{options: o, name: s.name, report: rep}
	defer b.stop()
	if err := b.start(ctx, s.corpus); err != nil {
		return err
	}
	err := s.run(ctx, b)
	if err == nil {
		return nil
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = errors.Wrapf(err, "-timeout of %s has passed", o.timeout)
	}
	return errors.Errorf("%v\nThe provider's log ends:\n%s", err, b.provider.Tail(10))
}

// podinfoRounds returns the install of n Releases, and their upgrade to the next
// version of the chart.
func podinfoRounds(n int) (install, upgrade batch) {
	install = newBatch("podinfo", n, "podinfo", "6.14.0")
	upgrade = install.next()
	upgrade.version = always("6.14.1")
	return install, upgrade
}

func podinfo(ctx context.Context, b *bench) error {
	n := b.count(100)
	install, upgrade := podinfoRounds(n)
	if err := b.compare(ctx, fmt.Sprintf("Install %d podinfo Releases", n), install); err != nil {
		return err
	}
	if err := b.compare(ctx, fmt.Sprintf("Upgrade %d podinfo Releases", n), upgrade); err != nil {
		return err
	}
	return b.idle(ctx, fmt.Sprintf("Idle poll of %d podinfo Releases", n), upgrade)
}

func paired(ctx context.Context, b *bench) error {
	install, upgrade := podinfoRounds(b.count(100))
	if err := b.deploy(ctx, install); err != nil {
		return err
	}
	_, err := b.byProvider(ctx, fmt.Sprintf("Upgrade %d podinfo Releases, in a pair", upgrade.n), upgrade)
	return err
}

func fleet(ctx context.Context, b *bench) error {
	n := b.count(1000)
	install, upgrade := podinfoRounds(n)
	if _, err := b.byProvider(ctx, fmt.Sprintf("Install a fleet of %d podinfo Releases", n), install); err != nil {
		return err
	}
	_, err := b.byProvider(ctx, fmt.Sprintf("Upgrade a fleet of %d podinfo Releases", n), upgrade)
	return err
}

var stackArchives = []string{"kube-prometheus-stack-88.5.3.tgz"}

func stackBatch() batch {
	w := newBatch("stack", 1, "kube-prometheus-stack", "88.5.3")
	// With no nodes, the webhooks' certificate Jobs would never finish.
	w.values = `{"prometheusOperator": {"admissionWebhooks": {"enabled": false}, "tls": {"enabled": false}, "podAnnotations": {"stamp": %q}}}`
	return w
}

func engines(ctx context.Context, b *bench) error {
	for i, e := range []struct {
		helm   int
		method common.ApplyMethod
	}{{3, common.ApplyServerSide}, {4, common.ApplyClientSide}, {4, common.ApplyServerSide}} {
		w := stackBatch()
		w.prefix += strconv.Itoa(i)
		w.tune = func(_ int, p *common.Parameters) { p.HelmVersion, p.ApplyMethod = e.helm, e.method }
		if err := b.newTarget(ctx, &w); err != nil {
			return err
		}
		for _, step := range []batch{w, w.next()} {
			if _, err := b.byProvider(ctx, fmt.Sprintf("%s kube-prometheus-stack with Helm %d, %s", step.verb(), e.helm, e.method), step); err != nil {
				return err
			}
		}
	}
	return nil
}

func large(ctx context.Context, b *bench) error {
	w := stackBatch()
	if _, err := b.byProvider(ctx, "Install kube-prometheus-stack", w); err != nil {
		return err
	}
	// The CLI finds the CRDs in place, so its install is not the same work.
	if err := b.prepareCLI(ctx, w); err != nil {
		return err
	}
	w = w.next()
	if err := b.compare(ctx, "Upgrade kube-prometheus-stack", w); err != nil {
		return err
	}
	for w.revision < 5 {
		w = w.next()
		if err := b.deploy(ctx, w); err != nil {
			return err
		}
	}
	return b.idle(ctx, "Idle poll of kube-prometheus-stack with 5 revisions", w)
}

func index(ctx context.Context, b *bench) error {
	w := newBatch("indexed", 10, "", smallVersion)
	w.chart = indexedChart
	size := publishIndex(b.charts, w.n, b.count(20_000_000))
	work := fmt.Sprintf("Install %d charts from an index of %.1f MB", w.n, float64(size)/1e6)

	counted := 0
	note := func(r *row) {
		downloads := b.charts.RequestsFor("/index.yaml") - counted
		counted += downloads
		r.note = fmt.Sprintf("index downloads: %d", downloads)
	}
	r, err := b.byProvider(ctx, work, w)
	if err != nil {
		return err
	}
	note(r)
	if !b.helm {
		return nil
	}
	if r, err = b.byCLI(ctx, harness.Helm4, work, w); err != nil {
		return err
	}
	note(r)
	return nil
}

func latency(ctx context.Context, b *bench) error {
	const delay = 50 * time.Millisecond
	proxy, err := harness.NewProxy(b.target.Config())
	if err != nil {
		return err
	}
	defer proxy.Close()
	objects := b.count(100)
	b.charts.Add(workloadChart("wide", objects))
	w := newBatch("far", 1, "wide", smallVersion)
	w.config = always("far")
	if err := b.addConfig(ctx, w.config(0), proxy.Kubeconfig()); err != nil {
		return err
	}
	if err := b.deploy(ctx, w); err != nil {
		return err
	}
	if err := b.prepareCLI(ctx, w); err != nil {
		return err
	}

	proxy.Reset()
	proxy.SetLatency(delay)
	if err := b.compare(ctx, fmt.Sprintf("Upgrade %d objects with %s of latency", objects, duration(delay)), w.next()); err != nil {
		return err
	}
	if n := len(proxy.Requests(harness.IsWrite)); n < objects {
		return errors.Errorf("only %d writes were delayed, for %d objects", n, objects)
	}
	return nil
}

func soak(ctx context.Context, b *bench) error {
	n := b.count(30)
	for round := 1; round <= b.rounds; round++ {
		// New names each round show what is kept by name and never let go.
		install := smallBatch(fmt.Sprintf("soak%d", round), n)
		r, err := b.measure(ctx, fmt.Sprintf("Soak, round %d: create, upgrade and delete %d Releases", round, n), n, func() error {
			if err := b.deploy(ctx, install); err != nil {
				return err
			}
			if err := b.deploy(ctx, install.next()); err != nil {
				return err
			}
			return b.remove(ctx, install)
		})
		if err != nil {
			return err
		}
		heap, goroutines, err := b.provider.retained(ctx)
		if err != nil {
			return err
		}
		r.note = fmt.Sprintf("then %.1f MiB of live heap, %d goroutines", heap/mib, goroutines)
		b.report.add(r)
	}
	return nil
}
