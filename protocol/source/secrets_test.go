package source_test

import (
	"context"
	"encoding/json"
	"flag"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"airbyte-sap/protocol/failure"
	"airbyte-sap/protocol/source"
)

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

var escapings = map[string]func(string) string{
	"none":       func(s string) string { return s },
	"form":       url.QueryEscape,
	"form twice": func(s string) string { return url.QueryEscape(url.QueryEscape(s)) },
	"path":       url.PathEscape,
	"HTML":       html.EscapeString,
	"HTML twice": func(s string) string { return html.EscapeString(html.EscapeString(s)) },
	"HTML codes": strings.NewReplacer("+", "&#x2B;", "/", "&#47;", "é", "&eacute;").Replace,
	"Go":         func(s string) string { return unquoted(strconv.Quote(s)) },
	"JSON": func(s string) string {
		text, _ := json.Marshal(s)
		return strings.ReplaceAll(unquoted(string(text)), "/", `\/`)
	},
	"HTML in JSON": func(s string) string {
		text, _ := json.Marshal(html.EscapeString(s))
		return unquoted(string(text))
	},
	"plus lost": strings.NewReplacer("+", " ").Replace,
}

func TestASecretIsHiddenHoweverItIsEscaped(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		secret := "k" + rapid.StringOfN(rapid.RuneFrom([]rune(`aZ9 +/=&<>"'\%;#.*é€😀`)), 3, 20, -1).Draw(t, "secret") + "k"
		var secrets source.Secrets
		secrets.Add(secret)
		for name, escape := range escapings {
			if got := secrets.Scrub("[" + escape(secret) + "]"); got != "[[secret]]" {
				t.Fatalf("%s: %s", name, got)
			}
		}
	})
}

func TestScrubbing(t *testing.T) {
	var secrets source.Secrets
	secrets.Add("abc")
	secrets.Add("abcdef")
	secrets.Add(`-----BEGIN KEY-----\nMIIEowIBAAKCAQEAx1+/x2x3x4x5\nMIIEowIBAAKCAQEAy1y2y3y4y5y6\n-----END KEY-----`)
	for text, want := range map[string]string{
		"abcdef abc abcs":                               "[secret] [secret] abcs",
		"near MIIEowIBAAKCAQEAy1y2y3y4y5y6":             "near [secret]",
		"Bearer eyJhbGciOiJSUzI1.eyJpYXQiOjE3.c2ln-_ x": "Bearer [secret] x",
	} {
		if got := secrets.Scrub(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestTheWriterScrubsAllTextButNoRecord(t *testing.T) {
	row, _ := json.Marshal(map[string]string{"id": password})
	r := toy{read: func(_ context.Context, _ source.ReadRequest, out *source.Output) error {
		out.Log.With("with", password).Error("bad \xff "+html.EscapeString(password), "attr", password)
		batch := out.Batch()
		_, _ = batch.Add(row), batch.Flush()
		// The cut falls inside a secret.
		return failure.System("%s", strings.Repeat(password, 5_000)).Fix("Do this.")
	}}.run(t, readJob("a"))
	r.wantFailure(t, "system_error", "…", "[secret]. Do this.")
	if got, want := r.text("log.message"), "a: bad \uFFFD [secret] with=[secret] attr=[secret]"; got != want {
		t.Errorf("log = %q", got)
	}
	if strings.Count(r.stdout, "w+rd") != 1 || r.text("record.data.id") != password {
		t.Errorf("got %.1000s", r.stdout)
	}
}
