package main

import (
	"context"
	"fmt"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/common"
)

// chain times the links alone: all wait for a head that is created last.
func chain(ctx context.Context, b *bench) error {
	head, links := smallBatch("head", 1), smallBatch("link", b.count(20)-1)
	order := append(head.names(), links.names()...)
	links.tune = func(i int, p *common.Parameters) { p.DependsOn = []common.Dependency{{Name: order[i]}} }
	if err := b.submit(ctx, links); err != nil {
		return err
	}
	if err := b.await(ctx, links, hasReason(common.ReasonWaitingForRelease)); err != nil {
		return err
	}

	r, err := b.measure(ctx, fmt.Sprintf("Install a chain of %d Releases", len(order)), len(order), func() error {
		if err := b.submit(ctx, head); err != nil {
			return err
		}
		return b.await(ctx, links, readyAt(1))
	})
	if err != nil {
		return err
	}
	if err := b.verify(ctx, links, "deployed"); err != nil {
		return err
	}
	if err := b.verifyOrder(ctx, order); err != nil {
		return err
	}
	r.note = fmt.Sprintf("%.2f s a link", r.wall.Seconds()/float64(len(order)))
	b.report.add(r)
	return nil
}

// verifyOrder checks that these releases' Deployments were written in this order.
func (b *bench) verifyOrder(ctx context.Context, names []string) error {
	last := "1"
	for _, name := range names {
		d := &appsv1.Deployment{}
		if err := b.target.Get(ctx, client.ObjectKey{Namespace: name, Name: name}, d); err != nil {
			return errors.Wrapf(err, "cannot read the Deployment of %s", name)
		}
		if order, err := resourceversion.CompareResourceVersion(last, d.ResourceVersion); err != nil || order >= 0 {
			return errors.Errorf("%s was installed before its dependency", name)
		}
		last = d.ResourceVersion
	}
	return nil
}
