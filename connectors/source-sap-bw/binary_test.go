package bw_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	fake "airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/platform"
	"airbyte-sap/internal/shared"
)

// onLoopback serves a world's system over TLS, and returns the real binary, set up to trust it.
func onLoopback(t *testing.T) (*world, platform.Connector) {
	t.Helper()
	binary, err := platform.Build(platform.BW)
	if err != nil {
		t.Fatal(err)
	}
	w := newWorld(t)
	server := httptest.NewUnstartedServer(w.sap)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // refused handshakes are expected
	server.StartTLS()
	t.Cleanup(server.Close)
	w.config["base_url"] = server.URL
	w.config["ca_certificate"] = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	return w, platform.Connector{Launcher: binary, Config: w.config}
}

func TestTheRecordedCubeThroughTheBinary(t *testing.T) {
	metadata, err := os.ReadFile(shared.Path(t, "sap-bw/samples/odp_bw_0D_NW_C01_metadata.xml"))
	if err != nil {
		t.Fatal(err)
	}
	w, binary := onLoopback(t)
	w.sap.AddService(fake.Service{Name: "ZSALES_CUBE_SRV", Unlisted: true})
	recorded, err := w.sap.AddRecorded(metadata)
	if err != nil {
		t.Fatal(err)
	}
	recorded.Generate(1, 20)
	w.extracts(`{"infoprovider": "0d_nw_c01"}`)
	w.ok(binary.Check(t.Context()))
	if w.conn, err = binary.Connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	stream := w.conn.Catalog.Streams[0].Stream
	w.equal("key", stream.SourceDefinedPrimaryKey, [][]string{{"_sap_row_id"}})
	w.equal("columns", len(columnsOf(stream)), 26+2)
	w.equal("types", []string{w.typeOf("CALMONTH"), w.typeOf("D_NW_NETV"), w.typeOf("ODQ_ENTITYCNTR")}, []string{"string", "number", "integer"})
	w.equal("title", gjson.GetBytes(stream.JSONSchema, "properties.D_NW_PLANT.title").Str, "Plant")

	w.ok(w.conn.Sync(t.Context()))
	w.wantRows(cube, recorded)
	recorded.Generate(2, 3)
	recorded.DeleteAt(0)
	w.equal("changes", len(w.ok(w.conn.Sync(t.Context())).Records), 4)
	w.wantSums(cube, recorded)
}

func TestAPrivateCAIsTrustedOnlyIfItIsGiven(t *testing.T) {
	w, binary := onLoopback(t)
	w.ok(binary.Check(t.Context()))
	asked := len(w.sap.Requests())
	delete(w.config, "ca_certificate")
	w.fails(binary.Discover(t.Context()), configError, "cannot be trusted", "ca_certificate")
	w.equal("requests", len(w.sap.Requests()), asked)
}

func TestNoReplySendsTheConnectorToAnotherServer(t *testing.T) {
	w, binary := onLoopback(t)
	var strays atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer other.Close()
	elsewhere := other.URL + w.cube.Path() + "?again=1"
	w.extracts(cubeExtract)
	var err error
	if w.conn, err = binary.Connect(t.Context(), fullRefresh(cube)); err != nil {
		t.Fatal(err)
	}

	w.refuse(1, &fake.Fault{Status: http.StatusOK, Body: fmt.Sprintf(`{"d":{"results":[],"__next":%q}}`, elsewhere)}, isPackage(1))
	w.ok(w.conn.Sync(t.Context()))
	w.wantRows(cube, w.cube)

	for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
		w.refuse(1, &fake.Fault{Status: status, Format: fake.AsEmpty, Header: http.Header{"Location": {elsewhere}}}, isPackage(1))
		w.fails(w.conn.Sync(t.Context()), configError, "redirect")
	}
	w.equal("requests to the other server", strays.Load(), int32(0))
}
