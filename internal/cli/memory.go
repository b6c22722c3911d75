package cli

import (
	"context"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
)

// Go lets the heap double between collections. With large charts or many Releases that is much of the
// provider's memory, so the growth is held to maxGarbage, or to minGCPercent of a large heap.
const (
	maxGarbage   = 24 << 20
	minGCPercent = 40
)

// containerMemory returns the memory limit of the process's cgroup, or 0 if there is none.
func containerMemory() int64 {
	limit, err := memlimit.FromCgroup()
	if err != nil {
		return 0
	}
	return int64(limit)
}

// tuneCollector fits the garbage collector to the heap and to the workers that run, until ctx ends.
// It leaves alone what GOGC or GOMEMLIMIT has set. Call it before the workers' first job.
func tuneCollector(ctx context.Context, workers *worker.Pool, log logging.Logger) {
	limit, err := memlimit.Set()
	if err != nil {
		log.Debug("Cannot take a memory limit from the cgroup", "error", err)
	}
	var mu sync.Mutex
	var running atomic.Int64
	tune := func() {
		mu.Lock()
		defer mu.Unlock()
		held := readHeld()
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(held.gcPercent())
		}
		if os.Getenv("GOMEMLIMIT") == "" && limit > 0 && limit != math.MaxInt64 {
			debug.SetMemoryLimit(held.softLimit(limit, running.Load()*workers.Limits().Memory))
		}
	}
	workers.OnChange = func(count int) {
		running.Store(int64(count))
		tune()
	}
	go wait.Until(tune, time.Second, ctx.Done())
}

// heldMemory is what no collection can free, in bytes.
type heldMemory struct {
	// live is the heap that survived the last collection.
	live int64
	// overhead is the rest, such as stacks and the gaps between objects.
	overhead int64
}

func readHeld() heldMemory {
	read := func(name string) int64 {
		sample := []metrics.Sample{{Name: name}}
		metrics.Read(sample)
		return int64(sample[0].Value.Uint64()) //nolint:gosec // It is a size in memory.
	}
	held := heldMemory{live: read("/gc/heap/live:bytes"), overhead: read("/memory/classes/total:bytes")}
	for _, class := range []string{"objects", "free", "released"} {
		held.overhead -= read("/memory/classes/heap/" + class + ":bytes")
	}
	return held
}

func (h heldMemory) gcPercent() int {
	return int(min(max(100*maxGarbage/(h.live+1), minGCPercent), 100))
}

// softLimit returns what is left of limit once the workers have what is reserved for them. They rarely
// use it all, so the reserve yields to what this process needs: a soft limit below that would free
// nothing, and have the collector run without pause. A third of limit is always kept for sudden growth.
func (h heldMemory) softLimit(limit, reserved int64) int64 {
	needed := h.overhead + h.live*(100+minGCPercent)/100
	return min(max(limit-reserved, needed, limit/3), limit)
}
