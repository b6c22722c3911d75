package worker

import (
	"encoding/binary"
	"io"
	"math"
	"reflect"

	"github.com/fxamacker/cbor/v2"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/index"
	"github.com/providerhelm/provider-helm/internal/chart/loader"
	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// The parent sends a job. The worker sends any number of questions, each of which
// the parent answers, and then a result. Both ends are the same program.

// A job is one call of package render, or other text to parse. Exactly one of its pointers is set.
type job struct {
	Requirements *loader.MetadataFiles
	Inspect      *inspection
	CRDs         *render.Request
	Skip         []string
	Render       *render.Request
	Manifest     *string
	Record       *[]byte
	Inputs       *Inputs
	Index        *index.Excerpt
}

type inspection struct {
	Archive     []byte
	MaxUnpacked int64
}

// A toWorker message is a job, or else the answer to a question.
type toWorker struct {
	Job    *job
	Answer []byte
	Error  string
}

// A fromWorker message is a question, or else the result of the job.
type fromWorker struct {
	Question *question

	Info         loader.Info
	Requirements loader.Requirements
	CRDs         []render.CRDFile
	Result       *render.Result
	Objects      []*manifest.Object
	Catalog      index.Catalog
	// NotSplit stands for index.ErrNotSplit.
	NotSplit bool
	// TooLarge takes the place of a result that the parent should not hold.
	TooLarge bool
	Error    string
}

// Messages are CBOR. Unlike JSON it keeps integers apart from floats, as templates
// do, and carries bytes as they are. The options are valid ones.
var decoding, _ = cbor.DecOptions{
	DefaultMapType: reflect.TypeFor[map[string]any](), IntDec: cbor.IntDecConvertSignedOrFail, UTF8: cbor.UTF8DecodeInvalid,
	MaxNestedLevels: math.MaxUint16, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
}.DecMode()

var errTooLarge = errors.New("the message is too large")

// send writes a message after its length.
func send[M toWorker | fromWorker](w io.Writer, message M) error {
	data, err := cbor.Marshal(message)
	if err != nil {
		return err
	}
	if err := binary.Write(w, binary.BigEndian, int64(len(data))); err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

// receive reads a message, or returns errTooLarge without reading it.
func receive[M toWorker | fromWorker](r io.Reader, limit int64) (message M, err error) {
	var size int64
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return message, err
	}
	if size < 0 || size > limit {
		return message, errTooLarge
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); err != nil {
		return message, err
	}
	return message, decoding.Unmarshal(data, &message)
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func errorFromText(text string) error {
	if text == "" {
		return nil
	}
	return errors.New(text)
}
