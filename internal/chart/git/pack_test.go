package git

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/githost"
)

const limit = 1 << 20

// packOf writes a packfile from entries that entry made.
func packOf(count uint32, entries ...[]byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), count), bytes.Join(entries, nil)...)
}

// entry claims a size, which need not be that of data. base is the object that a delta refers to.
func entry(kind plumbing.ObjectType, size uint64, base, data []byte) []byte {
	out := bytes.NewBuffer(binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(size&15)}, size>>4))
	if base != nil {
		id := plumbing.ComputeHash(plumbing.BlobObject, base)
		out.Write(id[:])
	}
	zip := zlib.NewWriter(out)
	_, _ = zip.Write(data)
	_ = zip.Close()
	return out.Bytes()
}

func blob(data []byte) []byte { return entry(plumbing.BlobObject, uint64(len(data)), nil, data) }

// repeat is a delta that copies a base of 64 KiB n times.
func repeat(base []byte, n int) []byte {
	delta := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(base))), uint64(n)<<16)
	delta = append(delta, bytes.Repeat([]byte{0x80}, n)...)
	return entry(plumbing.REFDeltaObject, uint64(len(delta)), base, delta)
}

func TestSmallPacksThatClaimMuchStayWithinTheLimit(t *testing.T) {
	base := make([]byte, 1<<16)
	for name, tc := range map[string]struct {
		data []byte
		want error
	}{
		"ManyObjects":      {packOf(1<<32 - 1), ErrTooLarge},
		"HugeObject":       {packOf(1, entry(plumbing.BlobObject, 1<<40, nil, nil)), ErrTooLarge},
		"LargerThanItSays": {packOf(1, entry(plumbing.BlobObject, 1, nil, make([]byte, 8*limit))), errCorrupt},
		"ManyLargeObjects": {packOf(40, bytes.Repeat(blob(make([]byte, limit)), 40)), ErrTooLarge},
		"CutShort":         {packOf(2, blob(base)), errCorrupt},
		"NoPack":           {[]byte("<html>"), errCorrupt},
		// These are passed over, and then the pack lacks only the commit.
		"HugeDelta":   {packOf(2, blob(base), repeat(base, 1<<16)), ErrNoCommit},
		"MissingBase": {packOf(1, repeat(base, 1)), ErrNoCommit},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := (&Pack{data: tc.data, maxBytes: limit}).index()
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, tc.want) || allocated > 8*limit {
			t.Errorf("%s: want %q, got %v after allocating %d bytes", name, tc.want, err, allocated)
		}
	}
	many := &Pack{data: packOf(101, blob(base), bytes.Repeat(repeat(base, 7), 100)), maxBytes: limit}
	if err := many.index(); !errors.Is(err, ErrTooLarge) {
		t.Errorf("many deltas that are each within the limit: got %v", err)
	}
}

func TestADeltaMayComeBeforeItsBase(t *testing.T) {
	base := bytes.Repeat([]byte("a"), 1<<16)
	twice, thrice := bytes.Repeat(base, 2), bytes.Repeat(base, 3)
	p := &Pack{data: packOf(3, repeat(twice, 3), repeat(base, 2), blob(base)), maxBytes: limit, commit: plumbing.ComputeHash(plumbing.BlobObject, thrice)}
	if err := p.index(); err != nil {
		t.Fatal(err)
	}
	if got, err := p.newReader().object(p.commit, plumbing.BlobObject); err != nil || !bytes.Equal(got, thrice) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

// A recording is a Session that gives a list of refs, and one answer.
type recording struct {
	io.Reader
	answer  io.Reader
	request *[]byte
}

func (r recording) Send(request []byte) (io.Reader, error) {
	*r.request = request
	return r.answer, nil
}

func (recording) Close() {}

func line(text string) string { return fmt.Sprintf("%04x%s", len(text)+4, text) }

func atOnce(work func() error) error { return work() }

// Real git writes the packs, with both kinds of delta. The host has no capabilities at all.
func TestPacksOfRealGit(t *testing.T) {
	h, want := githost.New(t), map[string]string{}
	text := ""
	for i := range 200 {
		text += fmt.Sprintf("line %d of a file that grows\n", i*i)
		want[fmt.Sprintf("dir-%d/file-%d", i%7, i)] = text
	}
	commit := h.Commit(want)
	for _, flag := range []string{"--delta-base-offset", "--no-delta-base-offset"} {
		cmd := h.Git.Command(t.Context(), "pack-objects", "--stdout", "--all", "--no-reuse-delta", "--quiet", flag)
		data, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		var request []byte
		pack, err := Remote(func(Protocol) (Session, error) {
			return recording{strings.NewReader(line(commit+" HEAD\x00\n") + "0000"), io.MultiReader(strings.NewReader(line("NAK\n")), bytes.NewReader(data)), &request}, nil
		}).Fetch(commit, "", false, Limits{limit, atOnce})
		if err != nil || bytes.Contains(request, []byte("deepen")) {
			t.Fatalf("asked with %q, and got %v", request, err)
		}
		files, err := pack.Files()
		if err != nil {
			t.Fatal(err)
		}
		for name, text := range want {
			file, err := files.Find(name)
			got, readErr := files.Read(file)
			if err != nil || readErr != nil || string(got) != text {
				t.Fatalf("%s, %s: got %d bytes, %v, %v", flag, name, len(got), err, readErr)
			}
		}
	}
}

type endless string

func (e endless) Read(p []byte) (int, error) {
	if len(p) < len(e) {
		return 0, io.ErrShortBuffer
	}
	return copy(p, e), nil
}

func TestAHostThatNeverStopsIsCutOff(t *testing.T) {
	commit := strings.Repeat("1", 40)
	for name, answer := range map[string]io.Reader{
		"Pack":     io.MultiReader(strings.NewReader(line("NAK\n")), bufio.NewReader(endless(line("\x01data")))),
		"Progress": io.MultiReader(strings.NewReader(line("NAK\n")), bufio.NewReader(endless(line("\x02counting")))),
		"Shallows": bufio.NewReader(endless(line("shallow " + commit))),
	} {
		_, err := Remote(func(Protocol) (Session, error) {
			return recording{strings.NewReader(line(commit+" HEAD\x00side-band-64k\n") + "0000"), answer, new([]byte)}, nil
		}).Fetch(commit, "", false, Limits{limit, atOnce})
		if !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := readRefs(bufio.NewReader(endless(line(commit+" refs/heads/main\n"))), ""); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("refs: got %v", err)
	}
}

func TestARefusedTipIsNotAMissingCommit(t *testing.T) {
	commit := strings.Repeat("1", 40)
	_, err := Remote(func(Protocol) (Session, error) {
		return recording{strings.NewReader(line(commit+" HEAD\x00\n") + "0000"), strings.NewReader(line("ERR hunter2 is busy")), new([]byte)}, nil
	}).Fetch(commit, "", false, Limits{limit, atOnce})
	if err == nil || errors.Is(err, ErrNoCommit) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func FuzzPack(f *testing.F) {
	base := make([]byte, 1<<16)
	f.Add(packOf(2, blob(base), repeat(base, 2)))
	f.Add(packOf(1, entry(plumbing.TreeObject, 29, nil, []byte("120000 a\x0001234567890123456789"))))
	f.Fuzz(func(t *testing.T, data []byte) {
		p := &Pack{data: data, maxBytes: limit}
		_ = p.index()
		for id, offset := range p.offsets {
			if o, err := p.newReader().at(offset); err == nil && plumbing.ComputeHash(o.kind, o.data) != id {
				t.Errorf("the object at %d is not %s", offset, id)
			}
		}
	})
}
