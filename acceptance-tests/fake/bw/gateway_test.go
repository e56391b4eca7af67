package bw_test

import (
	"compress/gzip"
	"encoding/xml"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/internal/shared"
)

func TestLogon(t *testing.T) {
	c := start(t, bw.Options{LockAfter: 2})
	equal(t, "default client", c.send(request(items)).Code, 401)
	first := c.send(request(items + "?sap-client=100"))
	equal(t, "right client", first.Code, 200)

	resumed := request(items)
	resumed.Header.Del("Authorization")
	for _, line := range first.Header().Values("Set-Cookie") {
		cookie, _ := http.ParseSetCookie(line)
		resumed.AddCookie(cookie)
	}
	equal(t, "session", c.send(resumed).Code, 200)
	c.system.EndSessions()
	equal(t, "ended session", c.send(resumed).Code, 401)

	wrong := request(items + "?sap-client=100")
	wrong.SetBasicAuth("extract", "wrong")
	c.send(wrong)
	equal(t, "locked after one", c.system.Locked(bw.DemoUser), false)
	c.send(wrong)
	equal(t, "right password when locked", c.get(items).Code, 401)
	equal(t, "counts", c.system.Stats(), bw.Stats{Logons: 1, FailedLogons: 4, MaxConcurrent: 1})

	c.system.Configure(func(o *bw.Options) { o.Rejection = bw.RejectLogonPage })
	page := c.get(items)
	equal(t, "logon page", []any{page.Code, page.Header().Get("sap-err-id")}, []any{200, "ICFLOGONREQUIRED"})

	c = start(t, bw.Options{SAML: true})
	contains(t, c.get(items).Body.String(), "<html>")
	equal(t, "without SAML", c.get(items+"?saml2=disabled").show("ID"), "A B C D E")
}

func TestRefusals(t *testing.T) {
	c := start(t, bw.Options{})
	c.system.AddService(bw.Service{Name: "ZBROKEN", Fault: bw.NoAuthorization()})
	for target, want := range map[string]int{
		items + "?$format=json&$format=json":         400,
		items + "?sap-language=EN&sap-language=EN":   400,
		items + "?$filter=ID+eq+'A'":                 400,
		items + "?$orderby=ID":                       400,
		items + "?$skip=1":                           400,
		items + "?$top=x":                            400,
		items + "?$skiptoken=1":                      400,
		items + "?!deltatoken=''":                    400,
		items + "?$select=id":                        404,
		root + "attrofzitem":                         404,
		root + "$metadata?$format=json":              400,
		root + "DeltaLinksOfAttrOfZITEM?$orderby=ID": 400,
		"/sap/opu/odata/sap/ZNONE/$metadata":         403,
		"/sap/opu/odata/sap/ZBROKEN/$metadata":       403,
		"/sap/opu/odata/SAP/ZTEST_SRV/$metadata":     200,
	} {
		equal(t, target, c.get(target).Code, want)
	}
}

func TestFormats(t *testing.T) {
	c := start(t, bw.Options{DefaultClient: bw.DemoClient, EchoRequest: true})
	var atom struct {
		IDs []string `xml:"entry>content>properties>ID"`
	}
	unzipped, err := gzip.NewReader(c.send(request(items, "Accept-Encoding: gzip")).Body)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "Atom error", xml.NewDecoder(unzipped).Decode(&atom), nil)
	equal(t, "Atom rows", atom.IDs, []string{"A", "B", "C", "D", "E"})

	for format, want := range map[bw.Format]string{bw.AsJSON: `"transactionid":"`, bw.AsXML: "<transactionid>", bw.AsHTML: "<html>"} {
		c.system.Configure(func(o *bw.Options) { o.ErrorFormat = format })
		contains(t, c.get(root+"Nothing").Body.String(), want, bw.DemoPassword)
	}
	c.system.Configure(func(o *bw.Options) { o.ErrorFormat = bw.AsEmpty })
	equal(t, "empty error", c.get(root+"Nothing").Body.Len(), 0)
}

func TestCatalog(t *testing.T) {
	c := start(t, bw.Options{CatalogPageSize: 2})
	c.system.AddService(bw.Service{Name: "SALES", TechnicalName: "ZSALES", Namespace: "acme", Version: 2})
	c.system.AddService(bw.Service{Name: "HIDDEN", Unlisted: true})
	c.system.AddOtherServices(1)
	first := c.get(catalog + "?$expand=EntitySets")
	equal(t, "first page", first.show("ID", "Title"), "ZTEST_SRV_0001/ZTEST_SRV ZSALES_0002/SALES")
	contains(t, first.Body.String(), `"ID":"ATTROFZITEM"`, bw.ForeignHost+"/sap/opu/odata/acme/SALES;v=0002")
	equal(t, "last page", c.get(first.D.Next).show("Title"), "ZAPP_00003_SRV")
	equal(t, "filter", c.get(filtered(catalog, "Title eq 'SALES' and TechnicalServiceVersion eq 2")).show("ID"), "ZSALES_0002")
	equal(t, "with version", c.get("/sap/opu/odata/acme/SALES;v=0002/$metadata").Code, 200)
	equal(t, "without version", c.get("/sap/opu/odata/acme/SALES/$metadata").Error.Code, "/IWFND/MED/170")

	c.system.Configure(func(o *bw.Options) { o.Expand = bw.Ignored })
	contains(t, c.get(catalog+"?$expand=EntitySets").show("EntitySets"), "__deferred")
	c.system.Configure(func(o *bw.Options) { o.Expand = bw.Refused })
	equal(t, "refused $expand", c.get(catalog+"?$expand=EntitySets").Code, 501)
	c.system.Configure(func(o *bw.Options) { o.CatalogClosed = true })
	equal(t, "closed", []int{c.get(catalog).Code, c.get(items).Code}, []int{403, 200})
}

func TestMetadata(t *testing.T) {
	c := start(t, bw.Options{})
	c.system.AddProvider(service, bw.Provider{Name: "/ACME/A_RATHER_LONG_NAME", Fields: []bw.Field{bw.Date("DAY"), bw.KeyFigure("AMOUNT", 2)}})
	c.system.AddProvider(service, bw.Provider{Name: "ZITEM", Kind: bw.Texts, NoDelta: true, Fields: []bw.Field{bw.Key("ID", 4)}})
	c.items.AddField(bw.Field{Name: "LATE", Type: bw.Int32, Label: `"R&D"`})
	doc := c.get(root + "$metadata").Body.String()
	equal(t, "XML error", xml.Unmarshal([]byte(doc), new(struct{})), nil)
	contains(t, doc, `<Key><PropertyRef Name="ID"/></Key>`, `Name="LATE" Type="Edm.Int32"`, `Name="TDeltFor_ACME_A_RATHER_LONG_NAME"`,
		`<PropertyRef Name="AMOUNT"/><PropertyRef Name="ODQ_CHANGEMODE"/>`)
	equal(t, "tracked sets", strings.Count(doc, `sap:change-tracking="true"`), 2)
	equal(t, "delta set of texts", c.get(root+"DeltaLinksOfTextsOfZITEM").Code, 404)
	equal(t, "added field", c.get(items+"?$top=1").show("ID", "LATE"), "A/0")
}

func TestRecordedCube(t *testing.T) {
	doc, err := os.ReadFile(shared.Path(t, "sap-bw/samples/odp_bw_0D_NW_C01_metadata.xml"))
	if err != nil {
		t.Fatal(err)
	}
	c := start(t, bw.Options{})
	cube, err := c.system.AddRecorded(doc)
	if err != nil {
		t.Fatal(err)
	}
	cube.Generate(1, 3)
	equal(t, "$metadata", c.get("/sap/opu/odata/sap/Z_ODP_BW_1_SRV/$metadata").Body.String(), string(doc))
	init := c.get(cube.Path(), track)
	equal(t, "rows and members", []int{len(init.D.Results), len(init.D.Results[0])}, []int{3, 27})
	cube.DeleteAt(0)
	equal(t, "reversal", c.get(init.D.Delta).show(bw.EntityCounter), "-1")
}

func TestDemo(t *testing.T) {
	c := client{TB: t, system: bw.Demo(7, 50)}
	cube, materials := c.system.ODP(bw.DemoCube), c.system.ODP(bw.DemoMaterials)
	equal(t, "same seed", cube.Rows(), bw.Demo(7, 50).ODP(bw.DemoCube).Rows())
	cubeLink, materialLink := c.get(cube.Path(), track).D.Delta, c.get(materials.Path(), track).D.Delta
	contains(t, c.system.DemoChange(), "deleted 000000000000001001")
	c.system.DemoChange()
	equal(t, "cube", c.get(cubeLink).show(bw.EntityCounter), "1 1 1 -1 1 1 1 -1")
	equal(t, "materials", c.get(materialLink).show(bw.ChangeMode), "C U D C U D")
}

func BenchmarkLife(b *testing.B) {
	for b.Loop() {
		system := bw.Demo(1, 30)
		c, path := client{TB: b, system: system}, system.ODP(bw.DemoCube).Path()
		for _, target := range []string{catalog, "/sap/opu/odata/sap/ZSALES_CUBE_SRV/$metadata", path, path, path} {
			_, _ = io.Copy(io.Discard, c.send(request(target, "sap-client: 100", "Accept: application/json", "Accept-Encoding: gzip", track)).Body)
		}
	}
}
