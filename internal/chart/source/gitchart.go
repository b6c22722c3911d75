package source

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/ignore"

	"github.com/providerhelm/provider-helm/internal/chart/git"
	"github.com/providerhelm/provider-helm/internal/chart/loader"
	"github.com/providerhelm/provider-helm/internal/chart/transport"
	"github.com/providerhelm/provider-helm/internal/kube/charset"
)

const (
	// Each file is matched against each line of .helmignore.
	maxIgnoreBytes   = 16 << 10
	maxMetadataBytes = mebibyte

	chartFile = "Chart.yaml"
)

// A packager makes the archive of one chart in a commit, as helm package would.
type packager struct {
	gitSource
	files     *git.Files
	notBefore time.Time

	// The archive's files, by their path in the chart. rewritten replaces some of own, and with nil leaves them out.
	own                   map[string]git.Node
	rewritten, downloaded map[string][]byte
	// resolved has a line for each range that a download has chosen a version for.
	resolved []string
	// These count for the chart and all of its subcharts.
	subcharts, nameBytes int
	downloadedBytes      int64
}

// A packagedChart has the fields of Archive that are named so.
type packagedChart struct {
	data                     []byte
	ownContent, dependencies string
}

func (s gitSource) packageChart(ctx context.Context, commit string, filter bool, notBefore time.Time) (out packagedChart, err error) {
	pack, err := s.pack(ctx, commit, filter)
	if err != nil {
		return out, err
	}
	p := &packager{gitSource: s, notBefore: notBefore, own: map[string]git.Node{}, rewritten: map[string][]byte{}, downloaded: map[string][]byte{}}
	err = s.expand(ctx, func() (err error) {
		p.files, err = pack.Files()
		return err
	})
	if err != nil {
		return out, err
	}
	chart, err := p.readFolder(ctx, s.ref.Git.Dir)
	if err != nil {
		return out, errors.Wrap(err, "cannot use chart.git.path")
	}
	if err := p.add(ctx, chart, "", nil); err != nil {
		return out, err
	}
	out.dependencies = strings.Join(p.resolved, "\n")
	err = s.expand(ctx, func() (err error) {
		out.data, out.ownContent, err = p.write()
		return err
	})
	return out, err
}

// read runs work on the commit's files. As long as that needs files that a filter has left out, it fetches
// them and runs it again.
func (p *packager) read(ctx context.Context, work func() error) error {
	for {
		if err := p.expand(ctx, work); !p.files.Incomplete() {
			return err
		}
		if err := p.remote(ctx).FetchAbsent(p.files, p.limits(ctx)); err != nil {
			return err
		}
	}
}

// A chartFolder is a chart in the repository, without what .helmignore leaves out.
type chartFolder struct {
	loader.Requirements
	path  string
	files map[string]git.Node
}

func (p *packager) readFolder(ctx context.Context, dir string) (c chartFolder, err error) {
	err = p.read(ctx, func() error {
		folder, err := p.files.Find(dir + "/")
		if err != nil {
			return err
		}
		c = chartFolder{path: path.Join(".", folder.Path), files: map[string]git.Node{}}
		// This comes before the walk, which may be of a whole repository that is no chart.
		if _, err := p.files.Find(path.Join(c.path, chartFile)); err != nil {
			return err
		}
		rules, err := p.ignoreRules(c.path)
		if err != nil {
			return err
		}
		skip := func(name string, isDir bool) bool { return rules.Ignore(name, folderOrFile{isDir: isDir}) }
		return p.files.Walk(folder, skip, func(name string, file git.Node) {
			c.files[name] = file
			p.files.Want(file)
		})
	})
	if err != nil {
		return c, err
	}
	return p.withRequirements(ctx, c)
}

func (p *packager) withRequirements(ctx context.Context, c chartFolder) (_ chartFolder, err error) {
	metadata := loader.MetadataFiles{}
	err = p.expand(ctx, func() error {
		for _, name := range loader.MetadataFileNames {
			if file, ok := c.files[name]; ok {
				if metadata[name], err = p.readSmall(file, maxMetadataBytes); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err == nil {
		c.Requirements, err = p.parser().ReadRequirements(ctx, metadata)
	}
	return c, err
}

func (p *packager) ignoreRules(dir string) (*ignore.Rules, error) {
	file, err := p.files.Find(path.Join(dir, ignore.HelmIgnore))
	var text []byte
	if err == nil {
		text, err = p.readSmall(file, maxIgnoreBytes)
	}
	if err != nil && !errors.As(err, &git.MissingError{}) {
		return nil, err
	}
	rules, err := ignore.Parse(bytes.NewReader(text))
	if err != nil {
		return nil, errors.Errorf("its .helmignore is not valid: %.200s", err)
	}
	rules.AddDefaults()
	return rules, nil
}

func (p *packager) readSmall(file git.Node, maxBytes int64) ([]byte, error) {
	data, err := p.files.Read(file)
	if int64(len(data)) > maxBytes {
		return nil, errors.Wrapf(transport.FixedLimit(maxBytes).Err, "cannot read %.200q", file.Path)
	}
	return charset.Decode(data), err
}

// folderOrFile tells Helm's ignore rules the only thing that they ask of a file.
type folderOrFile struct {
	fs.FileInfo
	isDir bool
}

func (f folderOrFile) IsDir() bool { return f.isDir }

// write holds one file at a time, and stops at the limits on an archive.
func (p *packager) write() (archive []byte, ownContent string, err error) {
	var out bytes.Buffer
	zip, own, unpacked := gzip.NewWriter(&out), sha256.New(), int64(0)
	files := tar.NewWriter(zip)
	names := slices.AppendSeq(slices.Collect(maps.Keys(p.own)), maps.Keys(p.downloaded))
	slices.Sort(names)
	for _, name := range names {
		data, ok := p.downloaded[name]
		if !ok {
			if data, err = p.files.Read(p.own[name]); err != nil {
				return nil, "", err
			}
			fmt.Fprintf(own, "%d %d %s", len(name), len(data), name)
			own.Write(data)
		}
		if text, ok := p.rewritten[name]; ok {
			if data = text; text == nil {
				continue
			}
		}
		if unpacked += int64(len(data)); unpacked > p.options.MaxUnpackedBytes {
			return nil, "", transport.TooLarge("the unpacked chart", p.options.MaxUnpackedBytes, "--max-unpacked-size")
		}
		if err := files.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o644, Size: int64(len(data))}); err != nil {
			return nil, "", errors.Errorf("an archive cannot hold a file named %.200q", name)
		}
		_, _ = files.Write(data) // into memory, which cannot fail
		if int64(out.Len()) > p.options.MaxArchiveBytes {
			return nil, "", p.archiveLimit().Err
		}
	}
	_, _ = files.Close(), zip.Close() // Likewise.
	if int64(out.Len()) > p.options.MaxArchiveBytes {
		return nil, "", p.archiveLimit().Err
	}
	return bytes.Clone(out.Bytes()), fmt.Sprintf("%x", own.Sum(nil)), nil
}
