package bw_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	fake "airbyte-sap/acceptance-tests/fake/bw"
)

func TestALostSubscriptionStopsTheSync(t *testing.T) {
	terminate, takeOver := func(p *fake.ODP) { p.Terminate(fake.DemoUser) }, func(p *fake.ODP) { p.TakeOver(fake.DemoUser) }
	type test struct {
		lose   func(*fake.ODP)
		linger time.Duration
		words  string
	}
	playEach(t, map[string]test{
		"ended":                {terminate, 0, "is gone"},
		"ended, links linger":  {terminate, time.Hour, "is gone"},
		"taken over":           {takeOver, 0, "taken over"},
		"ended, then new init": {func(p *fake.ODP) { terminate(p); takeOver(p) }, time.Hour, "taken over"},
	}, func(w *world, c test) {
		w.connectQueues(fake.Options{LinksLinger: c.linger, StaleToken: fake.StaleEmpty})
		w.sync()
		c.lose(w.materials)
		w.change()
		for range 2 {
			r := w.try()
			w.fails(r, configError, materials, c.words, startAgain)
			w.equal("records and inits", []int{len(r.RecordsOf(materials)), w.sap.Stats().Inits}, []int{0, 2})
		}
		w.conn.Refresh(materials)
		w.sync()
		w.wantTruth()
	})
}

func TestATakeOverJustAfterTheCheckIsNoticed(t *testing.T) {
	playEach(t, map[string]fake.StaleToken{
		"stale token fails": fake.StaleFails, "gives no rows": fake.StaleEmpty, "gives all rows": fake.StaleAllRows,
	}, func(w *world, stale fake.StaleToken) {
		w.behave(fake.Options{StaleToken: stale})
		w.extracts(cubeExtract)
		w.connect()
		w.sync()
		token := w.token(cube)
		w.change()
		w.sap.SetHook(func(r fake.Request) *fake.Fault {
			if r.Package == 1 {
				w.cube.TakeOver(fake.DemoUser)
			}
			return nil
		})
		w.fails(w.try(), configError, "taken over", startAgain)
		w.equal("token", w.token(cube), token)
	})
}

func TestAnInitNeverAdoptsTheTokenOfALaterOne(t *testing.T) {
	play(t, func(w *world) {
		w.behave(fake.Options{InitLink: fake.DeltaMissing, PackageDelay: time.Minute})
		w.extracts(materialsExtract)
		w.connect()
		w.sap.SetHook(func(r fake.Request) *fake.Fault {
			if r.Package == 2 { // the last, which is on its way when the other init starts
				time.AfterFunc(time.Second, func() {
					w.materials.DeleteAt(0)
					w.materials.TakeOver(fake.DemoUser)
				})
			}
			return nil
		})
		w.sync()
		w.fails(w.try(), configError, "taken over")
	})
}

func TestAReplayPastRetentionStopsTheSync(t *testing.T) {
	playEach(t, map[string]fake.Options{
		"UTC":               {},
		"tokens in Sydney":  {Zone: time.FixedZone("", 11*3600)},
		"tokens in Hawaii":  {Zone: time.FixedZone("", -10*3600)},
		"links are dropped": {PurgeDropsLinks: true},
		"kept for a week":   {Retention: 168 * time.Hour},
	}, func(w *world, o fake.Options) {
		retention := max(o.Retention, 24*time.Hour)
		if o.Retention > 0 {
			w.config["delta_retention_hours"] = 168
		}
		w.connectQueues(o)
		w.sap.Advance(-time.Hour)
		w.sync()
		w.change()
		w.syncAndLoseState()
		time.Sleep(retention - 10*time.Minute)
		w.sync()
		w.wantTruth()

		w.change()
		w.syncAndLoseState()
		time.Sleep(retention)
		r := w.try()
		w.fails(r, configError, "purged", startAgain)
		w.equal("failed streams and records", []int{len(r.Errors), len(r.Records)}, []int{2, 0})
	})
}

func TestAnInitWarnsBeforeItEndsASubscription(t *testing.T) {
	play(t, func(w *world) {
		const warning = "WARN " + cube + ": This init ends the subscription"
		w.extracts(cubeExtract)
		w.connect()
		w.equal("first init warns", strings.Contains(logOf(w.sync()), warning), false)
		w.conn.Refresh(cube)
		w.says(logOf(w.sync()), warning)
	})
}

func TestAnInitThatSAPDoesNotConfirmFails(t *testing.T) {
	play(t, func(w *world) {
		w.connectQueues(fake.Options{IgnoreTracking: true})
		r := w.try()
		w.fails(r, configError, "did not confirm")
		w.equal("records", len(r.Records), 0)
	})
}

func TestLongNamesAndSharedServices(t *testing.T) {
	playEach(t, map[string]bool{"subscription per set": true, "per service": false}, func(w *world, perSet bool) {
		const long = "A_RATHER_LONG_NAME_OF_A_PROVIDER"
		w.behave(fake.Options{SubscriptionPerSet: perSet})
		w.config["parallel_fetch"] = false
		first := w.sap.AddProvider(fake.Service{Name: "ZBOTH_SRV"}, fake.Provider{Name: long, Fields: idField})
		second := w.sap.AddProvider(fake.Service{Name: "ZBOTH_SRV"}, fake.Provider{Name: "SHORT", Fields: idField})
		w.extracts(`{"infoprovider": "`+long+`"}`, `{"infoprovider": "SHORT"}`)
		w.says(w.ok(w.check()).Status.Message, "shares its service")
		w.connect()
		w.sync()
		first.Generate(1, 3)
		second.Generate(2, 3)
		if perSet {
			w.sync()
			w.wantRows(long, first)
		} else {
			w.fails(w.try(), configError, long, "its own service")
		}
		w.wantRows("SHORT", second)
	})
}

func TestASubscriptionThatEndsAsTheDeltaOpensIsNoticed(t *testing.T) {
	play(t, func(w *world) {
		w.behave(fake.Options{StaleToken: fake.StaleEmpty, LinksLinger: 5 * time.Minute})
		w.extracts(cubeExtract)
		w.connect()
		w.sync()
		w.change()
		w.sap.SetHook(func(r fake.Request) *fake.Fault {
			if r.Package == 1 {
				w.cube.Terminate(fake.DemoUser)
			}
			return nil
		})
		w.fails(w.try(), configError, "is gone", startAgain)
	})
}

func TestATokenThatIsListedLateIsNotTakenForANewOne(t *testing.T) {
	play(t, func(w *world) {
		w.connectQueues(fake.Options{ListTokenLate: true})
		w.sync()
		w.change()
		w.refuse(always, fake.PackageGone(), isPackage(2))
		w.fails(w.try(), transientError)
		w.sap.SetHook(nil)
		time.Sleep(20 * time.Hour)
		w.change()
		w.sync()
		w.wantTruth()

		// Had that token's age passed for a time zone, retention would now be misjudged.
		w.change()
		w.syncAndLoseState()
		time.Sleep(25 * time.Hour)
		r := w.try()
		w.fails(r, configError, "purged")
		w.equal("failed streams", len(r.Errors), 2)
	})
}

func TestAProxysReplyToAnInitIsTriedAgain(t *testing.T) {
	play(t, func(w *world) {
		w.extracts(cubeExtract)
		w.connect()
		w.refuse(1, &fake.Fault{Status: http.StatusOK, Body: "{}"}, isPackage(1))
		w.sync()
		w.wantRows(cube, w.cube)
	})
}
