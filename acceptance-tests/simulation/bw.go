package simulation

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/platform"
	bwsource "airbyte-sap/connectors/source-sap-bw"
)

// bwPassword has characters that JSON, XML and HTML each escape.
const bwPassword = planted + `"p<a>ss&/ü`

// bwSystem is the world of a BW connection.
type bwSystem struct {
	*life
	system    *bw.System
	options   bw.Options
	providers []*provider

	counting sync.Mutex
	tries    map[string]int // by URL, in the current sync
}

// BW lives one life of that connector. Call it inside a testing/synctest bubble.
func BW(seed uint64, report *Report) {
	s := &bwSystem{life: newLife(seed, report), tries: map[string]int{}}
	s.world = s
	d := roll(seed, "bw")
	s.chooseOptions(d)
	s.system = bw.New(s.options)
	s.system.SetUser(bw.DemoUser, bwPassword)
	s.system.SetHook(s.hook)
	skew := pick(d, 0, time.Hour, -time.Hour)
	s.system.Advance(skew)

	s.setup = setup{connector: bwsource.Connector, server: s.system, lanes: pick(d, 1, 2, 4), webPageStops: true}
	s.config = map[string]any{
		"base_url": "https://" + host, "username": bw.DemoUser, "password": bwPassword, "client": bw.DemoClient,
		"package_size": pick(d, 1, 2, 3, 5, 50000), "max_workers": max(s.lanes, 2), "parallel_fetch": s.lanes > 1,
		"extraction_timeout_seconds": 600, "delta_retention_hours": s.options.Retention.Hours(), "decimals_as_strings": d.oneIn(3),
	}
	s.tell("Settings: %v. SAP's clock is %s ahead", s.config, skew)
	var extracts []map[string]any
	for i := range pick(d, 1, 1, 2, 3) {
		p := newProvider(s, i, d)
		s.providers, extracts = append(s.providers, p), append(extracts, p.extract)
		s.selection = append(s.selection, platform.Select{Stream: p.name, Mode: p.mode})
	}
	s.config["extracts"] = extracts
	s.live()
}

// chooseOptions picks a reading of each point on which SAP's documents are silent.
func (s *bwSystem) chooseOptions(d dice) {
	o := bw.Options{
		Rejection: bw.Rejection(d.IntN(3)), SAML: d.oneIn(4), NoSessions: d.oneIn(3),
		Zone:        pick(d, time.UTC, time.FixedZone("UTC+9", 9*3600), time.FixedZone("UTC-8", -8*3600)),
		ErrorFormat: pick(d, bw.AsRequested, bw.AsJSON, bw.AsXML, bw.Format(d.IntN(5))), EchoRequest: d.oneIn(2), NoGzip: !d.oneIn(5),
		CatalogClosed: d.oneIn(5), CatalogPageSize: pick(d, 0, 0, 1), Expand: bw.Support(d.IntN(3)), RelativeServiceURL: d.oneIn(2),
		Filter: bw.Support(d.IntN(3)), Top: bw.Support(d.IntN(3)), Links: bw.LinkForm(d.IntN(3)), BareLinks: d.oneIn(3),
		PageSizes: pick(d, nil, nil, []int{0, -1}, []int{2, 0, 1}), EmptyLastPackage: d.oneIn(3), ReadOnce: d.oneIn(2),
		Polls: pick(d, 0, 0, 0, 1), PollRetryAfter: pick(d, 0, 20*time.Second), PollLocation: d.oneIn(2),
		FirstPackageDelay: pick(d, 0, 0, 100*time.Second), PackageDelay: pick(d, 0, 3*time.Second), ShortTimes: d.oneIn(2), EscapeDates: d.oneIn(2),
		IgnoreTracking: d.oneIn(50), SubscriptionPerSet: d.oneIn(2), UnboundSubscription: d.oneIn(2), DeltaNeedsTracking: d.oneIn(2),
		InitLink: bw.DeltaLinkForm(d.IntN(5)), DeltaLink: bw.DeltaLinkForm(d.IntN(5)), ListTokenLate: d.oneIn(2), DeltaLinksPageSize: pick(d, 0, 0, 2),
		EmptyDelta: bw.EmptyDelta(d.IntN(3)), Replay: bw.Replay(d.IntN(3)), StaleToken: bw.StaleToken(d.IntN(3)),
		Retention: pick(d, 12*time.Hour, day), PurgeDropsLinks: d.oneIn(2), LinksLinger: pick(d, 0, 5*time.Minute),
		BeforeImages: d.oneIn(2), AdditiveImages: d.oneIn(10), AdditiveCubeImages: d.oneIn(2),
		DeleteCounterZero: d.oneIn(2), DeletesKeepFields: d.oneIn(2), ReversalsAsDeletes: d.oneIn(2),
	}
	// Differences can be summed only if a delete takes its key figures back.
	o.DeletesKeepFields = o.DeletesKeepFields || o.AdditiveImages
	// "Busy" can be told from a refusal only by its code.
	if o.ErrorFormat != bw.AsHTML && o.ErrorFormat != bw.AsEmpty {
		o.BusyFor = pick(d, 0, 30*time.Second)
	}
	s.options = o
	s.tell("SAP: %s", switches(o))
}

func (s *bwSystem) hook(req bw.Request) *bw.Fault {
	s.counting.Lock()
	tries := s.tries[req.URL]
	s.tries[req.URL]++
	s.counting.Unlock()
	act, struck := strike(s.run, req.URL, tries, func(d dice) []fault[func() *bw.Fault] {
		answer := func(f *bw.Fault) func() *bw.Fault { return func() *bw.Fault { return f } }
		timeout := bw.HTTPError(pick(d, http.StatusInternalServerError, http.StatusBadGateway, http.StatusGatewayTimeout))
		timeout.Late = true
		menu := []fault[func() *bw.Fault]{
			{"timeout after SAP has acted", answer(timeout)},
			{"Gateway error", answer(&bw.Fault{Status: pick(d, 500, 503), Code: "/IWBEP/CM_MGW_RT/032", Message: "Try later"})},
			{"sessions ended", func() *bw.Fault { s.system.EndSessions(); return nil }},
		}
		if req.Kind == bw.DataRequest {
			menu = append(menu, fault[func() *bw.Fault]{"package or queue refused", answer(pick(d, bw.PackageGone(), bw.OpenFailed()))})
		}
		if d.oneIn(3) {
			menu = append(menu,
				fault[func() *bw.Fault]{"meddling in mid-sync", func() *bw.Fault { pick(d, s.providers...).meddle(d); return nil }},
				fault[func() *bw.Fault]{"logon refused", func() *bw.Fault { s.run.turnAway(); return bw.LogonFailed(s.options.Rejection) }})
		}
		return menu
	})
	if !struck {
		return nil
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	return act()
}

func (s *bwSystem) change(d dice) { pick(d, s.providers...).change(d) }

func (s *bwSystem) pause(d dice) {
	switch p := pick(d, s.providers...); d.IntN(30) {
	case 0, 1:
		p.meddle(d)
	case 2:
		p.refilter(d)
	case 3:
		p.odp.AddField(bw.Char(fmt.Sprint("NEW", len(p.odp.Fields())), 4))
		s.event("field added", p.name)
	case 4, 5: // to the brink of the purge
		time.Sleep(s.options.Retention - d.between(time.Second, 10*time.Minute))
		return
	}
	time.Sleep(d.between(time.Second, pick(d, time.Minute, time.Hour, 3*day)))
}

func (s *bwSystem) beginSync() {
	clear(s.tries)
	for _, p := range s.providers {
		p.beginSync()
	}
}

func (s *bwSystem) endSync(r *platform.Result) {
	for _, p := range s.providers {
		p.endSync(r.RecordsOf(p.name))
	}
}

func (s *bwSystem) verify() {
	for _, p := range s.providers {
		p.verify()
	}
}

func (s *bwSystem) remedy(stream, message string) bool {
	i := slices.IndexFunc(s.providers, func(p *provider) bool { return p.name == stream })
	switch p := s.providers[i]; {
	case s.options.IgnoreTracking && p.isQueue() && strings.Contains(message, "full refresh"):
		p.mode, s.selection[i].Mode = platform.FullRefreshOverwrite, platform.FullRefreshOverwrite
		s.discover()
	case !advisesRefresh(message):
		return false
	case s.options.AdditiveImages && p.kind == keyed && strings.Contains(message, rowID):
		p.kind, p.extract["primary_key"] = summed, []string{rowID}
		s.discover()
		p.refresh()
	case p.needsRefresh():
		p.refresh()
	default:
		return false
	}
	return true
}
