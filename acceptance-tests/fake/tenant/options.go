package tenant

import "time"

// Options chooses how the site behaves. The zero value is the plainest reading of SAP's documents.
type Options struct {
	Seed uint64

	// The site and its one application. Blank fields take the Demo values.

	APIKey, UserKey, Secret string
	DataCenter              string    // US1, EU1, AU1, EU2, CN1 or GLOBAL
	Identity                *Identity // the key and certificate trusted for JWT and mutual TLS

	// Hosts. These rules apply only to a request whose Host is one of SAP's.

	WrongDataCenterCode   int    // 301001 if zero; 403007, 400093 and 403005 are the other readings
	AccountsHostServesAll bool   // audit and ds methods work on the accounts host too
	TokenHost             string // "oauth2" or "accounts" to issue tokens there alone
	MTLSOnSiteDomain      bool   // China's mutual TLS host is under sapcdm.cn, not gigya.com

	// OAuth 2.0.

	TokenLife       time.Duration // 10 minutes if zero
	RequireResource bool
	OmitExpiresIn   bool

	// Permissions. A name is a method, such as "audit.search", or a Source.

	Denied            []string       // names that get 403007
	Unavailable       map[string]int // names that get another code, such as 403036 or 400096
	DeniedFields      []string       // top-level fields that vanish from results
	DeniedFieldsFail  bool           // naming one in SELECT gets 403007
	Cursors           CursorAccess
	SecretOpensCursor bool // Cursors does not bind a call made with key and secret

	// Queries.

	IgnoreOrderBy           bool
	NoEscapes               bool // a backslash in a string literal is an ordinary character
	RefuseUnverifiedFilters bool // WHERE on communications' timestamp or the Data Store's lastUpdated
	UnknownTypeIsEmpty      bool // ds.search of an unknown type finds nothing, instead of 400006
	MaxCursorless           int  // rows without a cursor; 5000 if zero
	IndexDelay              time.Duration
	DelaysVary              bool // each write takes its own share of IndexDelay or AuditDelay

	// Cursors.

	LiveCursors       bool // rows deleted or changed meanwhile vanish from a scroll
	TotalShrinks      bool // and totalCount drops as the scroll passes them
	MaxPage           int  // a larger LIMIT is cut to this; 1000 if zero
	ShortPages        bool
	TrailingEmptyPage bool // a full last page leads to an empty one
	End               Ending
	CursorLife        time.Duration // between requests; 300 s if zero
	ExpiredCursorCode int           // also for an id never issued; 400006 if zero

	// Replies.

	NoCounts            bool // no objectsCount or totalCount from any source
	CommunicationCounts bool // communications has them too
	OmitEmptyResults    bool
	OmitAPIVersion      bool
	EnvelopeLast        bool // errorCode and time follow the results
	Pretty              bool // indented, with CRLF
	Gzip                bool // when the request accepts it
	EchoInput           bool // errorDetails repeats the form and the Authorization header, HTML-escaped
	LeakSecrets         bool // secret fields come even when not selected
	OmitPassword        bool // the password comes not even when selected

	// Load.

	Latency        time.Duration // of each search and page; past the call's timeout it gives 504001
	RateLimit      int           // searches in any one second; zero is no limit
	RateLimitAs429 bool          // a bare HTTP 429, instead of 403048
	RetryAfter     time.Duration // sent as a header with either

	// Audit log. The spellings apply to rows written from then on.

	AuditDelay           time.Duration
	AuditRetentionMonths int  // 12 if zero
	AuditRefusesWide     bool // bounds over 6 months apart get 400006, instead of the last 30 days
	AuditWholeSeconds    bool // a bound with a fraction of a second is not a valid bound
	AuditNumericErrCode  bool
	AuditCamelAPIKey     bool // apiKey for apikey
	AuditSourceIP        bool // sourceIP for ip
	AuditAccountIn       AccountPlace

	// Change feed.

	FeedDelay           time.Duration
	FeedInSeconds       bool // the unit of since
	FeedBadSince        BadSince
	FeedPaging          FeedPaging
	FeedIgnoresQuery    bool
	FeedKeepsAll        bool   // every change, and not only an account's latest
	FeedRenameOperation string // what a rename's old UID appears as; blank is not at all

	// Changes.

	LoginKeepsLastUpdated  bool
	RenameKeepsLastUpdated bool
	Misses                 Miss // where no deletion or rename shows

	// Hook, if set, sees each API call before it is authenticated, and may disturb it. It runs
	// with no lock held, so it may change the Tenant, and it may be called concurrently.
	Hook func(Request) Action
}

// Action disturbs one request. The zero value leaves it alone.
type Action struct {
	Latency      time.Duration // added to Options.Latency
	Code         int           // fail with this errorCode
	Details      string        // its errorDetails
	HTTPStatus   int           // with Code, the status that it comes under; alone, a reply with no body
	Bare         bool          // errorCode 0 and nothing else: no results and no counts
	EndScroll    bool          // the page comes without nextCursorId
	EmptyPage    bool          // the page comes without its rows or nextCursorId
	ExpireCursor bool          // the request's cursor is gone for good
}

// CursorAccess is what openCursor does for the key.
type CursorAccess int

// The readings of a key that may not open cursors.
const (
	CursorsAllowed CursorAccess = iota
	CursorsRefused              // 403007
	CursorsIgnored              // the search runs as if without openCursor
)

// Ending is what the last page of a scroll has for nextCursorId.
type Ending int

// The ways in which a scroll ends.
const (
	EndMissing Ending = iota
	EndBlank
	EndNull
	EndSameID // the id that was sent; a first page leads to an empty one
)

// AccountPlace is where an audit row names its account.
type AccountPlace int

// A rename always has both UIDs in params.
const (
	InBoth AccountPlace = iota
	InUID
	InParams
)

// BadSince is what the feed does with a since outside the last 30 days, as a wrong unit gives.
type BadSince int

// The readings of a bad since.
const (
	SinceRefused BadSince = iota // 400006
	SinceClamped                 // to 30 days ago, or to now
	SinceEmpty                   // a feed that never has anything
)

// FeedPaging is how the feed leads from page to page.
type FeedPaging int

// The readings of the feed's cursor.
const (
	FeedAlwaysNextID  FeedPaging = iota // every page has nextCursorId; on an empty one it is unchanged
	FeedNextIDIfMore                    // the last page has none
	FeedCursorMoves                     // never one: each read moves the cursor, so a lost reply loses rows
	FeedCursorRepeats                   // never one: each read starts from the beginning
)

// Miss is a set of places in which a deletion or rename leaves no trace.
type Miss int

// The places that can miss a change.
const (
	MissAudit Miss = 1 << iota
	MissFeed
)
