package git

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/pkg/errors"
)

// The limits on reading a pack follow from that on its size.
const (
	// bytesPerObject gives the number of objects.
	bytesPerObject = 128
	// objectDivisor gives the size of an object that is held in memory.
	objectDivisor = 2
	// workFactor gives the bytes that one reader may unpack, with minWork for each object.
	workFactor = 32
	minWork    = 1 << 10
)

const (
	// maxDeltaDepth is Git's own.
	maxDeltaDepth  = 4095
	baseCacheBytes = 8 << 20
)

var (
	errCorrupt = errors.New("the host sent a packfile that is not valid")
	errNoBase  = errors.New("the host sent a packfile that lacks an object")
	// errLargeObject is no reason to refuse a pack, unless the chart needs that object.
	errLargeObject = errors.Wrap(ErrTooLarge, "it needs a very large file")
)

// A Pack holds one commit, compressed as the host sent it. It is safe for concurrent use.
type Pack struct {
	commit   plumbing.Hash
	data     []byte
	offsets  map[plumbing.Hash]int64
	maxBytes int64
	// incomplete is true if offsets lacks deltas that are too large to apply.
	incomplete bool
	// filtered is true if the host was told to leave out files.
	filtered bool
}

// Size is about how many bytes it holds.
func (p *Pack) Size() int64 {
	const perOffset = 48
	return int64(cap(p.data) + perOffset*len(p.offsets))
}

func (p *Pack) has(id plumbing.Hash) bool {
	_, ok := p.offsets[id]
	return ok
}

// index finds each object by hashing it, so what is read later is what the commit names.
func (p *Pack) index() error {
	r := p.newReader()
	_, count, err := r.scanner.Header()
	if err != nil {
		return errCorrupt
	}
	if int64(count) > p.maxBytes/bytesPerObject {
		return ErrTooLarge
	}
	p.offsets = map[plumbing.Hash]int64{}
	var deltas []int64
	for range count {
		h, err := r.scanner.NextObjectHeader()
		if err != nil {
			return errCorrupt
		}
		hasher := plumbing.NewHasher(h.Type, h.Length)
		if err := r.inflate(h, hasher); err != nil {
			return err
		}
		if h.Type.IsDelta() {
			deltas = append(deltas, h.Offset)
		} else {
			p.offsets[hasher.Sum()] = h.Offset
		}
	}
	if err := p.indexDeltas(r, deltas); err != nil {
		return err
	}
	if !p.has(p.commit) {
		return ErrNoCommit
	}
	return nil
}

// indexDeltas takes several rounds if a delta names a base that comes later.
func (p *Pack) indexDeltas(r *reader, deltas []int64) error {
	for len(deltas) > 0 {
		var waiting []int64
		for _, offset := range deltas {
			switch o, err := r.at(offset); {
			case errors.Is(err, errNoBase):
				waiting = append(waiting, offset)
			case errors.Is(err, errLargeObject):
				p.incomplete = true
			case err != nil:
				return err
			default:
				p.offsets[plumbing.ComputeHash(o.kind, o.data)] = offset
			}
		}
		if len(waiting) == len(deltas) {
			break
		}
		deltas = waiting
	}
	return nil
}

// The data of a packed object may be shared with the cache, and must not be changed.
type packed struct {
	kind plumbing.ObjectType
	data []byte
}

// A reader unpacks objects until its budget is spent. It is for one goroutine.
type reader struct {
	*Pack
	scanner *packfile.Scanner
	budget  int64
	// bases holds recent objects by offset, each after minWork bytes of which the first is its kind.
	bases *cache.BufferLRU
}

func (p *Pack) newReader() *reader {
	return &reader{Pack: p, scanner: packfile.NewScanner(bytes.NewReader(p.data)), budget: workFactor * p.maxBytes, bases: cache.NewBufferLRU(baseCacheBytes)}
}

func (r *reader) spend(bytes int64) error {
	if bytes < 0 || bytes > r.budget-minWork {
		return ErrTooLarge
	}
	r.budget -= bytes + minWork
	return nil
}

// inflate writes the object whose header was just read. The scanner stops at its declared length.
func (r *reader) inflate(h *packfile.ObjectHeader, to io.Writer) error {
	if err := r.spend(h.Length); err != nil {
		return err
	}
	if n, _, err := r.scanner.NextObject(to); err != nil || n != h.Length {
		return errCorrupt
	}
	return nil
}

// object returns the data of an object that must be of a kind.
func (r *reader) object(id plumbing.Hash, kind plumbing.ObjectType) ([]byte, error) {
	offset, ok := r.offsets[id]
	switch {
	case !ok && r.incomplete:
		return nil, errLargeObject
	case !ok:
		return nil, errNoBase
	}
	o, err := r.at(offset)
	if err == nil && o.kind != kind {
		return nil, errors.Errorf("the object %s is a %s, not a %s", id, o.kind, kind)
	}
	return o.data, err
}

// at returns the object at an offset. It holds one delta at a time, however long their chain is.
func (r *reader) at(offset int64) (packed, error) {
	var chain []int64
	o, known := r.cached(offset)
	for !known {
		h, err := r.header(offset)
		if err != nil {
			return o, err
		}
		if chain = append(chain, offset); len(chain) > maxDeltaDepth {
			return o, errCorrupt
		}
		if !h.Type.IsDelta() {
			break
		}
		if offset = h.OffsetReference; h.Type == plumbing.REFDeltaObject {
			if offset, known = r.offsets[h.Reference]; !known {
				return o, errNoBase
			}
		}
		o, known = r.cached(offset)
	}
	for _, offset := range slices.Backward(chain) {
		var err error
		if o, err = r.unpack(offset, o); err != nil {
			return o, err
		}
		if len(o.data) < baseCacheBytes/2 {
			// The padding keeps the cache from holding very many tiny objects.
			entry := make([]byte, len(o.data)+minWork)
			entry[0] = byte(o.kind)
			copy(entry[minWork:], o.data)
			r.bases.Put(offset, entry)
		}
	}
	return o, nil
}

func (r *reader) cached(offset int64) (packed, bool) {
	entry, ok := r.bases.Get(offset)
	if !ok {
		return packed{}, false
	}
	return packed{kind: plumbing.ObjectType(entry[0]), data: entry[minWork:]}, true
}

func (r *reader) header(offset int64) (*packfile.ObjectHeader, error) {
	if err := r.spend(0); err != nil {
		return nil, err
	}
	h, err := r.scanner.SeekObjectHeader(offset)
	if err != nil {
		return nil, errCorrupt
	}
	if h.Length > r.maxBytes/objectDivisor {
		return nil, errLargeObject
	}
	return h, nil
}

// unpack reads the object at an offset. If that is a delta, it applies it to base.
func (r *reader) unpack(offset int64, base packed) (packed, error) {
	h, err := r.header(offset)
	if err != nil {
		return packed{}, err
	}
	data := bytes.NewBuffer(make([]byte, 0, h.Length))
	if err := r.inflate(h, data); err != nil || !h.Type.IsDelta() {
		return packed{kind: h.Type, data: data.Bytes()}, err
	}

	// A delta starts with the sizes of its base and its result, and a tiny one can make gigabytes.
	delta := bytes.NewReader(data.Bytes())
	_, baseErr := binary.ReadUvarint(delta)
	size, err := binary.ReadUvarint(delta)
	switch {
	case baseErr != nil || err != nil:
		return packed{}, errCorrupt
	case size > uint64(r.maxBytes/objectDivisor):
		return packed{}, errLargeObject
	}
	if err := r.spend(int64(size)); err != nil {
		return packed{}, err
	}
	if base.data, err = packfile.PatchDelta(base.data, data.Bytes()); err != nil {
		return packed{}, errCorrupt
	}
	return base, nil
}
