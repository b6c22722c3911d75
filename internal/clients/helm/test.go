package helm

import (
	"context"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/release"

	"github.com/providerhelm/provider-helm/internal/revision"
)

// Test runs the chart's tests of the last revision, and writes the result on it
// with the inputs that were tested. A failed test is a FailedError.
func (c *Client) Test(ctx context.Context, o Options, inputs string) error {
	s, err := c.begin(ctx, o)
	if err != nil {
		return err
	}
	defer s.end()
	last := o.History.Last()
	rel, err := c.store.Load(ctx, last)
	if err != nil {
		return err
	}
	s.driver.view = []*release.Release{rel}
	// A test changes nothing that others rely on, so it is not left to finish.
	s.hookCtx = s.ctx

	a := action.NewReleaseTesting(s.cfg)
	a.Namespace, a.Timeout = c.namespace, o.Timeout
	_, failure := a.Run(c.name)
	if err := context.Cause(s.ctx); err != nil {
		return err
	}

	recording, cancel := s.recording()
	defer cancel()
	if last, err = c.store.Refresh(recording, last); err != nil {
		return err
	}
	f := last.Facts
	f.Inputs = inputs
	if failure == nil {
		f.Test, f.FirstInstall, f.Adopted = revision.TestPassed, false, nil
	} else {
		f.Test, f.TestError = revision.TestFailed, o.Redact(failure.Error())
		failure = FailedError{failure}
	}
	if _, err := c.store.Label(recording, last, f); err != nil {
		return err
	}
	return failure
}
