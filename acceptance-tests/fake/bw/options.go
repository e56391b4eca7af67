package bw

import "time"

// Options holds every point on which real systems differ, or on which their behaviour is not known.
// The zero value is a plain, working system.
type Options struct {
	// Logon.

	DefaultClient string    // checks the password when no client is named; "000", which has no users, if blank
	LockAfter     int       // wrong passwords in a row that lock a user; 5 if zero
	Rejection     Rejection // how a failed logon is answered
	SAML          bool      // a logon page answers every logon that lacks saml2=disabled
	NoSessions    bool      // no cookies are set or read

	// Replies.

	Zone        *time.Location // of tokens and CreatedAt; UTC if nil
	ErrorFormat Format         // of every error that does not name its own
	EchoRequest bool           // error texts quote the request's URL and headers, credentials included
	NoGzip      bool           // Accept-Encoding is ignored

	// Catalog.

	CatalogClosed      bool    // 403 for the catalog; services still answer
	CatalogPageSize    int     // unpaged if zero
	Expand             Support // $expand=EntitySets
	RelativeServiceURL bool    // a bare path, not a URL on ForeignHost

	// Packages.

	Filter            Support       // Honoured accepts only eq, ge with le, and "and"
	Top               Support       // $top
	Links             LinkForm      // of __next and __delta
	BareLinks         bool          // links do not repeat the request's parameters, not even $format and sap-client
	PageSizes         []int         // caps packages 1, 2, ... in a cycle: 0 makes an empty one, -1 a full one
	EmptyLastPackage  bool          // the last rows still have a __next
	ReadOnce          bool          // a package's second read gives RSODP_ODATA/012
	BusyFor           time.Duration // an unfinished extraction gives new ones RSODP_ODATA/013 until it is this long idle
	Polls             int           // 202 replies before each package
	PollRetryAfter    time.Duration // their Retry-After; none if zero
	PollLocation      bool          // they have a Location
	FirstPackageDelay time.Duration // added to PackageDelay for package 1
	PackageDelay      time.Duration // the package counts as read even if the client leaves meanwhile
	DoublesAsNumbers  bool          // finite Double and Single values are JSON numbers, not strings
	ShortTimes        bool          // PT20M, not PT00H20M00S
	EscapeDates       bool          // "\/Date(0)\/"

	// Subscriptions and tokens.

	IgnoreTracking      bool          // odata.track-changes is neither applied nor confirmed
	SubscriptionPerSet  bool          // otherwise an init cancels the user's subscriptions in the whole service
	UnboundSubscription bool          // the init's $filter and $select do not apply to its deltas
	DeltaNeedsTracking  bool          // a delta without odata.track-changes gives changes, but no new token
	InitLink, DeltaLink DeltaLinkForm // how an init, and a delta, hand over the token
	ListTokenLate       bool          // DeltaLinksOf shows a token from its last package on, not from its first
	DeltaLinksPageSize  int           // unpaged if zero
	EmptyDelta          EmptyDelta
	Replay              Replay
	StaleToken          StaleToken
	Retention           time.Duration // fetched deltas are purged at this age; 24 hours if zero
	PurgeDropsLinks     bool          // a token whose changes were purged leaves DeltaLinksOf, and is stale
	LinksLinger         time.Duration // DeltaLinksOf still lists a terminated subscription for this long

	// Images, fixed when the change is made.

	BeforeImages       bool // keyed updates send U -1, with key figures negated, before U 1
	AdditiveImages     bool // keyed updates send only U 0, with the key figures' differences
	AdditiveCubeImages bool // a cube's corrections of key figures send U 0, not U -1 and U 1
	DeleteCounterZero  bool // D 0, not D -1
	DeletesKeepFields  bool // a delete has its non-key fields, with key figures negated
	ReversalsAsDeletes bool // a cube's reversal has mode D, not U
}

// Support says what becomes of a query option.
type Support int

// The ways to treat a query option.
const (
	Honoured Support = iota
	Refused
	Ignored
)

// Rejection is the answer to a failed logon.
type Rejection int

// The answers to a failed logon.
const (
	Reject401           Rejection = iota
	RejectLogonPage               // 200, HTML, with sap-err-id
	RejectBareLogonPage           // 200, HTML
)

// Format is the form of an error's body.
type Format int

// The forms of an error's body.
const (
	AsRequested Format = iota // JSON if that was asked for, otherwise XML
	AsJSON
	AsXML
	AsHTML
	AsEmpty
)

// LinkForm is how a link in a reply is written.
type LinkForm int

// The forms of a link.
const (
	LinkAbsolute LinkForm = iota // on ForeignHost
	LinkPath                     // from /sap/opu on
	LinkRelative                 // to the service root
)

// DeltaLinkForm is how a last package carries its token.
type DeltaLinkForm int

// The ways to carry a token.
const (
	DeltaQuoted  DeltaLinkForm = iota // !deltatoken='D…'
	DeltaBare                         // !deltatoken=D…
	DeltaEscaped                      // !deltatoken=%27D…%27
	DeltaMissing                      // only DeltaLinksOf has it
	DeltaInNext                       // quoted, in __next
)

// EmptyDelta is the token that a delta without changes ends with.
type EmptyDelta int

// The tokens of an empty delta.
const (
	EmptySameToken EmptyDelta = iota
	EmptyNewToken
	EmptyNoToken
)

// Replay is how far the read of a token reaches when a later token exists.
type Replay int

// The reaches of a replay.
const (
	ReplayToLatestToken  Replay = iota // adds no token
	ReplayWithNewChanges               // to the present, with a new token if there are newer changes
	ReplayOneDelta                     // to the next token only
)

// StaleToken is the answer to a token that belongs to no live subscription.
type StaleToken int

// The answers to a stale token.
const (
	StaleFails   StaleToken = iota // RSODP_ODATA/013
	StaleEmpty                     // no rows and the same token, as if nothing had changed
	StaleAllRows                   // an untracked read
)
