package simulation

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"airbyte-sap/acceptance-tests/fake/wire"
	"airbyte-sap/acceptance-tests/platform"
)

// weather is what one run has to bear. The zero value is a quiet system and a sound network.
type weather struct {
	// One request in faultEvery goes wrong, and one in changeEvery finds the data changed.
	faultEvery, changeEvery int
	// lasting makes some faults strike every try of their request.
	lasting          bool
	interrupt        platform.Interrupt
	slowStdout       bool
	destinationFails bool // after the connector has ended, however well
}

func randomWeather(d dice) weather {
	w := weather{changeEvery: pick(d, 0, 2, 4, 10), destinationFails: d.oneIn(8)}
	if d.oneIn(4) {
		return w
	}
	w.faultEvery, w.lasting = pick(d, 0, 3, 6, 6, 15), d.oneIn(4)
	if d.oneIn(4) {
		w.interrupt = pick(d, platform.Kill, platform.Terminate, platform.CloseStdout)
	}
	// After SIGTERM the connector does not wait for a slow reader, and the protocol's rules would not hold.
	w.slowStdout = d.oneIn(5) && w.interrupt != platform.Terminate
	return w
}

func (w weather) isCalm() bool { return w.faultEvery == 0 && w.interrupt == 0 && !w.slowStdout }

var interrupts = map[platform.Interrupt]string{platform.Kill: "SIGKILL", platform.Terminate: "SIGTERM", platform.CloseStdout: "closed stdout"}

func (l *life) stdoutFaults(w weather, d dice) platform.Faults {
	faults := platform.Faults{Interrupt: w.interrupt}
	if w.interrupt != 0 {
		l.event("fault, "+interrupts[w.interrupt], "is due")
		if faults.AfterMessages = 1 + d.IntN(pick(d, 10, 60)); d.oneIn(2) {
			faults.AfterBytes = 1 + d.IntN(20_000)
		}
	}
	stallAt, stall := 0, d.between(time.Minute, 20*time.Minute)
	if w.slowStdout {
		faults.Delay, stallAt = d.between(time.Millisecond, 10*time.Second), 1+d.IntN(30)
	}
	faults.After = func(m platform.Message) bool {
		switch {
		case m.Log != nil && m.Log.Level != "INFO":
			l.tell("  < %s %s", m.Log.Level, m.Log.Message)
		case m.State != nil:
			l.tell("  < STATE %s %s", m.State.Stream.Descriptor.Name, m.State.Stream.State)
		}
		if stallAt--; stallAt == 0 {
			l.event("fault, stalled stdout", stall.String())
			time.Sleep(stall)
		}
		return false
	}
	return faults
}

// fault is one way for a request to go wrong.
type fault[T any] struct {
	name   string
	effect T
}

// strike picks a request's fault by the request's key and the number of its earlier tries. Each
// run draws on only half of the menu, so that rare combinations come up.
func strike[T any](r *run, key any, tries int, menu func(dice) []fault[T]) (effect T, struck bool) {
	w, seed := r.weather, r.life.seed
	if w.faultEvery == 0 {
		return effect, false
	}
	d := roll(seed, r.name, key)
	if !w.lasting || !d.oneIn(2*w.faultEvery) {
		if d = roll(seed, r.name, key, tries); !d.oneIn(w.faultEvery) {
			return effect, false
		}
	}
	f := pick(d, menu(d)...)
	if roll(seed, r.name, f.name).oneIn(2) {
		return effect, false
	}
	r.life.event("fault, "+f.name, "strikes")
	return f.effect, true
}

// breakage is a fault of the network, or of the process that uses it.
type breakage struct {
	wire.Fault
	turnsAway, kills bool
}

func (r *run) breakages(d dice) []fault[breakage] {
	at := d.IntN(pick(d, 40, 400, 4000))
	reply := func(status int, body string, header http.Header) wire.Fault {
		return wire.Fault{Kind: wire.Replace, Reply: wire.Reply{Status: status, Body: body, Header: header}}
	}
	const page = "<!DOCTYPE html><html><body>Back soon</body></html>"
	rare := pick(d,
		fault[breakage]{"death", breakage{kills: true}},
		fault[breakage]{"redirect", breakage{Fault: reply(307, "", http.Header{"Location": {"https://localhost:1/"}}), turnsAway: true}},
		fault[breakage]{"web page", breakage{Fault: reply(200, page, nil), turnsAway: r.life.webPageStops}},
	)
	return []fault[breakage]{
		{"reset before SAP", breakage{Fault: wire.Fault{Kind: wire.ResetBefore}}},
		{"lost reply", breakage{Fault: wire.Fault{Kind: wire.ResetAfter}}},
		{"no reply", breakage{Fault: wire.Fault{Kind: wire.StallHeaders}}},
		{"stalled body", breakage{Fault: wire.Fault{Kind: wire.StallBody, At: at}}},
		{"reset body", breakage{Fault: wire.Fault{Kind: wire.ResetBody, At: at}}},
		{"cut-off body", breakage{Fault: wire.Fault{Kind: wire.CutBody, At: at}}},
		{"body that is not SAP's", breakage{Fault: reply(200, pick(d, "", "upstream error", "{}", `{"d":{}}`, "[]", "null"), nil)}},
		{"proxy error", breakage{Fault: reply(pick(d, 408, 500, 502, 503, 504), pick(d, "", page), nil)}},
		{"HTTP 429", breakage{Fault: reply(429, "", http.Header{"Retry-After": {pick(d, "", "2", "200")}})}},
		rare,
	}
}

// networkFault also gives each request a latency of its own, so that virtual time, and not the
// scheduler, puts events in order.
func (r *run) networkFault(call wire.Call) wire.Fault {
	r.life.tell("  > %s", describe(call))
	b, _ := strike(r, call.Key, call.Seen, r.breakages)
	d := roll(r.life.seed, r.name, "latency", call.Key, call.Seen)
	b.Latency = d.between(5*time.Millisecond, 2*time.Second)
	if b.kills {
		time.AfterFunc(d.between(b.Latency/2, 2*b.Latency), r.kill)
	}
	if b.turnsAway {
		r.turnAway()
	}
	return b.Fault
}

func (r *run) turnAway() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.turnedAway = true
}

// describe gives what tells a request from others.
func describe(call wire.Call) string {
	u := call.Request.URL
	form, _ := url.ParseQuery(string(call.Body)) // a form that is broken is the fake's to refuse
	_, query, _ := strings.Cut(form.Get("query"), " FROM ")
	detail := cmp.Or(query, form.Get("cursorId"), form.Get("since"), u.RawQuery)
	return u.Path[strings.LastIndexByte(u.Path, '/')+1:] + " " + detail
}
