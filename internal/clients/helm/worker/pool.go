// Package worker runs package render in child processes of this program, with
// limits on memory and time, so that no chart can take the provider down. Stored
// records, values, patches and indexes are a stranger's input too, and are parsed there if large.
//
// A worker has no environment and no credentials, and asks its parent for whatever
// a chart needs from outside. Workers start on demand, exit when idle, and exit
// when their parent does.
package worker

import (
	"context"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/loader"
	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/schedule/fair"
)

const (
	// idleTime is how long a worker waits for another job.
	idleTime = 30 * time.Second
	// slowJobAfter is the CPU time plus waiting time after which an attempt counts as slow.
	slowJobAfter = 2 * time.Second
	// spawnDelay is how long a job waits for a busy worker before it starts another. One worker keeps
	// up with small charts, and each costs memory.
	spawnDelay = 250 * time.Millisecond
)

// A ChartError is an error of the chart, its values or its record. No lookup or schema download
// failed, so the same inputs will fail again.
type ChartError struct{ message string }

func (e ChartError) Error() string { return e.message }

// A Pool runs workers. It is safe for concurrent use, and needs no closing. Its
// methods are those of package render. They return a LimitError for a chart that
// passes a limit, and kill the worker when their context ends.
type Pool struct {
	*workers
	// turn is the place of this Pool's jobs among those that wait.
	turn fair.Ticket
}

// workers is what a Pool shares with those that For returns.
type workers struct {
	// OnChange, if it is set before the first job, is told how many workers there are
	// whenever that changes.
	OnChange func(workers int)

	limits   Limits
	meter    meter
	idleTime time.Duration
	// Slow jobs may have all workers but one, so that quick ones never wait long.
	jobs, slowJobs *fair.Slots
	// largeParses is for those that this process repeats after a worker.
	largeParses *fair.Slots

	// freed says that a worker has become idle or has ended.
	freed chan struct{}

	mu    sync.Mutex
	idle  []*process
	alive int
}

// NewPool returns a Pool with no workers yet. All limits must be set.
func NewPool(l Limits) *Pool {
	return &Pool{workers: &workers{
		OnChange: func(int) {}, freed: make(chan struct{}, l.Workers), limits: l, meter: systemMeter(), idleTime: idleTime,
		jobs: fair.NewSlots(l.Workers), slowJobs: fair.NewSlots(max(l.Workers-1, 1)), largeParses: fair.NewSlots(1),
	}}
}

// For returns a Pool with the same workers, whose jobs are a tenant's. Tenants take turns for workers.
func (p *Pool) For(tenant string) *Pool {
	return &Pool{workers: p.workers, turn: fair.Ticket{Tenant: tenant}}
}

// Limits returns the limits that the Pool was made with.
func (p *Pool) Limits() Limits { return p.limits }

// Inspect is render.Inspect.
func (p *Pool) Inspect(ctx context.Context, archive []byte, maxUnpacked int64) (loader.Info, error) {
	result, err := p.do(ctx, job{Inspect: &inspection{Archive: archive, MaxUnpacked: maxUnpacked}}, Outside{})
	return result.Info, err
}

// ReadRequirements is render.ReadRequirements.
func (p *Pool) ReadRequirements(ctx context.Context, files loader.MetadataFiles) (loader.Requirements, error) {
	result, err := p.do(ctx, job{Requirements: &files}, Outside{})
	return result.Requirements, err
}

// CRDs is render.CRDs.
func (p *Pool) CRDs(ctx context.Context, r render.Request, skip []string, outside Outside) ([]render.CRDFile, error) {
	result, err := p.do(ctx, job{CRDs: &r, Skip: skip}, outside)
	return result.CRDs, err
}

// Render is render.Render.
func (p *Pool) Render(ctx context.Context, r render.Request, outside Outside) (*render.Result, error) {
	result, err := p.do(ctx, job{Render: &r}, outside)
	return result.Result, err
}

var errTooManySlow = errors.New("too many slow jobs")

// do runs a job. An attempt is given up, and made again later, if it turns out slow
// while too many others are, or if it has to wait long for an answer.
func (p *Pool) do(ctx context.Context, j job, outside Outside) (fromWorker, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	asked := &answers{outside: outside, limits: p.limits, known: map[question]*answer{}}
	for slow := false; ; {
		result, err := p.attempt(ctx, j, asked, slow)
		switch {
		case errors.Is(err, errTooManySlow):
			slow = true
		case errors.Is(err, errSlowAnswer):
			if err := asked.await(ctx, maxTotalWait); err != nil {
				return fromWorker{}, err
			}
		case err != nil:
			return fromWorker{}, err
		default:
			return result, p.resultError(result, asked)
		}
	}
}

// tooDeep matches the errors with which Helm and Go end templates that call themselves.
var tooDeep = regexp.MustCompile(`nested reference name: [^\s:]+|exceeded maximum template depth`)

func (p *Pool) resultError(result fromWorker, asked *answers) error {
	switch cause := tooDeep.FindString(result.Error); {
	case result.TooLarge:
		return p.limits.sizeError()
	case result.Error == "":
		return nil
	case cause != "":
		return LimitError{"the chart passes Helm's limit on how deeply templates nest (" + cause + "): look for a template or a value that calls itself"}
	case asked.failed:
		return errors.New(result.Error)
	default:
		return ChartError{result.Error}
	}
}

// attempt runs a job once. With slow it first waits for a place among the slow jobs.
func (p *Pool) attempt(ctx context.Context, j job, asked *answers, slow bool) (fromWorker, error) {
	if slow && p.slowJobs.Acquire(ctx, p.turn) != nil {
		return fromWorker{}, context.Cause(ctx)
	}
	defer func() {
		if slow {
			p.slowJobs.Release()
		}
	}()
	if p.jobs.Acquire(ctx, p.turn) != nil {
		return fromWorker{}, context.Cause(ctx)
	}
	defer p.jobs.Release()

	w, before, err := p.take()
	if err != nil {
		return fromWorker{}, errors.Wrap(err, "cannot start a render worker")
	}
	waitedBefore := asked.waited.Load()
	result, err := w.run(ctx, j, asked, p.meter, func(now usage) error {
		cpu := now.cpu - before.cpu
		if cpu+time.Duration(asked.waited.Load()-waitedBefore) > slowJobAfter && !slow {
			if slow = p.slowJobs.TryAcquire(); !slow {
				return errTooManySlow
			}
		}
		return p.limits.check(now.memory, cpu)
	})
	if err == nil {
		p.pushIdle(w)
	}
	return result, err
}

// take returns an idle worker or else a new one, and what it has used so far.
func (p *Pool) take() (*process, usage, error) {
	for w := p.awaitIdle(); w != nil; w = p.awaitIdle() {
		// A worker that uses no memory has been killed. One that still uses much is
		// replaced, or the last chart's memory would count against the next chart.
		if u, err := p.meter.read(w.cmd.Process.Pid); err == nil && u.memory > 0 && u.memory < p.limits.Memory/2 {
			return w, u, nil
		}
		w.stop()
	}
	w, err := start(p.limits, p.ended)
	if err != nil {
		p.ended()
		return nil, usage{}, err
	}
	// A worker that cannot be measured would have no limits.
	u, err := p.meter.read(w.cmd.Process.Pid)
	if err != nil {
		w.stop()
	}
	return w, u, err
}

func (p *Pool) ended() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.alive--
	p.OnChange(p.alive)
	p.notifyFreed()
}

// awaitIdle returns a worker that is free or soon becomes so, or nil. If it returns nil, the
// caller must start one, which is counted already.
func (p *Pool) awaitIdle() *process {
	for deadline := time.Now().Add(spawnDelay); ; {
		p.mu.Lock()
		if n := len(p.idle); n > 0 {
			// Take the one that was used last, so that the others can exit.
			w := p.idle[n-1]
			p.idle = p.idle[:n-1]
			w.idle.Stop()
			p.mu.Unlock()
			return w
		}
		if p.alive == 0 || !time.Now().Before(deadline) {
			p.alive++
			p.OnChange(p.alive)
			p.mu.Unlock()
			return nil
		}
		p.mu.Unlock()
		select {
		case <-p.freed:
		case <-time.After(time.Until(deadline)):
		}
	}
}

// notifyFreed wakes a job that waits for a worker.
func (p *Pool) notifyFreed() {
	select {
	case p.freed <- struct{}{}:
	default:
	}
}

func (p *Pool) pushIdle(w *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
	p.notifyFreed()
	w.idle = time.AfterFunc(p.idleTime, func() {
		p.mu.Lock()
		stillIdle := slices.Contains(p.idle, w)
		p.idle = slices.DeleteFunc(p.idle, func(other *process) bool { return other == w })
		p.mu.Unlock()
		if stillIdle {
			w.stop()
		}
	})
}
