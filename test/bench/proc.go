package main

import (
	"fmt"
	"os"
	"time"

	"github.com/pkg/errors"
	"github.com/prometheus/procfs"
)

// A cost is what processes have used.
type cost struct {
	// cpu is user and system time.
	cpu time.Duration
	// peak is the highest resident set of one process, in bytes.
	peak uint64
}

func usageOf(pid int) (cost, error) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return cost{}, errors.Wrap(err, "cannot find the process")
	}
	stat, err := p.Stat()
	if err != nil {
		return cost{}, errors.Wrap(err, "cannot read the process's CPU time")
	}
	status, err := p.NewStatus()
	if err != nil {
		return cost{}, errors.Wrap(err, "cannot read the process's memory")
	}
	return cost{cpu: time.Duration(stat.CPUTime() * float64(time.Second)), peak: status.VmHWM}, nil
}

// resetPeak lowers a process's peak to its present resident set; see proc(5).
func resetPeak(pid int) error {
	return errors.Wrap(os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0o200), "cannot reset the process's peak memory")
}
