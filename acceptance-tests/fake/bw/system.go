// Package bw is a fake SAP BW system: Gateway's logon, catalog and $metadata, and ODP's packages and
// delta queue, as an http.Handler. It is deterministic and starts no goroutine.
//
// Methods that define or change data panic on a mistake, such as an unknown field, since that is a
// fault of the test which calls them.
package bw

import (
	"net/http"
	"slices"
	"sync"
	"time"
)

// The one client, and the user that every system starts with.
const (
	DemoClient   = "100"
	DemoUser     = "EXTRACT"
	DemoPassword = "demo-Extract-7391"
)

// ForeignHost is the host that the system believes it has. No client can reach it.
const ForeignHost = "http://bw-internal.invalid:50000"

// System is a BW system. It is safe for concurrent use.
type System struct {
	mu       sync.Mutex // never held across a wait, a write or the hook
	options  Options
	offset   time.Duration
	users    map[string]*user
	sessions map[string]string // cookie value to user
	services []*service
	byRoot   map[string]*service
	odps     []*ODP
	hook     func(Request) *Fault
	log      []*Request
	stats    Stats
	inFlight int

	demoChanges int
}

// Stats counts what clients did. The test controls add nothing to it.
type Stats struct {
	Logons        int // passwords accepted
	FailedLogons  int
	Inits         int
	Terminations  int
	MaxConcurrent int
}

// RequestKind is what a request asks for.
type RequestKind string

// The kinds of request.
const (
	OtherRequest      RequestKind = "other"
	CatalogRequest    RequestKind = "catalog"
	MetadataRequest   RequestKind = "metadata"
	DataRequest       RequestKind = "data" // a package of an untracked read, an init or a delta
	DeltaLinksRequest RequestKind = "delta links"
	SubscribedRequest RequestKind = "subscribed"
	TerminateRequest  RequestKind = "terminate"
)

// Request is a request as the system understood it.
type Request struct {
	Time       time.Time // by the system's clock
	URL        string    // path and query, as sent
	Header     http.Header
	Query      map[string]string // decoded
	User       string            // blank if the logon failed
	Kind       RequestKind
	Service    string
	Set        string // the provider's data set, also for its delta set and functions
	Package    int    // from 1, for a DataRequest
	Tracked    bool   // has odata.track-changes
	DeltaToken string // the token that the extraction started from
	Status     int    // zero until answered
	Rows       int    // in the package
}

// New returns a system that has DemoUser in DemoClient, and no service.
func New(options Options) *System {
	s := &System{options: options, users: map[string]*user{}, sessions: map[string]string{}, byRoot: map[string]*service{}}
	s.SetUser(DemoUser, DemoPassword)
	return s
}

// lock takes the lock and returns its release.
func (s *System) lock() func() {
	s.mu.Lock()
	return s.mu.Unlock
}

// Configure changes the options for later requests. The function must not call the system.
func (s *System) Configure(change func(*Options)) {
	defer s.lock()()
	change(&s.options)
}

// SetHook has hook see each request that passed the logon, before it is served. The hook may call the
// system, sleep, and return a fault to answer with. It runs concurrently if requests do.
func (s *System) SetHook(hook func(Request) *Fault) {
	defer s.lock()()
	s.hook = hook
}

// Advance moves the system's clock against the caller's, in either direction.
func (s *System) Advance(d time.Duration) {
	defer s.lock()()
	s.offset += d
}

// Now reads the system's clock.
func (s *System) Now() time.Time {
	defer s.lock()()
	return s.now()
}

func (s *System) now() time.Time { return time.Now().Add(s.offset).UTC() }

// wallClock is now as tokens show it.
func (s *System) wallClock() time.Time {
	if s.options.Zone == nil {
		return s.now()
	}
	return s.now().In(s.options.Zone)
}

// Stats returns the counts so far.
func (s *System) Stats() Stats {
	defer s.lock()()
	return s.stats
}

// Requests returns the requests of the given kinds, or of all, in order of arrival.
func (s *System) Requests(kinds ...RequestKind) []Request {
	defer s.lock()()
	var found []Request
	for _, r := range s.log {
		if len(kinds) == 0 || slices.Contains(kinds, r.Kind) {
			found = append(found, *r)
		}
	}
	return found
}

// ODP returns the first provider with the given entity set, or nil.
func (s *System) ODP(set string) *ODP {
	defer s.lock()()
	for _, p := range s.odps {
		if p.set == set {
			return p
		}
	}
	return nil
}
