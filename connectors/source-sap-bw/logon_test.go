package bw_test

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
	"time"

	fake "airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/fake/wire"
	"airbyte-sap/acceptance-tests/platform"
)

// namedServices skips the catalog, so that each stream makes a first request of its own.
var namedServices = []string{
	with(cubeExtract, `"service": "ZSALES_CUBE_SRV"`),
	with(materialsExtract, `"service": "ZMATERIAL_ATTR_SRV"`),
	with(textsExtract, `"service": "ZMATERIAL_TEXT_SRV"`),
}

func TestARejectedPasswordIsSentOncePerRun(t *testing.T) {
	playEach(t, map[string]fake.Rejection{
		"401": fake.Reject401, "logon page": fake.RejectLogonPage, "bare logon page": fake.RejectBareLogonPage,
	}, func(w *world, rejection fake.Rejection) {
		w.behave(fake.Options{Rejection: rejection, LockAfter: 2})
		w.wire.Faults = func(wire.Call) wire.Fault { return wire.Fault{Latency: time.Second} }
		for _, extracts := range [][]string{namedServices, nil} {
			w.extracts(extracts...)
			w.sap.SetUser(fake.DemoUser, fake.DemoPassword)
			w.connect()
			for _, command := range []func() *platform.Result{w.check, w.discover, w.try} {
				w.sap.SetUser(fake.DemoUser, "changed")
				before := len(w.sap.Requests())
				w.fails(command(), configError, "did not accept the logon of EXTRACT to client 100", "SU01")
				w.equal("requests", len(w.sap.Requests())-before, 1)
				w.equal("locked", w.sap.Locked(fake.DemoUser), false)
			}
		}
	})
}

func TestNoRequestStartsAfterARejection(t *testing.T) {
	play(t, func(w *world) {
		w.behave(fake.Options{NoSessions: true})
		w.config["parallel_fetch"] = false
		w.connect()
		w.sap.SetHook(func(r fake.Request) *fake.Fault {
			if r.Package == 2 {
				w.sap.SetUser(fake.DemoUser, "changed")
			}
			return nil
		})
		r := w.try()
		w.fails(r, configError, "did not accept the logon")
		w.equal("failed streams and logons", []int{len(r.Errors), w.sap.Stats().FailedLogons}, []int{3, 1})
	})
}

func TestTheSessionSparesLogons(t *testing.T) {
	play(t, func(w *world) {
		w.extracts(cubeExtract)
		w.connect()
		before := w.sap.Stats().Logons
		w.sap.SetHook(func(r fake.Request) *fake.Fault {
			if r.Package == 2 {
				w.sap.EndSessions()
			}
			return nil
		})
		w.sync()
		w.wantRows(cube, w.cube)
		w.equal("logons", w.sap.Stats().Logons-before, 2)
	})
}

func TestWithoutAClientSAPsDefaultOneChecksThePassword(t *testing.T) {
	play(t, func(w *world) {
		delete(w.config, "client")
		w.fails(w.check(), configError, "default client")
		w.behave(fake.Options{DefaultClient: fake.DemoClient})
		w.ok(w.check())
	})
}

func TestEchoedSecretsStayOutOfTheOutput(t *testing.T) {
	playEach(t, map[string]fake.Format{
		"JSON": fake.AsJSON, "XML": fake.AsXML, "HTML": fake.AsHTML, "empty": fake.AsEmpty,
	}, func(w *world, format fake.Format) {
		const password = `Quux<&>"ü %+\Zork`
		w.sap.SetUser(fake.DemoUser, password)
		w.config["password"] = password
		w.behave(fake.Options{EchoRequest: true, ErrorFormat: format})
		w.extracts(with(cubeExtract, germanFilter))
		w.connect()
		var results []*platform.Result
		for _, fault := range []*fake.Fault{fake.OpenFailed(), fake.Unsupported("it"), {Status: http.StatusInternalServerError, Code: "Z/1"}} {
			w.refuse(always, fault, isPackage(1))
			results = append(results, w.try())
			w.refuse(always, fault, func(r fake.Request) bool { return r.Kind == fake.MetadataRequest })
			results = append(results, w.check(), w.discover())
		}
		secrets := map[string]bool{"Quux": true, "Zork": true, base64.RawStdEncoding.EncodeToString([]byte(fake.DemoUser + ":" + password)): true}
		for _, r := range w.sap.Requests() {
			if _, session, ok := strings.Cut(r.Header.Get("Cookie"), "SAP_SESSIONID_BWD_100="); ok {
				secrets[session[:32]] = true
			}
		}
		for _, r := range results {
			w.equal("succeeded", r.Succeeded(), false)
			w.equal("SAP's text is shown", bytes.Contains(r.Stdout, []byte("[secret]")), format == fake.AsJSON || format == fake.AsXML)
			for secret := range secrets {
				if bytes.Contains(append(r.Stdout, r.Stderr...), []byte(secret)) {
					w.Errorf("%s printed %s", r.Command, secret)
				}
			}
		}
	})
}
