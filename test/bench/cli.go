package main

import (
	"bytes"
	"context"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

// cliProcesses matches the provider's default --max-concurrent-operations.
const cliProcesses = 4

// byCLI reports what the helm CLI takes for w.
func (b *bench) byCLI(ctx context.Context, cli harness.CLI, work string, w batch) (*row, error) {
	r := &row{work: work, by: string(cli), units: w.n}
	if err := b.drain(&row{}); err != nil {
		return nil, err
	}
	var err error
	began := time.Now()
	if r.cost, err = b.runCLI(ctx, cli, forCLI(w)); err != nil {
		return nil, err
	}
	r.wall = time.Since(began)
	time.Sleep(settle)
	if r.target, err = b.target.audit.drain(); err != nil {
		return nil, err
	}
	if err := b.verify(ctx, forCLI(w), "deployed"); err != nil {
		return nil, err
	}
	b.report.add(r)
	return r, nil
}

// prepareCLI is byCLI without the measuring, for what a later row builds on.
func (b *bench) prepareCLI(ctx context.Context, w batch) error {
	if !b.helm {
		return nil
	}
	_, err := b.runCLI(ctx, harness.Helm4, forCLI(w))
	return err
}

// forCLI gives the CLI releases of its own.
func forCLI(w batch) batch {
	w.prefix = "cli-" + w.prefix
	return w
}

func (b *bench) runCLI(ctx context.Context, cli harness.CLI, w batch) (cost, error) {
	helm, err := local.Binary(string(cli))
	if err != nil {
		return cost{}, err
	}
	closed, err := b.plane.Ports(1)
	if err != nil {
		return cost{}, err
	}
	verb := []string{"upgrade"}
	if w.revision == 1 {
		verb = []string{"install", "--create-namespace"}
	}
	var mu sync.Mutex
	var total cost
	err = w.each(ctx, cliProcesses, func(ctx context.Context, i int) error {
		cmd := exec.CommandContext(ctx, helm, verb...)
		cmd.Args = append(cmd.Args, w.name(i), w.chart(i), "--namespace", w.name(i), "--repo", b.charts.URL, "--version", w.version(i), "--values", "-")
		// All runs share a home, and so the caches that one person's would.
		cmd.Env = append(harness.Offline(closed[0]), "HOME="+b.plane.Dir, "TMPDIR="+b.plane.Dir, "KUBECONFIG="+b.kubeconfigPath(w.config(i)))
		cmd.Dir, cmd.Stdin = b.plane.Dir, strings.NewReader(w.valuesJSON())
		c, err := costOf(cmd)
		mu.Lock()
		defer mu.Unlock()
		total = cost{cpu: total.cpu + c.cpu, peak: max(total.peak, c.peak)}
		return errors.Wrapf(err, "cannot %s %s with the CLI", verb[0], w.name(i))
	})
	return total, err
}

// costOf runs a command.
func costOf(cmd *exec.Cmd) (cost, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		return cost{}, err
	}
	peak := watchMemory(cmd.Process.Pid)
	err := cmd.Wait()
	return cost{cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), peak: peak()}, errors.Wrap(err, strings.TrimSpace(stderr.String()))
}
