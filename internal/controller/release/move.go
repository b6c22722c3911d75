package release

import (
	"context"
	"fmt"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/decide"
)

// locate finds the Helm release to work on: the one that the spec names or,
// during a move, the one that it named before. It reports whether that one is to
// be uninstalled for the move. The site stays nil for a deleted Release that
// cannot have made anything.
func (p *pass) locate(ctx context.Context) (moving bool, err error) {
	want, have := p.rel.wanted(), p.status.AtProvider.Target
	deleted := p.desired.Goal == decide.Deleted
	if have == nil && deleted && validate(want) != nil {
		return false, nil
	}
	if have != nil && !samePlace(*have, want) {
		done, err := p.move(ctx, *have, want)
		if err != nil || !done {
			return err == nil && !deleted, err
		}
		p.arrive()
		have = nil
	}
	if p.site, err = p.visit(ctx, want); err != nil {
		return false, err
	}
	// A Release that lost to another never had it, even if that one is gone by now.
	if owner := p.site.history.Owner(); have == nil && deleted && owner != "" && owner != p.desired.Owner {
		p.site = nil
	}
	return false, nil
}

// move reports whether the old target can be left. If not, it is now the site.
func (p *pass) move(ctx context.Context, from, to common.Target) (done bool, err error) {
	deleted, policy := p.desired.Goal == decide.Deleted, p.rel.params.OnMove
	if p.desired.May == (decide.Policy{}) {
		return true, nil
	}
	next, err := p.peek(ctx, to)
	switch {
	case errors.Is(err, errCrowded), err != nil && !deleted:
		return false, err
	case err == nil && !next.history.Absent() && next.history.Owner() == p.desired.Owner:
		return true, nil
	case policy == common.MoveOrphan && !deleted:
		return true, nil
	}

	old, err := p.visit(ctx, from)
	var b blocked
	if errors.As(err, &b) && !deleted {
		return false, blocked{errors.Wrapf(b.error, "cannot reach the old release %s (set onMove to Orphan to leave it)", place(from)), common.ReasonMoveBlocked}
	}
	if err != nil {
		return false, err
	}
	p.site = old
	switch {
	case old.history.Owner() == "" && p.status.AtProvider.AdoptionHeldAt != 0:
		// It is someone else's release, which was only looked at.
		return true, nil
	case deleted:
		return false, nil
	case policy == common.MoveUninstall && next.rival != "" && !old.history.Absent():
		return false, blocked{errors.Errorf("the Helm release %s belongs to %s, so %s is kept: revert the change", place(to), next.rival, place(from)), common.ReasonMoveBlocked}
	case policy == common.MoveUninstall:
		return false, nil
	case old.history.Absent() || old.rival != "":
		return true, nil
	}
	return false, blocked{errors.Errorf("the release would move from %s to %s: revert the change, or set onMove to Uninstall or Orphan", place(from), place(to)), common.ReasonMoveBlocked}
}

// arrive drops all that status says of the old target.
func (p *pass) arrive() {
	p.status.AtProvider, p.status.PatchesSha, p.status.Failed = common.Observation{}, "", 0
	p.stored.AtProvider, p.stored.PatchesSha, p.stored.Failed = common.Observation{}, "", 0
	p.site, p.summary = nil, nil
}

func place(t common.Target) string {
	return fmt.Sprintf("%s/%s on %s %s", t.Namespace, t.Name, t.ProviderConfigKind, t.ProviderConfig)
}
