package tenant

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Request is a call as it arrived. Its maps must not be changed.
type Request struct {
	Method string // such as "accounts.search" or "oauth2/token"
	Host   string
	Form   url.Values
	Header http.Header
	Time   time.Time // by time.Now, without the site's offset
	Auth   Auth      // what it offers, valid or not

	Source Source // of a search
	Query  string // of a search; on a later page, the one that opened the cursor
	Page   int    // of a search, from 0

	Key  uint64 // a hash of the method and form, the same in every run
	Seen int    // earlier requests with this Key
}

// IsSearch says whether the call draws on the search budget.
func (r Request) IsSearch() bool { return strings.HasSuffix(r.Method, ".search") }

type traffic struct {
	log                 []Request
	seen                map[uint64]int
	arrived, served     []time.Time // searches of the last second
	running             int
	peakRate, peakLanes int
}

// record logs a request, and says whether it is a search over the limit.
func (tr *traffic) record(r *Request, limit int) bool {
	r.Seen = tr.seen[r.Key]
	tr.seen[r.Key]++
	tr.log = append(tr.log, *r)
	if !r.IsSearch() {
		return false
	}
	tr.running++
	tr.arrived = append(lastSecond(tr.arrived, r.Time), r.Time)
	tr.peakRate, tr.peakLanes = max(tr.peakRate, len(tr.arrived)), max(tr.peakLanes, tr.running)
	if tr.served = lastSecond(tr.served, r.Time); limit > 0 && len(tr.served) >= limit {
		return true
	}
	tr.served = append(tr.served, r.Time)
	return false
}

func lastSecond(times []time.Time, now time.Time) []time.Time {
	for len(times) > 0 && now.Sub(times[0]) >= time.Second {
		times = times[1:]
	}
	return times
}

func (t *Tenant) searchDone() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.traffic.running--
}

// Requests lists the calls since the last ResetLog, in order of arrival.
func (t *Tenant) Requests() []Request {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.traffic.log)
}

// PeakSearchesPerSecond is the most searches, refused ones too, that arrived less than a second apart.
func (t *Tenant) PeakSearchesPerSecond() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.traffic.peakRate
}

// PeakConcurrentSearches is the most searches that waited for their reply at once. It takes some
// Latency to make them overlap.
func (t *Tenant) PeakConcurrentSearches() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.traffic.peakLanes
}

// ResetLog empties the request log and starts the peaks afresh.
func (t *Tenant) ResetLog() {
	t.mu.Lock()
	defer t.mu.Unlock()
	tr := &t.traffic
	tr.log, tr.arrived, tr.peakRate, tr.peakLanes = nil, nil, 0, 0
}
