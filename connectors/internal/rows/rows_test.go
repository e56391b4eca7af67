package rows_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"airbyte-sap/connectors/internal/rows"
	"airbyte-sap/protocol/failure"
)

// rewrite returns the rows of {"results":[…]}, each followed by the columns that were nulled.
func rewrite(plan *rows.Plan, body io.Reader) (out []string, err error) {
	err = rows.Read(body, func(r *rows.Reader, name string) error {
		if name != "results" {
			return r.Skip()
		}
		return r.Rows(plan, func(row *rows.Row) error {
			data, nulled, err := row.Rewrite()
			out = append(out, string(data)+strings.Join(nulled, ","))
			return err
		})
	})
	return out, err
}

func page(results ...string) io.Reader {
	return strings.NewReader(`{"before":[1],"results":[` + strings.Join(results, ",") + `],"after":{}}`)
}

var plan = rows.NewPlan(
	rows.Column{Name: "id", Convert: rows.Text, Key: true},
	rows.Column{Name: "at", From: []string{"at", "@at"}, Convert: rows.Integer, Key: true, Missing: "0"},
	rows.Column{Name: "ok", Convert: rows.Boolean},
	rows.Column{Name: "text", Convert: rows.Text},
	rows.Column{Name: "native", Convert: rows.Opening("{")},
	rows.Column{Name: "hidden", Hidden: true},
	rows.Column{Name: "own", Computed: true, Convert: rows.Verbatim},
)

func TestRewrite(t *testing.T) {
	var in, want []string
	for _, c := range [][2]string{
		{`{"id":"a","at":5,"ok":true}`, `{"id":"a","at":5,"ok":true}`},
		{`{"ok":"FALSE","@at":"7","\u0069d":12}`, `{"id":"12","at":7,"ok":false}`},
		{`{"id":"a","at":null,"ok":null,"hidden":1,"own":2,"password":3}`, `{"id":"a","at":0}`},
		{`{"id":"a","ok":2,"native":[1]}`, `{"id":"a","at":0,"ok":null,"native":null}ok,native`},
		{`{"id":"a","text":{"n":1.10,"big":12345678901234567890123,"s":"\"\\\n"}}`, `{"id":"a","at":0,"text":"{\"n\":1.10,\"big\":12345678901234567890123,\"s\":\"\\\"\\\\\\n\"}"}`},
		{"{\"id\":\"a\",\r\n\"native\": {\r\n\t\"k\": \"a b\"\r\n},\"text\":[1,\t2]}", `{"id":"a","at":0,"text":"[1, 2]","native":{"k":"a b"}}`},
		{"{\"id\":\"a\",\"text\":\"K\xf6ln\"}", "{\"id\":\"a\",\"at\":0,\"text\":\"K\uFFFDln\"}"},
	} {
		in, want = append(in, c[0]), append(want, c[1])
	}
	got, err := rewrite(plan, iotest.OneByteReader(page(in...)))
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestRowsAheadDeliversAllBeforeAFaultInOrder(t *testing.T) {
	var body strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&body, `{"id":"%d","text":"%s"},`, i, strings.Repeat("x", i%7*i))
	}
	stop := errors.New("stop")
	for name, c := range map[string]struct {
		end    string
		failAt int
		rows   int
		want   string
	}{
		"whole":            {`{"id":"3000"}]}`, -1, 3001, "<nil>"},
		"cut off":          {`{"id":"30`, -1, 3000, "cut off"},
		"yield fails":      {`{"id":"30`, 700, 700, "stop"},
		"yield fails last": {`{"id":"3000"}]}`, 3000, 3000, "stop"},
	} {
		synctest.Test(t, func(t *testing.T) { // it fails if a goroutine is left
			next := 0
			err := rows.Read(strings.NewReader(`{"results":[`+body.String()+c.end), func(r *rows.Reader, _ string) error {
				return r.RowsAhead(plan, func(row *rows.Row) error {
					if id, _ := row.Value(0); next == c.failAt || string(id) != fmt.Sprint(next) {
						return stop
					}
					next++
					return nil
				})
			})
			if next != c.rows || !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("%s: %d rows and %v", name, next, err)
			}
		})
	}
}

func TestRestGathersUnknownMembers(t *testing.T) {
	plan := rows.NewPlan(rows.Column{Name: "a", Convert: rows.Verbatim}, rows.Column{Name: "b", Hidden: true}, rows.Column{Name: "rest", Rest: true, Convert: rows.Verbatim})
	got, err := rewrite(plan, page(`{"x":null,"a":1,"b":2,"rest":[3]}`, `{"a":1}`, `{}`))
	if diff := cmp.Diff([]string{`{"a":1,"rest":{"x":null,"rest":[3]}}`, `{"a":1}`, `{"a":null}`}, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestABadKeyFailsTheRead(t *testing.T) {
	for row, want := range map[string]string{
		`{"at":1}`:             "no value in id",
		`{"id":null}`:          "no value in id",
		`{"id":"a","at":1.5}`:  "does not fit its type in at",
		"{\"id\":\"a\xff\"}":   "does not fit its type in id",
		`{"id":"a","at":"no"}`: "does not fit its type in at",
	} {
		if _, err := rewrite(plan, page(row)); !failure.Is(err, failure.KindConfig) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", row, err)
		}
	}
}

func TestNoCutOffOrMalformedReplyPasses(t *testing.T) {
	const whole = `{"results":[{"id":"a","at":12},{"id":"b","native":{"k":[null]}}],"n":1}`
	bodies := []string{whole + "{}", whole + "x", "<html>", "[]", `{"results":{}}`, `{"results":[1]}`, "{\"results\":[{\"id\":\"a\nb\"}]}"}
	for end := range len(whole) {
		bodies = append(bodies, whole[:end])
	}
	for _, body := range bodies {
		got, err := rewrite(plan, strings.NewReader(body))
		if errors.Is(err, rows.ErrForeign) == strings.HasPrefix(whole, body) || !failure.Is(err, failure.KindTransient) {
			t.Errorf("%s gave %v", body, err)
		}
		if len(got) > 0 && got[0] != `{"id":"a","at":12}` {
			t.Errorf("%s gave half a row: %s", body, got[0])
		}
	}
}

// endless repeats a byte, and counts how much was taken.
type endless struct {
	b    byte
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return copy(p, bytes.Repeat([]byte{e.b}, len(p))), nil
}

func TestEndlessInputIsRefusedEarly(t *testing.T) {
	for start, c := range map[string]struct {
		fill byte
		want string
	}{
		`{"results":[{"id":"`:     {'a', "limit of 4 MiB"},
		`{"results":[{"unknown":`: {'1', "limit of 4 MiB"},
		`{"other":"`:              {'a', "limit of 4 MiB"},
		`{"results":[`:            {' ', "limit of 4 MiB"},
		`{"results":[{"text":`:    {'[', "limit of 200 levels"},
	} {
		rest := &endless{b: c.fill}
		_, err := rewrite(plan, io.MultiReader(strings.NewReader(start), rest))
		if !failure.Is(err, failure.KindConfig) || !strings.Contains(err.Error(), c.want) || rest.read > 3*rows.MaxRowBytes {
			t.Errorf("%s gave %v after %d bytes", start, err, rest.read)
		}
	}
}

func TestLimitsAreExact(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	text := func(size int) string { return `"` + strings.Repeat("a", size-len(`"a"""`)) + `"` }
	for value, fits := range map[string]bool{
		nested(rows.MaxDepth): true, nested(rows.MaxDepth + 1): false, "[" + strings.Repeat("{},", 1000) + "1]": true,
		text(rows.MaxRowBytes): true, text(rows.MaxRowBytes + 1): false,
	} {
		row := `{"id":"a","text":` + value + "}"
		if got, err := rewrite(plan, page(row, row, row)); (err == nil && len(got) == 3) != fits {
			t.Errorf("%.20s… of %d bytes gave %v", value, len(value), err)
		}
	}
}

func TestARowCostsNoAllocation(t *testing.T) {
	const row = `{"id":"a","at":1767607200000,"ok":true,"text":{"k":"v\""},"native":{},"other":1}`
	allocations := func(count int) float64 {
		body := `{"results":[` + strings.Repeat(row+",", count) + row + "]}"
		return testing.AllocsPerRun(5, func() {
			_ = rows.Read(strings.NewReader(body), func(r *rows.Reader, _ string) error {
				return r.Rows(plan, func(row *rows.Row) error {
					_, _, err := row.Rewrite()
					return err
				})
			})
		})
	}
	if few, many := allocations(100), allocations(10_000); many > few+100 {
		t.Errorf("%v allocations for 100 rows, %v for 10,000", few, many)
	}
}

// FuzzRewrite holds the rewriter against the standard library: it accepts the same values, and
// they mean the same afterwards, whether native or in a string.
func FuzzRewrite(f *testing.F) {
	for _, seed := range []string{`1.10`, `"a\u2028\ud800\n"`, "{\r\n\t\"a\" : [ 1e400, \"\\\\\" ]\n}", "[\"\xff\"]", `{"a":1,"a":2}`, `[1,]`, `"\x"`, "[\t]", `tru`} {
		f.Add([]byte(seed))
	}
	plan := rows.NewPlan(rows.Column{Name: "native", Convert: rows.Verbatim}, rows.Column{Name: "text", Convert: rows.Text})
	f.Fuzz(func(t *testing.T, value []byte) {
		row := `{"native":` + string(value) + `,"text":` + string(value) + "}"
		got, err := rewrite(plan, page(row))
		body, _ := io.ReadAll(page(row))
		if err == nil && !json.Valid(body) || err != nil && json.Valid(value) && len(value) <= 2*rows.MaxDepth {
			t.Fatalf("%q gave %v", value, err)
		}
		if err != nil || !json.Valid(value) {
			return
		}
		var out struct {
			Native json.RawMessage
			Text   string
		}
		if !utf8.ValidString(got[0]) || strings.ContainsAny(got[0], "\r\n") || json.Unmarshal([]byte(got[0]), &out) != nil {
			t.Fatalf("%q gave a line that Airbyte drops: %q", value, got[0])
		}
		want := parsed(t, bytes.ToValidUTF8(value, []byte("\uFFFD")))
		if want == nil {
			return
		}
		var text any = out.Text
		if _, isString := want.(string); !isString {
			text = parsed(t, []byte(out.Text))
		}
		if !cmp.Equal(want, parsed(t, out.Native)) || !cmp.Equal(want, text) {
			t.Fatalf("%q became %s", value, got[0])
		}
	})
}

func parsed(t *testing.T, text []byte) any {
	t.Helper()
	var v any
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(&v); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return v
}

// FuzzInteger holds that whatever Integer accepts keeps its exact value.
func FuzzInteger(f *testing.F) {
	for _, seed := range []string{"0", "-7", "007", "12.000", "12.5", "1.7676072e12", "1e-400", "9223372036854775807", "9223372036854775808", "0x1e", "1_0", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, _ := json.Marshal(text)
		got, fits := rows.Integer(nil, value)
		if !fits {
			if n, ok := new(big.Int).SetString(text, 10); ok && n.IsInt64() {
				t.Fatalf("%q was refused", text)
			}
			return
		}
		if want, ok := new(big.Rat).SetString(text); !ok || want.RatString() != string(got) {
			t.Fatalf("%q became %s", text, got)
		}
	})
}
