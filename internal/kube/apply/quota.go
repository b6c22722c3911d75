package apply

import (
	"context"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

var exceededQuota = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)`)

// A shortage is what a ResourceQuota says of the resources that it lacks for an object.
type shortage struct{ requested, used, limit map[string]resource.Quantity }

// shortageIn returns one without resources if err is about something else.
func shortageIn(err error) shortage {
	if err == nil {
		return shortage{}
	}
	match := exceededQuota.FindStringSubmatch(err.Error())
	if match == nil {
		return shortage{}
	}
	return shortage{requested: parseAmounts(match[1]), used: parseAmounts(match[2]), limit: parseAmounts(match[3])}
}

func parseAmounts(list string) map[string]resource.Quantity {
	amounts := map[string]resource.Quantity{}
	for entry := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(entry, "=")
		if amount, ok := manifest.Quantity(text); ok {
			amounts[name] = amount
		}
	}
	return amounts
}

// fitsQuotaWithout reports whether err refuses an object only for quota that old holds.
func (a Applier) fitsQuotaWithout(ctx context.Context, old *manifest.Object, err error) bool {
	lacking := shortageIn(err)
	if len(lacking.requested) == 0 {
		return false
	}
	// What a copy of the old object would need is what the old object holds.
	held := shortageIn(a.DryRunCreate(ctx, withoutHeldPorts(old, old))).requested
	for name, needed := range lacking.requested {
		freed := held[name]
		if strings.HasPrefix(name, "count/") {
			// Not every object can be copied: a Job's selector holds its UID.
			freed = *resource.NewQuantity(1, resource.DecimalSI)
		}
		needed.Add(lacking.used[name])
		needed.Sub(freed)
		if needed.Cmp(lacking.limit[name]) > 0 {
			return false
		}
	}
	return true
}
