// Package tenant is a fake SAP Customer Data Cloud site. It parses and enforces what SAP documents,
// and has a switch in Options for each point on which the documents are silent or disagree.
//
// A Tenant is safe for concurrent use and starts no goroutine. The same seed, clock and calls give
// the same replies.
package tenant

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// Planted is part of every secret in generated rows, of every access token and of DemoSecret.
const Planted = "PLANTED"

// The credentials that a Tenant accepts unless Options names others. The secret holds characters
// that change when a form or a page escapes them.
const (
	DemoAPIKey     = "4_FakeSite"
	DemoUserKey    = "AFakeUserKey"
	DemoSecret     = Planted + "+fake/secret&="
	DemoDataCenter = "EU1"
)

// Source is a set of rows that can be searched.
type Source string

// The sources of every site.
const (
	Accounts       Source = "accounts"
	LiteAccounts   Source = "liteAccounts" // searched as accounts, when accountTypes asks for lite
	EmailAccounts  Source = "emailAccounts"
	Communications Source = "communications"
	AuditLog       Source = "auditLog"
)

const dataStorePrefix = "ds:"

// DataStore is the source of one Data Store type. The type exists once something was put in it.
func DataStore(name string) Source { return Source(dataStorePrefix + name) }

func (s Source) isDataStore() bool { return strings.HasPrefix(string(s), dataStorePrefix) }

// Tenant is one site, and an http.Handler.
type Tenant struct {
	mu     sync.Mutex
	opts   *Options // replaced, never changed, so that a request may keep it
	offset time.Duration
	serial int // numbers generated people and rows that have no key

	tables   map[Source]*table
	schema   string
	consents string
	feed     feed

	scrolls map[uint64]*scroll
	tokens  map[string]time.Time // access token to expiry
	nonces  map[string]bool
	traffic traffic
}

// New returns a site with a schema and consent statements, and no rows.
func New(opts Options) *Tenant {
	return &Tenant{
		opts:     opts.withDefaults(),
		tables:   map[Source]*table{},
		schema:   defaultSchema,
		consents: defaultConsents,
		feed:     feed{latest: map[string]*change{}, streams: map[uint64]*stream{}},
		scrolls:  map[uint64]*scroll{},
		tokens:   map[string]time.Time{},
		nonces:   map[string]bool{},
		traffic:  traffic{seen: map[uint64]int{}},
	}
}

// Configure changes the options for later requests and writes. The function must not call the Tenant.
func (t *Tenant) Configure(change func(*Options)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	opts := *t.opts
	opts.Denied, opts.DeniedFields = slices.Clone(opts.Denied), slices.Clone(opts.DeniedFields)
	opts.Unavailable = maps.Clone(opts.Unavailable)
	change(&opts)
	t.opts = opts.withDefaults()
}

// Now is the site's clock: time.Now plus the offset, in whole milliseconds.
func (t *Tenant) Now() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.now()
}

// Advance moves the site's clock on.
func (t *Tenant) Advance(d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.offset += d
}

// SetOffset puts the site's clock this far ahead of time.Now.
func (t *Tenant) SetOffset(d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.offset = d
}

func (t *Tenant) now() time.Time {
	return time.Now().Add(t.offset).UTC().Truncate(time.Millisecond)
}

func (t *Tenant) table(source Source) *table {
	if t.tables[source] == nil {
		t.tables[source] = newTable()
	}
	return t.tables[source]
}

// settle lets search catch up with the writes that are due.
func (t *Tenant) settle() {
	now := t.now()
	for _, tb := range t.tables {
		tb.settle(now)
	}
}

// hash stands in for randomness: it depends on what is hashed, and not on who asked first.
func hash(parts ...any) uint64 {
	h := fnv.New64a()
	_, _ = fmt.Fprintln(h, parts...)
	x := h.Sum64()
	x = (x ^ x>>31) * 0x9e3779b97f4a7c15 // FNV alone keeps similar inputs close
	return x ^ x>>29
}

// hexID has the shape of SAP's call ids and UIDs.
func hexID(parts ...any) string {
	first := hash(parts...)
	return fmt.Sprintf("%016x%016x", first, hash(first))
}

func iso(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }

func (o Options) withDefaults() *Options {
	o.APIKey = cmp.Or(o.APIKey, DemoAPIKey)
	o.UserKey = cmp.Or(o.UserKey, DemoUserKey)
	o.Secret = cmp.Or(o.Secret, DemoSecret)
	o.DataCenter = cmp.Or(o.DataCenter, DemoDataCenter)
	o.WrongDataCenterCode = cmp.Or(o.WrongDataCenterCode, codeOtherDataCenter)
	o.TokenLife = cmp.Or(o.TokenLife, 10*time.Minute)
	o.CursorLife = cmp.Or(o.CursorLife, 300*time.Second)
	o.ExpiredCursorCode = cmp.Or(o.ExpiredCursorCode, codeBadValue)
	o.MaxPage = cmp.Or(o.MaxPage, 1000)
	o.MaxCursorless = cmp.Or(o.MaxCursorless, 5000)
	o.AuditRetentionMonths = cmp.Or(o.AuditRetentionMonths, 12)
	return &o
}
