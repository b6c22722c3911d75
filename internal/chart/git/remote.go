// Package git reads the files of one commit from a Git host, in memory and within limits.
//
// It uses go-git's encodings, but not its clone or its transports. Those hold whatever a host
// sends, read the user's SSH configuration, and make their own connections.
//
// Errors are fit for a status condition: they quote paths and refs, and nothing else that the
// host sent. An error of a Session is returned as it is.
package git

import (
	"bytes"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/pkg/errors"
)

const (
	// maxRefBytes bounds the branches and tags of a repository, each counted with refOverhead.
	maxRefBytes = 16 << 20
	refOverhead = 96
	// recentDepth is how far back a branch is searched before all history is.
	recentDepth = 50
)

var (
	// ErrNoCommit means that the host has no such commit, or will not send it.
	ErrNoCommit = errors.New("the repository has no such commit")
	// ErrTooLarge means that a repository takes more than its limit to fetch or to read.
	ErrTooLarge = errors.New("the repository is too large")
	// ErrNoRepository means that the host refused to list the repository.
	ErrNoRepository = errors.New("the host has no such repository, or denies access to it")
	// ErrOffersFilters means that FetchFolders is likely to work.
	ErrOffersFilters = errors.New("the host offers filters")
	// ErrNoFilters means that it has not, and that the whole commit has to be fetched.
	ErrNoFilters = errors.New("the host does not send single files")

	errProtocol = errors.New("the host's answer is not that of a Git server")
)

// A Session is one conversation with git-upload-pack.
type Session interface {
	// Reader gives the host's list of refs or, in version 2, of its capabilities.
	io.Reader
	// Send sends the one request, and returns its answer.
	Send(request []byte) (io.Reader, error)
	Close()
}

// A Protocol is a version of Git's protocol, as the header Git-Protocol names it. A host may ignore it.
type Protocol string

// Every host speaks Version0. Only Version2 lets a client ask for single files.
const (
	Version0 Protocol = ""
	Version2 Protocol = "version=2"
)

// A Remote opens a Session with one repository.
type Remote func(Protocol) (Session, error)

// Refs are a repository's HEAD, branches and tags, and one other ref that was asked for.
type Refs struct {
	byName       map[string]tip
	capabilities *capability.List
	bytes        int64
	other        string
}

// A tip is what a ref points to. The two differ for an annotated tag.
type tip struct{ object, commit plumbing.Hash }

// Size is about how many bytes it holds.
func (r *Refs) Size() int64 { return r.bytes }

// Resolve returns the commit of a branch or tag, or of HEAD for no name. It returns "" if there is none.
func (r *Refs) Resolve(name string) (commit string, err error) {
	switch found := r.find(name); len(found) {
	case 0:
		return "", nil
	case 1:
		return found[0].commit.String(), nil
	}
	return "", errors.Errorf("it is both a branch and a tag: write refs/heads/%s or refs/tags/%[1]s", name)
}

func (r *Refs) find(name string) (found []tip) {
	if name == "" {
		name = plumbing.HEAD.String()
	}
	if t, ok := r.byName[name]; ok {
		return []tip{t}
	}
	for _, prefix := range []string{"refs/heads/", "refs/tags/"} {
		if t, ok := r.byName[prefix+name]; ok {
			found = append(found, t)
		}
	}
	return found
}

// OtherRef returns the name if it is that of a ref which is no branch or tag, such as refs/pull/7/head.
func OtherRef(name string) string {
	if n := plumbing.ReferenceName(name); strings.HasPrefix(name, "refs/") && !n.IsBranch() && !n.IsTag() {
		return name
	}
	return ""
}

// List returns the repository's refs. other is from OtherRef.
func (open Remote) List(other string) (*Refs, error) {
	s, err := open(Version0)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return readRefs(s, other)
}

// A source remembers why a reader failed, which go-git's decoders do not always pass on.
type source struct {
	io.Reader
	err error
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

// explain returns the reader's own error if it had one, and otherwise the given one.
func (s *source) explain(err error) error {
	if s.err != nil {
		return s.err
	}
	return err
}

// readRefs keeps only one of the other refs, such as those of pull requests, of which there can be very many.
func readRefs(r io.Reader, other string) (*Refs, error) {
	in, refs := &source{Reader: r}, &Refs{byName: map[string]tip{}, other: other}
	lines := pktline.NewScanner(in)
	for lines.Scan() {
		line := strings.TrimSuffix(string(lines.Bytes()), "\n")
		if strings.HasPrefix(line, "# service=") {
			lines.Scan() // Over HTTP, this line and a flush come first.
			continue
		}
		if line == "" {
			return refs, nil
		}
		if err := refs.add(line); err != nil {
			return nil, err
		}
	}
	if refusal := (*pktline.ErrorLine)(nil); refs.capabilities == nil && (lines.Err() == nil || errors.As(lines.Err(), &refusal)) {
		return nil, in.explain(ErrNoRepository)
	}
	return nil, in.explain(errProtocol)
}

func (r *Refs) add(line string) error {
	line, capabilities, _ := strings.Cut(line, "\x00")
	if r.capabilities == nil {
		r.capabilities, r.bytes = capability.NewList(), int64(len(capabilities))
		for _, name := range strings.Fields(capabilities) {
			if name == "object-format=sha256" {
				return errors.New("the repository names its objects by SHA-256, and only SHA-1 is supported")
			}
			// Those that need a value are refused, and none of them is used.
			_ = r.capabilities.Add(capability.Capability(name))
		}
	}
	id, name, _ := strings.Cut(line, " ")
	if id == "shallow" || id == "version" {
		return nil
	}
	if !plumbing.IsHash(id) {
		return errProtocol
	}
	name, peeled := strings.CutSuffix(name, "^{}")
	if n := plumbing.ReferenceName(name); n != plumbing.HEAD && !n.IsBranch() && !n.IsTag() && name != r.other {
		return nil
	}
	if r.bytes += int64(len(line) + refOverhead); r.bytes > maxRefBytes {
		return errors.Errorf("the repository's branches and tags take more than the limit of %d MiB to list", maxRefBytes>>20)
	}
	t := tip{object: plumbing.NewHash(id), commit: plumbing.NewHash(id)}
	if peeled {
		t.object = r.byName[name].object
	}
	// Only the name is kept, and not the line that it is a part of.
	r.byName[strings.Clone(name)] = t
	return nil
}

// Limits bound a fetch.
type Limits struct {
	// MaxBytes is the size of one download.
	MaxBytes int64
	// Throttle runs the indexing of a pack, and may delay it.
	Throttle func(work func() error) error
}

// Fetch downloads a commit without its history, if the host allows that. Some hosts send only what
// a ref points to. An older commit is then looked for in the recent history of ref, which may be
// empty for HEAD, and last in the whole repository.
//
// With filter, it returns ErrOffersFilters in place of a download if the host does.
func (open Remote) Fetch(commit, ref string, filter bool, l Limits) (*Pack, error) {
	id := plumbing.NewHash(commit)
	// Each attempt returns what to ask for, or nothing if it has no chance.
	attempts := []func(*Refs) (wants []tip, depth int){
		func(refs *Refs) ([]tip, int) {
			t, _ := refs.tipAt(id)
			return []tip{t}, 1
		},
		func(refs *Refs) ([]tip, int) { return refs.find(ref), recentDepth },
		func(refs *Refs) (all []tip, _ int) {
			for _, t := range refs.byName {
				all = append(all, t)
			}
			return all, 0
		},
	}
	for _, choose := range attempts {
		pack, refs, err := open.download(choose, OtherRef(ref), filter, l.MaxBytes)
		if err == nil {
			pack.commit = id
			if err = l.Throttle(pack.index); err == nil {
				return pack, nil
			}
		}
		if !errors.Is(err, ErrNoCommit) {
			return nil, err
		}
		if _, listed := refs.tipAt(id); listed {
			return nil, errors.New("the host lists the commit, but did not send it")
		}
		// A host that sends any commit has had its say.
		if refs.supports(capability.AllowReachableSHA1InWant) {
			break
		}
	}
	return nil, ErrNoCommit
}

// tipAt returns a ref that leads to a commit, or else the commit itself.
func (r *Refs) tipAt(commit plumbing.Hash) (t tip, listed bool) {
	for _, t := range r.byName {
		if t.commit == commit {
			return t, true
		}
	}
	return tip{object: commit, commit: commit}, false
}

func (r *Refs) supports(c capability.Capability) bool {
	return r.capabilities != nil && r.capabilities.Supports(c)
}

// download returns a pack that has not been indexed.
func (open Remote) download(choose func(*Refs) ([]tip, int), other string, filter bool, maxBytes int64) (*Pack, *Refs, error) {
	s, err := open(Version0)
	if err != nil {
		return nil, nil, err
	}
	defer s.Close()
	refs, err := readRefs(s, other)
	if err != nil {
		return nil, nil, err
	}
	if filter && refs.supports(capability.Filter) {
		return nil, refs, ErrOffersFilters
	}
	wants, depth := choose(refs)
	if len(wants) == 0 || len(refs.byName) == 0 {
		return nil, refs, ErrNoCommit
	}
	request, err := refs.request(wants, depth)
	if err != nil {
		return nil, refs, err
	}
	answer, err := s.Send(request)
	if err != nil {
		return nil, refs, err
	}
	data, err := readPack(answer, "NAK", refs.supports(capability.Sideband64k), maxBytes)
	return &Pack{data: data, maxBytes: maxBytes}, refs, err
}

func (r *Refs) request(wants []tip, depth int) ([]byte, error) {
	request := packp.NewUploadRequest()
	// Azure DevOps insists on multi_ack, which changes nothing for a client that has no commits.
	for _, c := range []capability.Capability{capability.MultiACKDetailed, capability.Sideband64k, capability.OFSDelta, capability.NoProgress, capability.Shallow} {
		if r.supports(c) {
			_ = request.Capabilities.Set(c) // It takes no value.
		}
	}
	if r.supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(depth)
	}
	for _, t := range wants {
		request.Wants = append(request.Wants, t.object)
	}
	var text bytes.Buffer
	if err := request.Encode(&text); err != nil {
		return nil, err
	}
	err := pktline.NewEncoder(&text).EncodeString("done\n")
	return text.Bytes(), err
}

// readPack skips the lines up to one with the given text, and returns the packfile after them.
func readPack(answer io.Reader, lastLine string, multiplexed bool, maxBytes int64) ([]byte, error) {
	// The limit covers those lines and any progress messages too.
	limited := &io.LimitedReader{R: answer, N: maxBytes + 1}
	in := &source{Reader: limited}
	started := false
	for line := range lines(in) {
		if started = line == lastLine; started || strings.HasPrefix(line, "ERR ") {
			break
		}
	}
	var data []byte
	var err error
	switch {
	case started && multiplexed:
		data, err = io.ReadAll(sideband.NewDemuxer(sideband.Sideband64k, in))
	case started:
		data, err = io.ReadAll(in)
	}
	switch {
	case limited.N == 0:
		return nil, ErrTooLarge
	case !started:
		// A host refuses a commit with an error line, or by hanging up.
		return nil, in.explain(ErrNoCommit)
	case err != nil:
		return nil, in.explain(errors.New("the host broke off the fetch"))
	}
	return data, nil
}
