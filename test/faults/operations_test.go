package faults

import (
	"fmt"

	"github.com/providerhelm/provider-helm/test/harness"
)

// A trial is one Release, with a proxy of its own to the target.
type trial struct {
	*harness.Case
	name  string
	scope harness.Scope
	// remediation is for the operations that are meant to succeed.
	remediation string
}

const (
	retry  = `{backoff: 100ms}`
	atomic = `{strategy: Rollback, backoff: 100ms}`
)

func (tr trial) create(values, remediation string) *harness.Release {
	tr.T.Helper()
	return tr.Release(tr.scope, tr.name,
		fmt.Sprintf(`{chart: {url: %q}, values: %s, remediation: %s}`, chartURL, values, remediation),
		fmt.Sprintf(`spec: {providerConfigRef: {name: %q}}`, tr.name))
}

// installed returns a working release, and a check that neither its main object nor any data is
// lost: what was deleted and made again has another UID. Someone else has a resource of its CRD.
func (tr trial) installed(remediation string) (r *harness.Release, all, theirs harness.Check) {
	tr.T.Helper()
	r = tr.create(`{edition: old}`, remediation)
	r.Wait(harness.Ready)
	main, thing := mainObject(tr.Case, r), volumes{}
	own := volumes{harness.RefTo(&main.Unstructured): main.GetUID()}
	own.addClaims(tr.Case, r.HelmName)
	harness.Eventually(tr.T, func() error { return thing.addThing(tr.Case, r.HelmName) })
	return r, harness.All(own.intact(tr.Case), thing.intact(tr.Case)), thing.intact(tr.Case)
}

const claim = "PersistentVolumeClaim"

// An operation prepares a trial, calls arm, sets the operation off, and returns
// the state in which it has to end.
type operation struct {
	name  string
	begin func(tr trial, arm func()) (*harness.Release, harness.Check)
}

var failedOnce = harness.All(harness.NotReady("RetriesExhausted"), harness.NotSynced(), harness.Field("status.atProvider.attempts.count", "1"))

var operations = []operation{
	{"install", func(tr trial, arm func()) (*harness.Release, harness.Check) {
		arm()
		return tr.create(`{edition: old}`, tr.remediation), harness.All(harness.Ready, running(tr.Case, "old"))
	}},
	{"upgrade", func(tr trial, arm func()) (*harness.Release, harness.Check) {
		r, kept, _ := tr.installed(tr.remediation)
		arm()
		r.Edit(`values: {edition: new}`)
		return r, harness.All(harness.Ready, running(tr.Case, "new"), kept, retains("CustomResourceDefinition", "Namespace", claim, claim))
	}},
	{"rollback", func(tr trial, arm func()) (*harness.Release, harness.Check) {
		r, kept, _ := tr.installed(atomic)
		arm()
		r.Edit(`values: {edition: new, fail: true}`)
		return r, harness.All(failedOnce, running(tr.Case, "old"), kept, keepsAllData(tr.Case))
	}},
	{"recreate", beginRecreation},
	{"undo", func(tr trial, arm func()) (*harness.Release, harness.Check) {
		arm()
		return tr.create(`{edition: old, fail: true}`, atomic), harness.All(failedOnce, objects(tr.Case), keepsAllData(tr.Case))
	}},
	{"uninstall", func(tr trial, arm func()) (*harness.Release, harness.Check) {
		// A failed upgrade that stops halfway leaves objects of both editions.
		r, _, theirs := tr.installed(`{retries: 0}`)
		r.Edit(`values: {edition: new, fail: true}`)
		r.Wait(failedOnce)
		arm()
		r.Delete()
		return r, harness.All(harness.Gone, absent(tr.Case), theirs, namespaceGoes(tr.Case))
	}},
}
