package helm

import (
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// A TestFilter chooses among a chart's tests by their names. Without Only, all but Except run.
type TestFilter struct{ Only, Except []string }

func (f TestFilter) skips(h *release.Hook) bool {
	included := len(f.Only) == 0 || slices.Contains(f.Only, h.Name)
	return !included || slices.Contains(f.Except, h.Name)
}

// Test runs the chart's tests of the last revision, and writes the result on it
// with the inputs that were tested. A failed test is a FailedError.
func (c *Client) Test(ctx context.Context, o Options, inputs string) error {
	o.SkipHooks = false
	s, err := c.begin(ctx, o)
	if err != nil {
		return err
	}
	defer s.end()
	last := o.History.Last()
	record, err := c.store.Load(ctx, last)
	if err != nil {
		return err
	}
	// A test changes nothing that others rely on, so it is not left to finish.
	s.hookCtx = s.ctx
	s.retryInPlace()
	failure := s.hookRunner(revision.EngineOf(last.Facts, record.ApplyMethod), record, &inventory{}).run(release.HookTest)
	if err := context.Cause(s.ctx); err != nil {
		return err
	}

	recording, cancel := s.recordContext()
	defer cancel()
	if last, err = c.store.Refresh(recording, last); err != nil {
		return err
	}
	f := last.Facts
	f.Inputs, f.Retained = inputs, s.stillRetained(nil)
	if failure == nil {
		f.Test, f.FirstInstall, f.Adopted = revision.TestPassed, false, nil
	} else {
		f.Test, f.TestError = revision.TestFailed, o.Redact(failure.Error())
		failure = FailedError{failure}
	}
	// Someone may have superseded the revision meanwhile.
	record.Info.Status = last.State
	if _, err := c.store.Write(recording, last, record, f); err != nil {
		return err
	}
	return failure
}
