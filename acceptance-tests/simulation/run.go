package simulation

import (
	"bytes"
	"context"
	"hash/crc32"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"airbyte-sap/acceptance-tests/fake/wire"
	"airbyte-sap/acceptance-tests/platform"
	"airbyte-sap/protocol/source"
)

const (
	// host is only a name: no socket is opened.
	host = "localhost:44300"
	// A run that passes either of these will never end.
	longestRun   = 2 * day
	mostRequests = 5000
	// mostChanges keeps a life small: changes cause requests, and requests cause changes.
	mostChanges = 12
)

// run is one process of the connector. As its network, it holds every request to the limits.
type run struct {
	life    *life
	name    string
	weather weather
	wire    wire.Transport
	kill    context.CancelFunc
	changes atomic.Int32

	mu                 sync.Mutex
	requests, inFlight int
	searches           []time.Time // of the last second
	credentials        map[string]bool
	// turnedAway is set once something has answered in SAP's place in a way that needs a person.
	turnedAway bool
}

// command runs the connector once, and checks what must hold however it ends.
func (l *life) command(name string, w weather, start func(context.Context) *platform.Result) *platform.Result {
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	r := &run{life: l, name: name, weather: w, kill: kill, credentials: map[string]bool{planted: true}}
	r.wire = wire.Transport{Handler: r, Faults: r.networkFault, ClientCertificates: l.certificates}
	l.run = r
	l.tell("=== %s %s", name, switches(w))
	watchdog := time.AfterFunc(longestRun, r.endless)
	defer watchdog.Stop()

	result := start(ctx)
	var checksum uint32
	for _, record := range result.Records {
		checksum += crc32.ChecksumIEEE(record.Data)
	}
	l.tell("exit code %d, with %d records (checksum %08x)", result.ExitCode, len(result.Records), checksum)
	for _, f := range result.Errors {
		l.tell("%s: %s", f.FailureType, f.Message)
	}
	if err := result.Violated(); err != nil {
		l.problem("the protocol is broken: %v", err)
	}
	if bytes.Contains(result.Stdout, []byte("runtime/debug.Stack")) {
		l.problem("the connector panicked: %v", result.Err())
	}
	if r.inFlight > 0 {
		l.problem("%d replies were never closed", r.inFlight)
	}
	for secret := range r.credentials {
		if bytes.Contains(result.Stdout, []byte(secret)) || bytes.Contains(result.Stderr, []byte(secret)) {
			l.problem("the output holds the secret %.40s", secret)
		}
	}
	return result
}

func (r *run) endless() {
	r.life.problem("%s does not end", r.name)
	r.kill()
}

func (l *life) launch(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	out := &processStdout{process: ctx, to: stdout, open: make(chan bool, 1)}
	out.open <- true
	defer out.close()
	return source.Run(ctx, l.connector(l.run), args, out, stderr)
}

// processStdout takes nothing from a process that was killed or has exited, as a function would still write.
type processStdout struct {
	process context.Context
	to      io.Writer
	open    chan bool // taking it is the lock, which is held while the destination is slow
}

func (p *processStdout) Write(data []byte) (int, error) {
	isOpen := <-p.open
	defer func() { p.open <- isOpen }()
	if !isOpen || platform.Killed(p.process) {
		return 0, io.ErrClosedPipe
	}
	return p.to.Write(data)
}

func (p *processStdout) close() {
	<-p.open
	p.open <- false
}

func (r *run) RoundTrip(req *http.Request) (*http.Response, error) {
	r.admit(req)
	done := sync.OnceFunc(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.inFlight--
	})
	resp, err := r.wire.RoundTrip(req)
	if err != nil {
		done()
		return nil, err
	}
	resp.Body = watchedBody{resp.Body, done}
	return resp, nil
}

type watchedBody struct {
	io.ReadCloser
	closed func()
}

func (b watchedBody) Close() error {
	b.closed()
	return b.ReadCloser.Close()
}

func (r *run) admit(req *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := r.life
	if req.URL.Host != host {
		l.problem("a request went to %s", req.URL.Host)
	}
	if r.requests++; r.requests == mostRequests {
		r.endless()
	}
	if r.inFlight++; r.inFlight > l.lanes {
		l.problem("%d requests are in flight, of %d allowed", r.inFlight, l.lanes)
	}
	if strings.HasSuffix(req.URL.Path, ".search") {
		// The millisecond allows for rounding in the pace.
		for len(r.searches) > 0 && time.Since(r.searches[0]) >= time.Second-time.Millisecond {
			r.searches = r.searches[1:]
		}
		if r.searches = append(r.searches, time.Now()); len(r.searches) > l.perSecond {
			l.problem("%d searches in a second, of %d allowed", len(r.searches), l.perSecond)
		}
	}
	if _, credential, found := strings.Cut(req.Header.Get("Authorization"), " "); found {
		r.credentials[strings.TrimRight(credential, "=")] = true
	}
	for _, cookie := range req.Cookies() {
		if strings.HasPrefix(cookie.Name, "SAP_SESSIONID") {
			r.credentials[cookie.Value] = true
		}
	}
}

// ServeHTTP lets the data change just before SAP sees a request.
func (r *run) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if every := r.weather.changeEvery; every > 0 {
		if d := roll(r.life.seed, time.Now().UnixNano()); d.oneIn(every) && r.changes.Add(1) <= mostChanges {
			r.life.change(d)
		}
	}
	r.life.server.ServeHTTP(w, req)
}
