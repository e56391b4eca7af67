package bw_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"airbyte-sap/acceptance-tests/fake/bw"
)

func (c client) add(id string) { c.items.Insert(bw.Row{"ID": id}) }

func (c client) listed() string { return c.get(root + c.items.DeltaSet).show("IsInitialLoad") }

func TestInitAndDelta(t *testing.T) {
	c := start(t, bw.Options{})
	equal(t, "untracked", c.get(items+"?$top=1").show(bw.ChangeMode, bw.EntityCounter), "/0")
	contains(t, c.get(root+c.items.SubscribedFunction).Body.String(), `"SubscribedFlag":false`)
	first := c.get(items, track, byTwo)
	equal(t, "confirmation", first.Header().Get("Preference-Applied"), "odata.track-changes,odata.maxpagesize=2")
	equal(t, "init rows", first.show(bw.ChangeMode, bw.EntityCounter)+first.D.Delta, "C/1 C/1")
	c.add("F")
	last := c.get(first.D.Next, track)
	equal(t, "rest", last.show("ID"), "C D E")
	equal(t, "change during the init", c.get(last.D.Delta).show("ID"), "F")
	navigation := root + c.items.DeltaSet + "('" + c.items.Tokens(bw.DemoUser)[0] + "')/ChangesAfter"
	equal(t, "ChangesAfter", c.get(navigation).show("ID"), "F")
	equal(t, "links", c.listed(), "true false")
	equal(t, "inits", c.system.Stats().Inits, 1)
	equal(t, "logged token", c.system.Requests(bw.DataRequest)[3].DeltaToken, c.items.Tokens(bw.DemoUser)[0])

	c = start(t, bw.Options{IgnoreTracking: true})
	ignored := c.get(items, track)
	equal(t, "traces of an ignored init", ignored.Header().Get("Preference-Applied")+ignored.D.Delta+c.listed(), "")

	c = start(t, bw.Options{ListTokenLate: true, DeltaNeedsTracking: true})
	first = c.get(items, track, byTwo)
	equal(t, "links in the init", c.listed(), "")
	link := c.get(first.D.Next).D.Delta
	c.add("F")
	equal(t, "token of an untracked delta", c.get(link).D.Delta+c.listed(), "true")
}

func TestDeltaLinkForms(t *testing.T) {
	token := regexp.MustCompile(`D\d{14}_\d{9}`)
	for form, want := range map[bw.DeltaLinkForm]string{
		bw.DeltaQuoted: "|S?!deltatoken='T'", bw.DeltaBare: "|S?!deltatoken=T", bw.DeltaEscaped: "|S?!deltatoken=%27T%27",
		bw.DeltaMissing: "|", bw.DeltaInNext: "S?!deltatoken='T'|",
	} {
		p := start(t, bw.Options{InitLink: form, Links: bw.LinkRelative}).get(items, track)
		equal(t, "links", strings.ReplaceAll(token.ReplaceAllString(p.D.Next+"|"+p.D.Delta, "T"), "AttrOfZITEM", "S"), want)
	}
	for empty, want := range map[bw.EmptyDelta][2]bool{bw.EmptySameToken: {true, true}, bw.EmptyNewToken: {true, false}, bw.EmptyNoToken: {}} {
		c := start(t, bw.Options{EmptyDelta: empty})
		link := c.get(items, track).D.Delta
		after := c.get(link).D.Delta
		equal(t, "has a token, and the same one", [2]bool{after != "", after == link}, want)
	}
}

func TestReplay(t *testing.T) {
	for replay, want := range map[bw.Replay][2]string{
		bw.ReplayToLatestToken: {"F G", "H"}, bw.ReplayWithNewChanges: {"F G H", ""}, bw.ReplayOneDelta: {"F", "G"},
	} {
		c := start(t, bw.Options{Replay: replay})
		link := c.get(items, track).D.Delta
		c.add("F")
		second := c.get(link).D.Delta
		c.add("G")
		c.get(second)
		c.add("H")
		replayed := c.get(link)
		equal(t, "replay and the delta after it", [2]string{replayed.show("ID"), c.get(replayed.D.Delta).show("ID")}, want)
	}
}

func TestRetention(t *testing.T) {
	c := start(t, bw.Options{Replay: bw.ReplayWithNewChanges})
	link := c.get(items, track).D.Delta
	c.add("F")
	c.system.Advance(100 * time.Hour)
	equal(t, "unfetched", c.get(link).show("ID"), "F")
	c.system.Advance(23 * time.Hour)
	equal(t, "retained", c.get(link).show("ID"), "F")
	c.system.Advance(time.Hour)
	c.add("G")
	equal(t, "expired", c.get(link).show("ID"), "G")
	c.items.Purge()
	equal(t, "purged", c.get(link).show("ID")+c.listed(), "true false false")
	c.system.Configure(func(o *bw.Options) { o.PurgeDropsLinks = true })
	equal(t, "dropped links", c.listed(), "false")
}

func TestLostSubscription(t *testing.T) {
	for stale, want := range map[bw.StaleToken]string{bw.StaleFails: "RSODP_ODATA/013", bw.StaleEmpty: "", bw.StaleAllRows: "A B C D E F"} {
		c := start(t, bw.Options{StaleToken: stale})
		link := c.get(items, track).D.Delta
		c.items.TakeOver(bw.DemoUser)
		c.add("F")
		p := c.get(link)
		equal(t, "stale token", p.show("ID")+p.Error.Code, want)
	}
	for perSet, want := range map[bool]string{false: "", true: "true"} {
		c := start(t, bw.Options{SubscriptionPerSet: perSet})
		sibling := c.system.AddProvider(service, bw.Provider{Name: "C", Fields: []bw.Field{bw.Char("V", 1)}})
		c.get(items, track)
		c.items.TakeOver("OTHER")
		c.get(sibling.Path(), track)
		equal(t, "links after a sibling's init", c.listed(), want)
	}
	c := start(t, bw.Options{LinksLinger: 5 * time.Minute})
	link := c.get(items, track).D.Delta
	contains(t, c.get(root+c.items.TerminateFunction).Body.String(), `"ResultFlag":true`)
	equal(t, "lingering", c.listed()+" "+c.get(link).Error.Code, "true RSODP_ODATA/013")
	c.system.Advance(5 * time.Minute)
	equal(t, "gone", c.listed(), "")
	equal(t, "terminations", c.system.Stats().Terminations, 1)
}

func TestSubscriptionBinding(t *testing.T) {
	for unbound, want := range map[bool]string{false: "C/", true: "A/Y B/ C/X"} {
		c := start(t, bw.Options{UnboundSubscription: unbound, BareLinks: true})
		link := c.get(filtered(items, "KIND eq 'X'")+"&$select=ID", track).D.Delta
		c.items.Update(bw.Row{"ID": "A", "KIND": "Y"})
		c.items.Delete(bw.Row{"ID": "B"})
		c.items.Update(bw.Row{"ID": "C", "QTY": "1"})
		equal(t, "changes", c.get(link).show("ID", "KIND"), want)
	}
}

func TestImages(t *testing.T) {
	for _, test := range []struct {
		options     bw.Options
		keyed, cube string
	}{
		{bw.Options{}, "U/1/X/7 D/-1//0", "U/-1/X/-5 U/1/X/7 U/-1/X/-7"},
		{bw.Options{BeforeImages: true, DeletesKeepFields: true, AdditiveCubeImages: true}, "U/-1/X/-5 U/1/X/7 D/-1/X/-7", "U/0/X/2 U/-1/X/-7"},
		{bw.Options{AdditiveImages: true, DeleteCounterZero: true, ReversalsAsDeletes: true}, "U/0/X/2 D/0//0", "U/-1/X/-5 U/1/X/7 D/0/X/-7"},
	} {
		c := start(t, test.options)
		cube := c.system.AddProvider(service, bw.Provider{Name: "C", Fields: []bw.Field{bw.Char("KIND", 4), bw.KeyFigure("QTY", 0)}})
		cube.Insert(bw.Row{"KIND": "X", "QTY": "5"}, bw.Row{"KIND": "X", "QTY": "5"})
		for p, want := range map[*bw.ODP]string{c.items: test.keyed, cube: test.cube} {
			link := c.get(p.Path(), track).D.Delta
			p.UpdateAt(0, bw.Row{"QTY": "7"})
			p.DeleteAt(0)
			equal(t, p.Set(), c.get(link).show(bw.ChangeMode, bw.EntityCounter, "KIND", "QTY"), want)
		}
		equal(t, "sums", []string{c.items.Sum("QTY"), cube.Sum("QTY")}, []string{"20", "5"})
	}
}
