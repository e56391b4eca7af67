// Command demo runs the main job without SAP or Docker: it starts bin/fakesap, syncs both
// connectors as Airbyte would, changes the data, and syncs again. It fails unless the second sync
// leaves the tables as a sync from scratch would.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"airbyte-sap/acceptance-tests/platform"
)

const byHand = `
To repeat it by hand (for BW, use bin/source-sap-bw and demo/bw.json):

  bin/fakesap -configs demo & sleep 1
  src=bin/source-sap-customer-data-cloud; C="--config=demo/customer-data-cloud.json"
  $src check $C
  $src catalog $C > demo/catalog.json
  $src read $C --catalog demo/catalog.json > demo/first.jsonl
  curl -X POST http://127.0.0.1:8480/fake/change
  grep '^{"type":"STATE"' demo/first.jsonl > demo/state.jsonl
  $src read $C --catalog demo/catalog.json --state demo/state.jsonl > demo/second.jsonl
`

func main() {
	bin := flag.String("bin", "bin", "the `folder` that make build fills")
	flag.Parse()
	if err := run(context.Background(), *bin); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
	fmt.Print(byHand)
}

func run(ctx context.Context, bin string) error {
	bin, err := filepath.Abs(bin)
	if err != nil {
		return err
	}
	configs, err := os.MkdirTemp("", "airbyte-sap-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(configs)
	address, stop, err := startFake(filepath.Join(bin, "fakesap"), configs)
	if err != nil {
		return err
	}
	defer stop()

	fmt.Println("A fake Customer Data Cloud site and a fake BW system are at", address)
	var sources []*source
	for _, name := range []string{platform.CustomerDataCloud, platform.BW} {
		config, err := os.ReadFile(filepath.Join(configs, strings.TrimPrefix(name, "source-sap-")+".json"))
		if err != nil {
			return err
		}
		s, err := connect(ctx, name, platform.Connector{Launcher: platform.Binary{Path: filepath.Join(bin, name)}, Config: config})
		if err != nil {
			return err
		}
		sources = append(sources, s)
	}
	if err := syncAll(ctx, "First sync, at the default 4 searches a second", sources); err != nil {
		return err
	}
	if err := change(address); err != nil {
		return err
	}
	if err := syncAll(ctx, "Second sync", sources); err != nil {
		return err
	}
	fmt.Println()
	for _, s := range sources {
		err = errors.Join(err, s.verify(ctx))
	}
	return err
}

func startFake(program, configs string) (address string, stop func(), err error) {
	fake := exec.Command(program, "-listen", "127.0.0.1:0", "-accounts", "400", "-configs", configs)
	fake.Stderr = os.Stderr
	stdout, err := fake.StdoutPipe()
	if err == nil {
		err = fake.Start()
	}
	if err != nil {
		return "", nil, fmt.Errorf("%w; run make build first", err)
	}
	stop = func() { _, _ = fake.Process.Kill(), fake.Wait() }
	if address, err = bufio.NewReader(stdout).ReadString('\n'); err != nil {
		stop()
		return "", nil, fmt.Errorf("fakesap did not start: %w", err)
	}
	return strings.TrimSpace(address), stop, nil
}

func change(address string) error {
	resp, err := http.Post(address+"/fake/change", "", nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	story, err := io.ReadAll(resp.Body)
	fmt.Println("\nThe data changes")
	for line := range strings.Lines(string(story)) {
		fmt.Print("  ", line)
	}
	return err
}
