package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/providerhelm/provider-helm/cluster/local"
)

// A Proxy stands on loopback in front of an API server, records what passes,
// and breaks it on demand. Credentials pass through it unchanged.
type Proxy struct {
	server     *httptest.Server
	forward    *httputil.ReverseProxy
	config     *rest.Config
	kubeconfig []byte
	close      context.CancelFunc
	down       atomic.Bool
	latency    atomic.Int64

	mu       sync.Mutex
	requests []Request
	faults   []*Injection
	dropped  []string
}

// A Request is one that reached the proxy.
type Request struct {
	Method, Path string
	// Name is that of the object that a POST creates, if it is sent as JSON.
	Name   string
	Query  url.Values
	Header http.Header
}

func (r Request) String() string {
	return strings.TrimSuffix(r.Method+" "+r.Path+"?"+r.Query.Encode(), "?")
}

// IsWatch reports whether a request is a watch.
func IsWatch(r Request) bool { return r.Query.Get("watch") == "true" }

// NotWatch is the opposite of IsWatch.
func NotWatch(r Request) bool { return !IsWatch(r) }

// IsWrite reports whether a request can change something. A dry run cannot, nor can a review.
func IsWrite(r Request) bool {
	return r.Method != http.MethodGet && !r.Query.Has("dryRun") && !strings.HasSuffix(r.Path, "/selfsubjectreviews")
}

// Matching selects requests by method ("" for any) and a part of the path.
func Matching(method, path string) func(Request) bool {
	return func(r Request) bool { return (method == "" || r.Method == method) && strings.Contains(r.Path, path) }
}

// A Fault says which requests to break, and how. By default they are answered
// with 500 and never reach the server.
type Fault struct {
	// Match selects requests; nil is NotWatch.
	Match func(Request) bool

	// Nth breaks only that match, counting from 1; 0 breaks every one.
	Nth int

	// After lets the request take effect first, and loses the server's answer.
	// Do not use it on watches, which never end.
	After bool

	// Do runs before the answer is given: to kill the provider there, say.
	Do func()

	// Hang holds the request until the client gives up. If the fault is removed
	// first, the request goes on as if nothing had happened.
	Hang bool

	// Status replaces 500.
	Status int

	// Respond replaces the error altogether: to serve a Pod's log, say.
	Respond http.HandlerFunc
}

// An Injection is a Fault in force.
type Injection struct {
	fault   Fault
	matched int
	fired   atomic.Int32
	removed context.Context
	remove  context.CancelFunc
}

// Fired returns how many requests were broken, or are being held. With After,
// they have taken effect.
func (i *Injection) Fired() int { return int(i.fired.Load()) }

// Remove ends the fault.
func (i *Injection) Remove() { i.remove() }

// NewProxy starts a proxy to the server of cfg. Close it when done.
func NewProxy(cfg *rest.Config) (*Proxy, error) {
	target, err := url.Parse(cfg.Host)
	if err != nil {
		return nil, errors.Wrap(err, "cannot parse the server's address")
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(cfg))
	if err != nil {
		return nil, errors.Wrap(err, "cannot build a transport")
	}
	quiet := log.New(io.Discard, "", 0) // Broken connections are the point.
	ctx, cancel := context.WithCancel(context.Background())
	p := &Proxy{close: cancel, config: rest.CopyConfig(cfg), forward: &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport,
		ErrorLog:  quiet,
	}}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = true
	p.server.Config.ErrorLog = quiet
	p.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	p.server.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew && p.down.Load() {
			_ = conn.Close()
		}
	}
	p.server.StartTLS()

	p.config.Host = p.server.URL
	p.config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	if p.kubeconfig, err = local.Kubeconfig(p.config); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Config returns the connection that NewProxy was given, through the proxy.
func (p *Proxy) Config() *rest.Config { return rest.CopyConfig(p.config) }

// Kubeconfig returns Config as a kubeconfig.
func (p *Proxy) Kubeconfig() []byte { return p.kubeconfig }

// Close stops the proxy.
func (p *Proxy) Close() {
	p.close()
	p.SetDown(true)
	p.server.Close()
}

// SetDown cuts every connection, watches too, and drops new ones; or stops doing so.
func (p *Proxy) SetDown(down bool) {
	p.down.Store(down)
	if down {
		p.server.CloseClientConnections()
	}
}

// SetLatency delays every request.
func (p *Proxy) SetLatency(d time.Duration) { p.latency.Store(int64(d)) }

// DropHeader takes a header off every request from now on.
func (p *Proxy) DropHeader(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropped = append(p.dropped, name)
}

func (p *Proxy) dropHeaders(r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range p.dropped {
		r.Header.Del(name)
	}
}

// Inject puts a fault in force. Where several apply, the oldest acts.
func (p *Proxy) Inject(f Fault) *Injection {
	if f.Match == nil {
		f.Match = NotWatch
	}
	i := &Injection{fault: f}
	i.removed, i.remove = context.WithCancel(context.Background())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = append(p.faults, i)
	return i
}

// Requests returns those since the last Reset that pass every filter, in order.
func (p *Proxy) Requests(filters ...func(Request) bool) []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := slices.Clone(p.requests)
	for _, keep := range filters {
		requests = slices.DeleteFunc(requests, func(r Request) bool { return !keep(r) })
	}
	return requests
}

// Reset forgets the recorded requests.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = nil
}

// record returns the injection that breaks a request, if any.
func (p *Proxy) record(r Request) *Injection {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, r)
	var first *Injection
	for _, i := range p.faults {
		if i.removed.Err() != nil || !i.fault.Match(r) {
			continue
		}
		i.matched++
		if first == nil && (i.fault.Nth == 0 || i.fault.Nth == i.matched) {
			first = i
		}
	}
	return first
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	i := p.record(Request{Method: r.Method, Path: r.URL.Path, Name: createdName(r), Query: r.URL.Query(), Header: r.Header.Clone()})
	time.Sleep(time.Duration(p.latency.Load()))
	p.dropHeaders(r)
	if i == nil {
		p.forward.ServeHTTP(w, r)
		return
	}

	f, answer := i.fault, httptest.NewRecorder()
	if f.After {
		p.forward.ServeHTTP(answer, r)
	}
	if f.Do != nil {
		f.Do()
	}
	i.fired.Add(1)
	if !f.Hang {
		f.fail(w, r)
		return
	}
	select {
	case <-r.Context().Done():
		panic(http.ErrAbortHandler)
	case <-i.removed.Done():
	}
	if !f.After {
		p.forward.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
	w.Header()["Content-Encoding"] = answer.Header()["Content-Encoding"]
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

func createdName(r *http.Request) string {
	if r.Method != http.MethodPost {
		return ""
	}
	// A body that cannot be read or decoded names nothing, and the server will say so.
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	var o struct{ Metadata struct{ Name string } }
	_ = json.Unmarshal(body, &o)
	return o.Metadata.Name
}

func (f Fault) fail(w http.ResponseWriter, r *http.Request) {
	if f.Respond != nil {
		f.Respond(w, r)
		return
	}
	code := cmp.Or(f.Status, http.StatusInternalServerError)
	status := kerrors.NewGenericServerResponse(code, r.Method, schema.GroupResource{}, "", "", 0, false).Status()
	status.APIVersion, status.Kind, status.Message = "v1", "Status", "injected fault: "+http.StatusText(code)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status)
}
