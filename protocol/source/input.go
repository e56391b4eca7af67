package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"airbyte-sap/protocol/failure"
)

const (
	maxConfigBytes  = 2 << 20
	maxCatalogBytes = 64 << 20
	maxStateBytes   = 32 << 20
)

// inputFile is a JSON file that the command line names.
type inputFile struct {
	kind, path string
	limit      int64
	advice     string
}

func (f inputFile) refuse(problem string) error {
	return failure.Config("The %s file %s %s", f.kind, f.path, problem).Fix("%s", f.advice)
}

func (f inputFile) read() ([]byte, error) {
	var text []byte
	file, err := os.Open(f.path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(transform.NewReader(io.LimitReader(file, f.limit+utf8BOM+1), unicode.BOMOverride(transform.Nop)))
	}
	if err != nil {
		return nil, failure.Config("The %s file cannot be read: %w", f.kind, err).
			Fix("Check the path. In a container, mount its folder and let the user airbyte (uid 1000) read it.")
	}
	if int64(len(text)) > f.limit {
		return nil, f.refuse(fmt.Sprintf("is larger than the limit of %d MiB", f.limit>>20))
	}
	return text, nil
}

const utf8BOM = 3 // bytes that the reader drops before we count

func (f inputFile) decode(into any, options ...json.Options) error {
	text, err := f.read()
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return f.refuse("is empty")
	}
	if err := json.Unmarshal(text, into, options...); err != nil {
		return f.malformed(text, err)
	}
	return nil
}

func (f inputFile) malformed(text []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return f.refuse("has the wrong shape: " + describeJSONError(err))
	}
	before := text[:min(int(syntax.ByteOffset), len(text))]
	line, column := bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n')
	return f.refuse(fmt.Sprintf("is not valid JSON at line %d, column %d: %s", line, column, describeJSONError(err)))
}

// describeJSONError never quotes the input, which may be part of a secret.
func describeJSONError(err error) string {
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		switch {
		case errors.Is(err, json.ErrUnknownName):
			return fmt.Sprintf("the field %q is unknown", e.JSONPointer.LastToken())
		case e.JSONPointer == "":
			return "it is not a JSON object"
		}
		return fmt.Sprintf("the value at %s has the wrong type or form", e.JSONPointer)
	}
	switch e, _ := errors.AsType[*jsontext.SyntacticError](err); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "it is cut off"
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Sprintf("the key %q appears twice", e.JSONPointer.LastToken())
	case strings.Contains(err.Error(), "invalid UTF-8"):
		return "it is not saved as UTF-8"
	case strings.Contains(err.Error(), "max depth"):
		return "it is nested too deeply"
	}
	return `look for a missing or extra comma, a comment, a quote other than ", or a line break or lone \ inside quotes`
}
