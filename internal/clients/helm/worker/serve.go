package worker

import (
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"

	"github.com/pkg/errors"
	"github.com/prometheus/procfs"

	"github.com/providerhelm/provider-helm/internal/chart/index"
	"github.com/providerhelm/provider-helm/internal/chart/loader"
	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// command is the first argument of a worker process. The second is its memory limit.
const command = "render-worker"

// ServeIfWorker returns at once, unless a Pool started this process. It then works
// until its parent closes the pipe or dies, and exits. A program that uses a Pool
// must call it before anything else.
func ServeIfWorker() {
	if len(os.Args) != 3 || os.Args[1] != command {
		return
	}
	memory, err := strconv.ParseInt(os.Args[2], 10, 64)
	if err != nil {
		return
	}
	ballast := make([]byte, ballastSize)
	defer runtime.KeepAlive(ballast)
	limitSelf(memory)
	// Discard Helm's warnings, which can quote values from Secrets.
	log.SetOutput(io.Discard)
	// A terminal interrupts the whole process group, but the parent ends its workers.
	signal.Ignore(os.Interrupt)

	// Read the pipe while a template runs too, so that the worker exits with its parent.
	messages := make(chan toWorker)
	go func() {
		for {
			message, err := receive[toWorker](os.Stdin, math.MaxInt64)
			if err != nil {
				os.Exit(0)
			}
			messages <- message
		}
	}()
	reply := func(message fromWorker) {
		if send(os.Stdout, message) != nil {
			os.Exit(1)
		}
	}
	ask := func(q question) ([]byte, error) {
		reply(fromWorker{Question: &q})
		answer := <-messages
		return answer.Answer, errorFromText(answer.Error)
	}
	outside := render.Outside{
		Lookup: func(l render.Lookup) ([]byte, error) { return ask(question{Lookup: l}) },
		Schema: func(url string) ([]byte, error) { return ask(question{Schema: url}) },
	}
	limits := Limits{Memory: memory}
	for {
		result := (<-messages).Job.run(outside, limits)
		if result.size() > limits.MaxHeld() {
			result = fromWorker{TooLarge: true}
		}
		reply(result)
	}
}

func (j *job) run(outside render.Outside, limits Limits) (result fromWorker) {
	defer func() {
		if p := recover(); p != nil {
			result = fromWorker{Error: fmt.Sprintf("the chart made Helm panic: %v", p)}
		}
	}()
	var err error
	switch {
	case j.Inspect != nil:
		result.Info, err = loader.Inspect(j.Inspect.Archive, j.Inspect.MaxUnpacked)
	case j.Requirements != nil:
		result.Requirements, err = loader.ReadRequirements(*j.Requirements)
	case j.CRDs != nil:
		result.CRDs, err = render.CRDs(*j.CRDs, j.Skip, outside)
	case j.Manifest != nil:
		result.Objects, err = manifest.Parse(*j.Manifest)
	case j.Record != nil:
		var fits bool
		fits, err = recordFits(*j.Record, limits)
		result.TooLarge = !fits
	case j.Inputs != nil:
		result.TooLarge = !j.Inputs.fit(limits)
	case j.Index != nil:
		result.Catalog, err = j.Index.Parse()
	default:
		result.Result, err = render.Render(*j.Render, outside)
	}
	if err != nil {
		return fromWorker{Error: truncateError(err.Error()), NotSplit: errors.Is(err, index.ErrNotSplit)}
	}
	return result
}

// truncateError keeps the start and the end of an error. It keeps far more than is ever
// shown, because a secret that is cut in two may leave a piece too short to redact.
func truncateError(text string) string {
	const kept = 256 << 10
	if len(text) <= 2*kept {
		return text
	}
	return text[:kept] + " … " + text[len(text)-kept:]
}

// A worker's heap is mostly text, which is cheap to collect, so it may grow by only gcPercent between
// collections. The ballast counts as heap, but is never touched and so takes no memory. It adds 7 MiB
// to that growth, without which a small chart would be collected many times in each job.
const (
	gcPercent   = 30
	ballastSize = 24 << 20
)

// limitSelf sets the Go runtime's soft limits. The hard limit is enforced by the
// parent, which watches the worker's memory and kills it.
func limitSelf(memory int64) {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(memory/10*8 + ballastSize)
	// A stack is copied as it doubles, so it needs half as much again.
	debug.SetMaxStack(int(memory / 2))

	// The rest needs Linux, and only covers a parent that is slow to react.
	self, err := procfs.Self()
	if err != nil {
		return
	}
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	if stat, err := self.Stat(); err == nil {
		// Go reserves address space in steps of this size, and leaves gaps in it.
		const arena = 64 << 20
		limit := uint64(stat.VirtualMemory()) + 2*uint64(memory) + arena
		_ = syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit})
	}
}
