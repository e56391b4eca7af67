package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"
)

// baseline runs this program again as one of the two yardsticks, over the given pages.
func baseline(name string, pages []string, lines int) job {
	return job{lines: lines, command: func() *exec.Cmd {
		cmd := exec.Command(os.Args[0], "-baseline", name)
		cmd.Stdin = strings.NewReader(strings.Join(pages, "\n"))
		return cmd
	}}
}

func runBaseline(name string) error {
	out := bufio.NewWriterSize(os.Stdout, 256<<10)
	handle := map[string]func(io.Writer, io.Reader) error{"copy": plainCopy, "maps": throughMaps}[name]
	client := http.Client{Transport: &http.Transport{DisableCompression: true}}
	for pages := bufio.NewScanner(os.Stdin); pages.Scan(); {
		resp, err := client.Get(pages.Text())
		if err != nil {
			return err
		}
		err = handle(out, resp.Body)
		resp.Body.Close()
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

var copyBuffer = make([]byte, 256<<10)

// plainCopy is the limit: no byte is looked at.
func plainCopy(_ io.Writer, body io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{os.Stdout}, body, copyBuffer)
	return err
}

// throughMaps is the usual way to write a source in Go: each row becomes a map, and is encoded again.
func throughMaps(out io.Writer, body io.Reader) error {
	type record struct {
		Stream    string         `json:"stream"`
		Data      map[string]any `json:"data"`
		EmittedAt int64          `json:"emitted_at"`
	}
	type message struct {
		Type   string `json:"type"`
		Record record `json:"record"`
	}
	dec, enc := json.NewDecoder(body), json.NewEncoder(out)
	dec.UseNumber()
	for token := json.Token(nil); token != json.Delim('['); { // the first array is the results
		var err error
		if token, err = dec.Token(); err != nil {
			return err
		}
	}
	for dec.More() {
		var row map[string]any
		if err := dec.Decode(&row); err != nil {
			return err
		}
		if err := enc.Encode(message{"RECORD", record{"rows", row, time.Now().UnixMilli()}}); err != nil {
			return err
		}
	}
	_, err := io.Copy(io.Discard, body)
	return err
}
