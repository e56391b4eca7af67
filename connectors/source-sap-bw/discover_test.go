package bw_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	fake "airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/fake/wire"
	"airbyte-sap/acceptance-tests/platform"
)

var idField = []fake.Field{fake.Key("ID", 4)}

func TestProvidersAreFoundByName(t *testing.T) {
	type test struct{ typed, stream, set string }
	playEach(t, map[string]test{
		"cube":                       {"0D_NW_C01", cube, fake.DemoCube},
		"lower case and spaces":      {" 0d_nw_c01 ", cube, fake.DemoCube},
		"cube with its suffix":       {"0D_NW_C01$F", cube + "$F", fake.DemoCube},
		"InfoObject":                 {"0material", materials, fake.DemoMaterials},
		"attributes":                 {"0MATERIAL$p", materials + "$P", fake.DemoMaterials},
		"texts":                      {"0material$t", texts, fake.DemoTexts},
		"DataSource":                 {"2lis_11_vaitm", "2LIS_11_VAITM", "EntityOf2LIS_11_VAITM"},
		"name that another one ends": {"NW_C01", "NW_C01", "FactsOfNW_C01"},
	}, func(w *world, c test) {
		w.add(fake.Provider{Name: "2LIS_11_VAITM", Kind: fake.Entity, Fields: idField}).Generate(1, 3)
		w.add(fake.Provider{Name: "NW_C01", Fields: idField}).Generate(1, 3)
		w.extracts(fmt.Sprintf(`{"infoprovider": %q}`, c.typed))
		w.connect()
		w.sync()
		w.wantRows(c.stream, w.sap.ODP(c.set))
	})
}

func TestNamespacedProvidersAreFoundHoweverSAPSpellsThem(t *testing.T) {
	playEach(t, map[string]string{
		"underscores": "_ACME_SALES", "no leading one": "ACME_SALES", "x": "xACMExSALES", "dropped": "ACMESALES",
	}, func(w *world, spelling string) {
		p := w.sap.AddProvider(fake.Service{Name: "SALES_SRV", Namespace: "ACME"},
			fake.Provider{Name: "/ACME/SALES", Fields: idField, MapName: func(string) string { return spelling }})
		p.Generate(1, 3)
		w.extracts(`{"infoprovider": "/acme/sales"}`)
		w.connect()
		w.sync()
		w.wantRows("/ACME/SALES", p)
	})
}

func TestEveryKindOfCatalogLeadsToTheProviders(t *testing.T) {
	playEach(t, map[string]fake.Options{
		"plain":              {},
		"paged":              {CatalogPageSize: 2},
		"paged, bare links":  {CatalogPageSize: 2, BareLinks: true, Links: fake.LinkRelative},
		"$expand is refused": {Expand: fake.Refused, CatalogPageSize: 2},
		"$expand is ignored": {Expand: fake.Ignored},
		"relative URLs":      {RelativeServiceURL: true},
		"single sign-on":     {SAML: true},
	}, func(w *world, o fake.Options) {
		w.behave(o)
		odd := w.sap.AddProvider(fake.Service{Name: "STOCK", TechnicalName: "ZSTOCK", Namespace: "ACME", Version: 2}, fake.Provider{Name: "STOCK", Fields: idField})
		odd.Generate(1, 3)
		w.equal("streams", streamNames(w.ok(w.discover())), []string{cube, materials, texts, "STOCK"})
		w.says(w.ok(w.check()).Status.Message, "4 ODPs")
		w.connect()
		w.sync()
		w.wantRows(cube, w.cube)
		w.wantRows(materials, w.materials)
		w.wantRows(texts, w.texts)
		w.wantRows("STOCK", odd)
	})
}

func TestAProviderThatIsNotFoundIsExplained(t *testing.T) {
	type test struct {
		extract string
		words   []string
	}
	playEach(t, map[string]test{
		"misspelt":            {`{"infoprovider": "0MATERAIL"}`, []string{"nearest names are 0MATERIAL,", "SEGW", "/IWFND/MAINT_SERVICE"}},
		"suffix that is not":  {`{"infoprovider": "0MATERIAL$H"}`, []string{"0MATERIAL$H", "SEGW"}},
		"only texts exist":    {`{"infoprovider": "0PLANT"}`, []string{"nearest names are 0PLANT$T"}},
		"in two services":     {`{"infoprovider": "TWICE"}`, []string{"ZONE_SRV", "ZTWO_SRV", "FactsOfTWICE", "setting service"}},
		"unknown service":     {with(cubeExtract, `"service": "ZNONE_SRV"`), []string{"/IWFND/MED/170", "/IWFND/MAINT_SERVICE"}},
		"another one's":       {with(cubeExtract, `"service": "ZONE_SRV"`), []string{"ZONE_SRV does not have", "TWICE"}},
		"unknown entity set":  {with(cubeExtract, `"entity_set": "FactsOf0D_NW_C1"`), []string{"entity set FactsOf0D_NW_C1"}},
		"ordinary entity set": {with(cubeExtract, `"service": "ZAPP_00000_SRV", "entity_set": "Orders"`), []string{"ordinary entity set"}},
	}, func(w *world, c test) {
		w.add(fake.Provider{Name: "0PLANT", Kind: fake.Texts, Fields: idField})
		w.sap.AddProvider(fake.Service{Name: "ZONE_SRV"}, fake.Provider{Name: "TWICE", Fields: idField})
		w.sap.AddProvider(fake.Service{Name: "ZTWO_SRV"}, fake.Provider{Name: "TWICE", Fields: idField})
		w.extracts(c.extract)
		w.fails(w.check(), configError, c.words...)
		w.fails(w.discover(), configError, c.words...)
	})
}

func TestAProviderInTwoServices(t *testing.T) {
	play(t, func(w *world) {
		second := w.sap.AddProvider(fake.Service{Name: "ZSECOND_SRV"}, fake.Provider{Name: cube, Fields: idField})
		second.Generate(1, 3)
		w.connect()
		w.sync()
		w.wantRows(cube+"__ZSALES_CUBE_SRV", w.cube)
		w.wantRows(cube+"__ZSECOND_SRV", second)

		w.extracts(with(cubeExtract, `"service": "ZSECOND_SRV"`))
		w.connect()
		w.sync()
		w.wantRows(cube, second)
	})
}

func TestAClosedCatalogNeedsTheService(t *testing.T) {
	playEach(t, map[string]string{
		"name":       `"service": "ZSALES_CUBE_SRV"`,
		"lower case": `"service": "zsales_cube_srv", "entity_set": "factsof0d_nw_c01"`,
		"path":       `"service": "/sap/opu/odata/sap/ZSALES_CUBE_SRV/"`,
		"URL":        `"service": "https://other.invalid/sap/opu/odata/sap/ZSALES_CUBE_SRV/$metadata?sap-client=100"`,
	}, func(w *world, settings string) {
		w.behave(fake.Options{CatalogClosed: true})
		w.extracts(cubeExtract)
		w.fails(w.check(), configError, "catalog is closed", "Set service", "/IWFND/CM_CONSUMER/101")
		asked := len(w.sap.Requests(fake.CatalogRequest))

		w.extracts(with(cubeExtract, settings))
		w.connect()
		w.sync()
		w.wantRows(cube, w.cube)
		w.equal("catalog requests", len(w.sap.Requests(fake.CatalogRequest)), asked)
	})
}

func TestBrokenServicesDoNotHideTheRest(t *testing.T) {
	playEach(t, map[string]fake.Service{
		"no authorisation":  {Fault: fake.NoAuthorization()},
		"inactive node":     {Fault: fake.NodeInactive()},
		"dump":              {Fault: fake.HTTPError(http.StatusInternalServerError)},
		"cut-off $metadata": {Metadata: `<edmx:Edmx xmlns:edmx="x"><edmx:DataServices>`},
		"redirect":          {Fault: &fake.Fault{Status: http.StatusFound, Format: fake.AsEmpty, Header: http.Header{"Location": {"https://idp.invalid/"}}}},
	}, func(w *world, broken fake.Service) {
		broken.Name = "ZBROKEN_SRV"
		w.sap.AddProvider(broken, fake.Provider{Name: "BROKEN", Fields: idField})
		for _, expand := range []fake.Support{fake.Honoured, fake.Refused} {
			w.behave(fake.Options{Expand: expand})
			r := w.ok(w.discover())
			w.equal("streams", streamNames(r), []string{cube, materials, texts})
			w.says(logOf(r), "WARN", "ZBROKEN_SRV")
			w.connect()
			w.sync()
			w.wantRows(materials, w.materials)
		}
	})
}

func TestABrokenExtractThatNobodySelectedFailsNoSync(t *testing.T) {
	play(t, func(w *world) {
		w.extracts(cubeExtract, materialsExtract)
		w.connect(platform.Select{Stream: materials})
		w.sap.AddService(fake.Service{Name: "ZSALES_CUBE_SRV", Fault: fake.NoAuthorization()})
		w.sync()
		w.wantRows(materials, w.materials)
	})
}

func TestACatalogWithoutODPsSaysWhatToGenerate(t *testing.T) {
	play(t, func(w *world) {
		empty := fake.New(fake.Options{})
		empty.AddService(fake.Service{Name: "ZOFFICE_SRV", Sets: []string{"AttrOffice", "Orders"}})
		w.wire.Handler = empty
		w.fails(w.check(), configError, "no ODP", "SEGW")
	})
}

func TestFiveThousandServicesStayInsideAirbytesLimit(t *testing.T) {
	type test struct {
		expand fake.Support
		limit  time.Duration
	}
	playEach(t, map[string]test{"with $expand": {fake.Honoured, 10 * time.Second}, "without": {fake.Refused, 7 * time.Minute}}, func(w *world, c test) {
		w.behave(fake.Options{Expand: c.expand, NoGzip: true})
		w.sap.AddOtherServices(5000)
		w.sap.AddProvider(fake.Service{Name: "ZZ_ODP_LAST_SRV"}, fake.Provider{Name: "LAST", Fields: idField})
		w.wire.Faults = func(wire.Call) wire.Fault { return wire.Fault{Latency: time.Second} }
		began := time.Now()
		r := w.ok(w.discover())
		if took := time.Since(began); took > c.limit {
			w.Errorf("discover took %s, want at most %s", took, c.limit)
		}
		w.equal("streams", streamNames(r), []string{cube, materials, texts, "LAST"})
		w.equal("warning of unseen services", strings.Contains(logOf(r), "were not looked into"), c.expand == fake.Refused)
	})
}

func TestSchemas(t *testing.T) {
	const (
		odq    = " ODQ_CHANGEMODE ODQ_ENTITYCNTR _ab_cdc_cursor"
		fields = "MATERIAL MATL_TYPE MATL_GROUP BASE_UOM NET_WEIGHT UNIT_OF_WT CREATEDON CH_ON"
	)
	type test struct {
		extract, columns, key string
		incremental           bool
	}
	playEach(t, map[string]test{
		"keyed queue":   {materialsExtract, fields + odq + " _ab_cdc_deleted_at", "MATERIAL", true},
		"keyless queue": {with(cubeExtract, `"columns": "0calmonth, net_value"`), "CALMONTH NET_VALUE" + odq + " _sap_row_id", "_sap_row_id", true},
		"key given up":  {with(materialsExtract, `"primary_key": ["_sap_row_id"]`), fields + odq + " _sap_row_id", "_sap_row_id", true},
		"column delta keeps its key and column": {with(materialsExtract, `"columns": "MATL_TYPE", "delta_settings": {"COLUMNS": ["ch_on"]}`),
			"MATERIAL MATL_TYPE CH_ON _ab_cdc_cursor", "MATERIAL", true},
		"no delta":          {textsExtract, "MATERIAL LANGU TXTMD", "MATERIAL LANGU", false},
		"own key":           {with(textsExtract, `"primary_key": ["material"]`), "MATERIAL LANGU TXTMD", "MATERIAL", false},
		"full refresh only": {with(cubeExtract, `"columns": "COST", "full_refresh_only": true`), "COST", "", false},
	}, func(w *world, c test) {
		w.extracts(c.extract)
		s := w.ok(w.discover()).Streams[0]
		w.equal("columns", strings.Join(columnsOf(s), " "), c.columns)
		w.equal("key", strings.Join(slices.Concat(s.SourceDefinedPrimaryKey...), " "), c.key)
		w.equal("incremental", s.Incremental(), c.incremental)
		w.equal("cursor", slices.Equal(s.DefaultCursorField, []string{"_ab_cdc_cursor"}), c.incremental)
	})
}

func TestLabelsAreTitles(t *testing.T) {
	play(t, func(w *world) {
		w.extracts(materialsExtract)
		w.equal("title", gjson.GetBytes(w.ok(w.discover()).Streams[0].JSONSchema, "properties.CH_ON.title").Str, "Changed on")
	})
}

func TestAProviderWithoutDeltaSaysWhy(t *testing.T) {
	play(t, func(w *world) {
		w.extracts(textsExtract)
		w.says(w.ok(w.check()).Status.Message, "no delta queue", "delta_settings")
		w.says(logOf(w.ok(w.discover())), "no delta queue")
		w.connect()
		w.conn.Catalog.Streams[0].SyncMode = "incremental"
		w.fails(w.try(), configError, "no delta queue")
	})
}

func TestOnlyAnIncrementalReadTouchesASubscription(t *testing.T) {
	play(t, func(w *world) {
		w.cube.TakeOver(fake.DemoUser)
		tokens := w.cube.Tokens(fake.DemoUser)
		w.extracts(cubeExtract, materialsExtract)
		w.ok(w.check())
		w.connect(fullRefresh(cube), fullRefresh(materials))
		w.equal("reads by check and discover", len(w.sap.Requests(fake.DataRequest)), 0)
		w.sync()
		w.wantRows(cube, w.cube)
		for _, r := range w.sap.Requests() {
			if r.Tracked || r.Kind == fake.TerminateRequest {
				w.Errorf("%s starts or ends a subscription", r.URL)
			}
		}
		w.equal("tokens", w.cube.Tokens(fake.DemoUser), tokens)
	})
}

func TestCheckAnswersBeforeAirbyteGivesUp(t *testing.T) {
	play(t, func(w *world) {
		w.config["request_timeout_seconds"] = 3600
		w.extracts(namedServices...)
		w.wire.Faults = func(wire.Call) wire.Fault { return wire.Fault{Kind: wire.StallHeaders} }
		began := time.Now()
		w.fails(w.check(), configError, "did not describe")
		w.equal("inside nine minutes", time.Since(began) < 9*time.Minute, true)
	})
}

func TestAKeyWithODQFieldsOrKeyFiguresIsNoKey(t *testing.T) {
	playEach(t, map[string]fake.Provider{
		"ODQ fields":  {Name: "FLAT", NoDelta: true, ODQFields: true, Fields: []fake.Field{fake.Char("ID", 4)}},
		"key figures": {Name: "FLAT", NoDelta: true, Fields: []fake.Field{fake.Char("ID", 4), fake.KeyFigure("AMOUNT", 2)}},
	}, func(w *world, p fake.Provider) {
		w.add(p)
		w.extracts(`{"infoprovider": "FLAT"}`)
		w.equal("key columns", len(w.ok(w.discover()).Streams[0].SourceDefinedPrimaryKey), 0)
	})
}
