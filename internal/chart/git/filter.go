package git

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/pkg/errors"
)

// This file speaks version 2 of the protocol, which go-git lacks.

// FetchFolders downloads a commit with its folders and no file.
func (open Remote) FetchFolders(commit string, l Limits) (*Pack, error) {
	return open.fetchFiltered([]plumbing.Hash{plumbing.NewHash(commit)}, l, "deepen 1")
}

// FetchAbsent downloads the files that f has been asked for and lacks. It returns ErrNoFilters if the host refuses.
// All that is fetched for f counts against one limit.
func (open Remote) FetchAbsent(f *Files, l Limits) error {
	ids := f.absent.UnsortedList()
	l.MaxBytes -= f.fetchedBytes
	pack, err := open.fetchFiltered(ids, l)
	lacks := func(id plumbing.Hash) bool { return !pack.has(id) && !pack.incomplete }
	if errors.Is(err, ErrNoCommit) || err == nil && slices.ContainsFunc(ids, lacks) {
		return ErrNoFilters
	}
	if err != nil {
		return err
	}
	files := pack.newReader()
	for _, id := range ids {
		f.fetched[id] = files
	}
	f.fetchedBytes += int64(len(pack.data))
	f.absent.Clear()
	return nil
}

func (open Remote) fetchFiltered(wants []plumbing.Hash, l Limits, more ...string) (*Pack, error) {
	s, err := open(Version2)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	in := &source{Reader: s}
	if !offersFilters(in) {
		return nil, in.explain(ErrNoFilters)
	}

	var request bytes.Buffer
	out := pktline.NewEncoder(&request)
	// Writing to memory does not fail, and no line is long.
	_ = out.EncodeString("command=fetch\n")
	request.WriteString("0001")
	for _, argument := range append(more, "ofs-delta", "no-progress", "filter blob:none") {
		_ = out.EncodeString(argument + "\n")
	}
	for _, id := range wants {
		_ = out.EncodeString(fmt.Sprintln("want", id))
	}
	_ = out.EncodeString("done\n", pktline.FlushString)
	answer, err := s.Send(request.Bytes())
	if err != nil {
		return nil, err
	}
	data, err := readPack(answer, "packfile", true, l.MaxBytes)
	if err != nil {
		return nil, err
	}
	pack := &Pack{commit: wants[0], data: data, maxBytes: l.MaxBytes, filtered: true}
	return pack, l.Throttle(pack.index)
}

// offersFilters reads a host's capabilities.
func offersFilters(r io.Reader) (offers bool) {
	started := false
	for line := range lines(r) {
		features, isFetch := strings.CutPrefix(line, "fetch=")
		switch {
		case !started && (line == "" || strings.HasPrefix(line, "# service=")):
		case !started && line == "version 2":
			started = true
		case !started || line == "":
			return offers
		case isFetch:
			all := strings.Fields(features)
			offers = slices.Contains(all, "filter") && slices.Contains(all, "shallow")
		}
	}
	return false
}

// lines yields the text of each packet, until one cannot be read. That of a flush or a delimiter is empty.
func lines(r io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		var header [4]byte
		for {
			if _, err := io.ReadFull(r, header[:]); err != nil {
				return
			}
			size, err := strconv.ParseUint(string(header[:]), 16, 16)
			if err != nil {
				return
			}
			text := make([]byte, max(int(size)-len(header), 0))
			if _, err := io.ReadFull(r, text); err != nil || !yield(strings.TrimSuffix(string(text), "\n")) {
				return
			}
		}
	}
}
