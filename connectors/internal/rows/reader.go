// Package rows reads the rows of a JSON reply as they arrive, and rewrites each by a column plan.
// Each byte is parsed once, by a validating decoder, and values stay raw JSON throughout: numbers
// are exact, and a row costs no allocation.
package rows

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"airbyte-sap/protocol/failure"
)

const (
	// MaxRowBytes keeps a line under Airbyte's 20 million characters, however it is escaped.
	MaxRowBytes = 4 << 20
	// MaxDepth is well under the 1000 levels at which Airbyte's parser drops a line.
	MaxDepth = 200
)

// Lenient options let through what a row can survive: Rewrite mends bad UTF-8, and the last of
// two values counts.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Reader walks one JSON reply. A reply that is cut off or malformed gives a transient failure;
// errors of callbacks come back as they are.
type Reader struct {
	dec   jsontext.Decoder
	meter meter
}

const readSize = 64 << 10

var readers = sync.Pool{New: func() any {
	// The decoder reads 4 KiB at a time until a longer value has made its buffer grow.
	r := new(Reader)
	r.dec.Reset(strings.NewReader(strings.Repeat("1", readSize/2)))
	_, _ = r.dec.ReadValue() // digits are a valid number
	return r
}}

// Read walks a body that must be one JSON object and nothing more. It calls member with the name
// of each member, and member must consume the value with one of the Reader's methods.
func Read(body io.Reader, member func(r *Reader, name string) error) error {
	r := readers.Get().(*Reader)
	r.meter = meter{in: body}
	r.dec.Reset(&r.meter, Lenient)
	if err := r.Object(member); err != nil {
		return err
	}
	// Only the end shows that nothing follows, and makes gzip verify its checksum.
	switch _, err := r.dec.ReadToken(); {
	case err == nil:
		return malformed(errors.New("more follows its end"))
	case err != io.EOF: //nolint:errorlint // only the bare io.EOF is a clean end
		return malformed(err)
	}
	if r.meter.longest < 4*readSize { // one huge row must not keep its memory
		readers.Put(r)
	}
	return nil
}

// Object walks a nested object as Read does.
func (r *Reader) Object(member func(r *Reader, name string) error) error {
	if err := r.expect('{'); err != nil {
		return err
	}
	for r.dec.PeekKind() == '"' {
		name, err := r.dec.ReadToken()
		if err != nil {
			return malformed(err)
		}
		if err := member(r, name.String()); err != nil {
			return err
		}
		r.meter.unmarked = 0
	}
	return r.expect('}')
}

// Null consumes the next value if it is null, and reports whether it was.
func (r *Reader) Null() bool {
	if r.dec.PeekKind() != 'n' {
		return false
	}
	_, err := r.dec.ReadToken() // a broken null fails the next read again
	return err == nil
}

// Decode reads a small value into a Go value.
func (r *Reader) Decode(into any) error {
	if err := json.UnmarshalDecode(&r.dec, into); err != nil {
		return malformed(err)
	}
	return nil
}

// Skip checks a value and drops it.
func (r *Reader) Skip() error {
	if _, err := r.dec.ReadValue(); err != nil {
		return malformed(err)
	}
	return nil
}

// Each walks an array. element must consume one value.
func (r *Reader) Each(element func() error) error {
	if err := r.expect('['); err != nil {
		return err
	}
	for kind := r.dec.PeekKind(); kind != ']' && kind != 0; kind = r.dec.PeekKind() {
		if err := element(); err != nil {
			return err
		}
		r.meter.unmarked = 0
	}
	return r.expect(']')
}

func (r *Reader) expect(kind jsontext.Kind) error {
	token, err := r.dec.ReadToken()
	if err != nil {
		return malformed(err)
	}
	if token.Kind() != kind {
		return malformed(errors.New("it has " + token.Kind().String() + " where " + kind.String() + " belongs"))
	}
	return nil
}

const shrinkRow = "Deselect the column that holds it, or correct the row in SAP."

var (
	errTooLarge = failure.Config("SAP sent a row or value larger than the limit of %d MiB", MaxRowBytes>>20).Fix(shrinkRow)
	errTooDeep  = failure.Config("SAP sent a value nested deeper than the limit of %d levels", MaxDepth).Fix(shrinkRow)
)

// ErrForeign is in the error for a reply that is something other than the expected JSON, and not just cut off.
var ErrForeign = errors.New("not the expected JSON")

func malformed(err error) error {
	if known, ok := errors.AsType[*failure.Error](err); ok {
		return known
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if bytes.Count([]byte(e.JSONPointer), []byte("/")) > MaxDepth {
			return errTooDeep
		}
		err = e.Err
	}
	const advice = "Run the sync again. If it lasts, look for a proxy or gateway that alters replies."
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return failure.Transient("SAP's reply is empty or cut off").Fix(advice)
	}
	return failure.Transient("SAP's reply is %w: %w", ErrForeign, err).Fix(advice)
}

// meter stops the decoder before one endless value fills the memory.
type meter struct {
	in io.Reader
	// unmarked counts the bytes since the last whole row or member.
	unmarked, longest int
}

func (m *meter) Read(p []byte) (int, error) {
	if m.unmarked > 2*MaxRowBytes {
		return 0, errTooLarge
	}
	n, err := m.in.Read(p[:min(len(p), readSize)])
	m.unmarked += n
	m.longest = max(m.longest, m.unmarked)
	return n, err
}
