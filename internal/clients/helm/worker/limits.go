package worker

import (
	"cmp"
	"fmt"
	"runtime"
	"time"

	"github.com/providerhelm/provider-helm/internal/chart/loader"
)

const (
	// DefaultTime is the default of Limits.Time.
	DefaultTime = 20 * time.Second

	// By default workers may have this many eighths of the container's memory
	// together, and each at most maxDefaultMemory.
	containerEighths = 5
	maxDefaultMemory = 512 << 20
	// The default number of workers lies between these. With fewer than two, a
	// slow chart would hold up all others.
	minDefaultWorkers, maxDefaultWorkers = 2, 4

	// maxTotalWait bounds the time that one job waits for answers.
	maxTotalWait = 2 * time.Minute
)

// Limits bound what workers can cost.
type Limits struct {
	// Workers is how many run at once.
	Workers int
	// Memory is what each may hold, in bytes.
	Memory int64
	// Time is the CPU time that one job may take.
	Time time.Duration
}

// Fit returns l with defaults for its zero fields, which suit a container with the
// given memory limit, or with none for 0.
func (l Limits) Fit(container int64) Limits {
	share, workers := container/8*containerEighths, min(max(runtime.GOMAXPROCS(0), minDefaultWorkers), maxDefaultWorkers)
	if container > 0 {
		// A few workers that can render any chart are better than many that cannot.
		workers = min(workers, int(share/cmp.Or(l.Memory, maxDefaultMemory)))
		if workers = max(workers, 1); l.Memory == 0 {
			workers = max(workers, minDefaultWorkers)
		}
	}
	l.Workers = cmp.Or(l.Workers, workers)
	memory := int64(maxDefaultMemory)
	if container > 0 {
		memory = min(memory, share/int64(l.Workers)>>20<<20)
	}
	l.Memory, l.Time = cmp.Or(l.Memory, memory), cmp.Or(l.Time, DefaultTime)
	return l
}

// MaxHeld bounds what the provider's own process holds of one job: its result, and
// separately the answers to its questions.
func (l Limits) MaxHeld() int64 { return l.Memory / 3 >> 20 << 20 }

// MaxRecord bounds the JSON of a Helm record. The provider holds it both as text and decoded.
func (l Limits) MaxRecord() int64 { return l.MaxHeld() / 2 >> 20 << 20 }

// MaxHistory bounds what an action holds of earlier revisions. The deployed one and a failed
// attempt always fit.
func (l Limits) MaxHistory() int64 { return 2 * l.MaxHeld() }

func (l Limits) check(memory int64, cpu time.Duration) error {
	switch {
	case memory > l.Memory:
		return l.memoryError()
	case cpu > l.Time:
		return l.timeError()
	}
	return nil
}

// A LimitError says that a chart or a record cost more than a limit allows. Trying again with
// the same inputs will cost as much.
type LimitError struct{ message string }

func (e LimitError) Error() string { return e.message }

func (l Limits) memoryError() error {
	return LimitError{fmt.Sprintf("the chart needs more than the limit of %s of memory: look for a template or a value that calls itself, or raise the provider's flag --render-memory", loader.ByteSize(l.Memory))}
}

func (l Limits) timeError() error {
	return LimitError{fmt.Sprintf("the chart needs more than the limit of %s of CPU time: look for a template or a value that loops, or raise the provider's flag --render-time", l.Time)}
}

func (l Limits) sizeError() error {
	return LimitError{fmt.Sprintf("what the chart renders or looks up is larger than the limit of %s, a third of the provider's flag --render-memory", loader.ByteSize(l.MaxHeld()))}
}

func (l Limits) recordError() error {
	return LimitError{fmt.Sprintf("it is past the limit of %s unpacked or %s parsed, which the provider's flag --render-memory raises",
		loader.ByteSize(l.MaxRecord()), loader.ByteSize(l.MaxHeld()))}
}

func (l Limits) parseMemoryError(work string) error {
	return LimitError{fmt.Sprintf("%s passes the limit of %s of memory, or %s for the result, which the provider's flag --render-memory raises",
		work, loader.ByteSize(l.Memory), loader.ByteSize(l.MaxHeld()))}
}

func (l Limits) parseTimeError(work string) error {
	return LimitError{fmt.Sprintf("%s passes the limit of %s of CPU time, which the provider's flag --render-time raises", work, l.Time)}
}

// HistoryError is the LimitError for revisions that pass MaxHistory.
func (l Limits) HistoryError() error {
	return LimitError{fmt.Sprintf("together they are past the limit of %s: delete the Secrets of the revisions in between on the target, or raise the provider's flag --render-memory",
		loader.ByteSize(l.MaxHistory()))}
}

var errWaitedTooLong = LimitError{fmt.Sprintf("the chart waited longer than the limit of %s for its lookups and remote schemas", maxTotalWait)}
