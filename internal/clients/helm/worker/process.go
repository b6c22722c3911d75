package worker

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"time"

	"github.com/pkg/errors"
)

// A process is one worker. It does one job at a time.
type process struct {
	limits Limits
	cmd    *exec.Cmd
	in     io.Writer
	out    io.Reader
	// crash is the start of its standard error. It may be read once stop has returned.
	crash crashReport
	// idle ends the process while it waits for a job.
	idle    *time.Timer
	stopped func()
}

func start(limits Limits, stopped func()) (*process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &process{limits: limits, stopped: stopped, cmd: exec.CommandContext(context.Background(), program, command, strconv.FormatInt(limits.Memory, 10))}
	p.cmd.Env, p.cmd.Dir, p.cmd.Stderr = []string{}, "/", &p.crash
	if p.in, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.out = bufio.NewReader(out)
	return p, p.cmd.Start()
}

// stop kills the process and waits for it. It must be called once.
func (p *process) stop() {
	_ = p.cmd.Process.Kill() // It may have ended.
	_ = p.cmd.Wait()
	p.stopped()
}

// A crashReport keeps the start of a worker's standard error.
type crashReport struct{ text bytes.Buffer }

func (c *crashReport) Write(p []byte) (int, error) {
	if c.text.Len() < 1<<10 {
		c.text.Write(p)
	}
	return len(p), nil
}

var outOfMemory = regexp.MustCompile(`out of memory|cannot allocate memory|stack overflow`)

// run sends a job to the process and waits for the result. Meanwhile it calls check
// with the process's usage, and aborts the job if check fails. After any error the
// process has been stopped.
func (p *process) run(ctx context.Context, j job, asked *answers, m meter, check func(usage) error) (fromWorker, error) {
	var result fromWorker
	ended := make(chan error, 1)
	go func() {
		var err error
		result, err = p.exchange(ctx, j, asked)
		ended <- err
	}()

	tick := time.NewTicker(m.interval)
	defer tick.Stop()
	var stopReason error
	for stopReason == nil {
		select {
		case err := <-ended:
			if err != nil {
				p.stop()
				err = p.explain(err)
			}
			return result, err
		case <-ctx.Done():
			stopReason = context.Cause(ctx)
		case <-tick.C:
			// If the usage cannot be read, the process has exited and exchange will fail.
			if now, err := m.read(p.cmd.Process.Pid); err == nil {
				stopReason = check(now)
			}
		}
	}
	p.stop()
	// errSlowAnswer takes priority, so that the caller waits for the pending answer
	// before it retries.
	if err := <-ended; errors.Is(stopReason, errTooManySlow) && errors.Is(err, errSlowAnswer) {
		return fromWorker{}, err
	}
	return fromWorker{}, stopReason
}

// A pipeError says that the worker could not be written to or read from.
type pipeError struct{ error }

// exchange sends a job, and answers questions until the result comes.
func (p *process) exchange(ctx context.Context, j job, asked *answers) (fromWorker, error) {
	for next := (toWorker{Job: &j}); ; {
		if err := send(p.in, next); err != nil {
			return fromWorker{}, pipeError{err}
		}
		message, err := receive[fromWorker](p.out, p.limits.MaxHeld())
		if err != nil {
			return fromWorker{}, pipeError{err}
		}
		if message.Question == nil {
			return message, nil
		}
		answer, err := asked.get(ctx, *message.Question)
		if err != nil {
			return fromWorker{}, err
		}
		next = toWorker{Answer: answer.data, Error: errorText(answer.err)}
	}
}

// explain turns a pipe error into the reason why the stopped process failed. The
// crash report is not shown, as it may hold values.
func (p *process) explain(err error) error {
	var broken pipeError
	switch {
	case !errors.As(err, &broken):
		return err
	case errors.Is(broken.error, errTooLarge):
		return p.limits.sizeError()
	case outOfMemory.Match(p.crash.text.Bytes()):
		return p.limits.memoryError()
	}
	return errors.Wrapf(err, "a render worker ended unexpectedly (%s)", p.cmd.ProcessState)
}
