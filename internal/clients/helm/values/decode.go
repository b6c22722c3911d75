package values

import (
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// maxIndexSum bounds the list indexes of all sets added up, since each can
// allocate that many items. It admits two lists filled to MaxListIndex.
const maxIndexSum = MaxListIndex * (MaxListIndex + 1)

// A Budget decodes the inputs of one release and refuses those that take it
// past a size limit.
type Budget struct {
	limit, spent int64
	indexSum     int
	// flagHint is added to the size error, and names the flag that raises the limit.
	flagHint string
}

// NewBudget returns a Budget of maxBytes, or of DefaultMaxBytes for zero.
func NewBudget(maxBytes int64) *Budget {
	if maxBytes <= 0 {
		maxBytes = DefaultMaxBytes
	}
	return &Budget{limit: maxBytes}
}

func (b *Budget) spend(n int64) error {
	if b.spent += n; b.spent > b.limit {
		return errors.Errorf("the inputs, with YAML aliases expanded, exceed the size limit of %d bytes%s", b.limit, b.flagHint)
	}
	return nil
}

// Decode returns the first YAML document in d as Helm 3 reads a values file:
// YAML 1.1, with every number a float64. An empty document is nil.
func (b *Budget) Decode(d Document) (any, error) {
	v, err := b.decode(d)
	return v, errors.Wrapf(err, "cannot read %s", d.Field)
}

// DecodeMap is Decode for a document that must be a map, or empty.
func (b *Budget) DecodeMap(d Document) (Values, error) {
	v, err := b.Decode(d)
	if err != nil {
		return nil, err
	}
	m, ok := v.(Values)
	if !ok && v != nil {
		return nil, errors.Errorf("cannot read %s: it must be a YAML map of \"key: value\" lines, not a list or a single value", d.Field)
	}
	return m, nil
}

func (b *Budget) decode(d Document) (any, error) {
	if err := b.spend(int64(len(d.Data))); err != nil {
		return nil, err
	}
	return d.yaml().Decode(b.spend)
}

func (d Document) yaml() manifest.YAML {
	return manifest.YAML{Data: d.Data, Secret: d.Secret, LinesBefore: d.linesBefore}
}
