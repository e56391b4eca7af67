// Command acceptance, built as sap-acceptance, runs the acceptance suite against a real SAP system.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"airbyte-sap/acceptance-tests/platform"
	"airbyte-sap/acceptance-tests/suite"
	"airbyte-sap/internal/version"
)

const usage = `Usage: sap-acceptance --connector PROGRAM --config FILE [options]

Runs the acceptance suite against your own SAP system. It only reads, several times over.
Its report holds no secret of the config. Exit code: 0 passed, 1 failed, 2 wrong usage.

`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var live suite.Live
	flags := flag.NewFlagSet("sap-acceptance", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	connector := flags.String("connector", "", "the connector's `program`, such as bin/source-sap-bw")
	config := flags.String("config", "", "the connector's config `file`")
	flags.Func("streams", "comma-separated `names` of the streams to read (default all, if there are at most 10)", appendNames(&live.Streams))
	flags.Func("subscribe", "comma-separated `names` of BW streams to read incrementally too. On SAP's delta queue this starts\n"+
		"a subscription, and ends the one that the same SAP user already has on that InfoProvider", appendNames(&live.Subscribe))
	flags.IntVar(&live.MaxRecords, "max-records", 50000, "stop each read after this `number` of records")
	showVersion := flags.Bool("version", false, "print the version")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case *showVersion:
		fmt.Fprintln(stdout, "sap-acceptance", version.Number())
		return 0
	case *connector == "" || *config == "" || live.MaxRecords < 1 || flags.NArg() > 0:
		flags.Usage()
		return 2
	}
	program, err := exec.LookPath(*connector)
	if err == nil {
		live.Config, err = readConfig(*config)
	}
	if err != nil {
		fmt.Fprintln(stderr, "sap-acceptance:", err)
		return 2
	}

	count := map[suite.Verdict]int{}
	live.Run(ctx, platform.Binary{Path: program}, func(o suite.Outcome) {
		count[o.Verdict]++
		fmt.Fprintln(stdout, o)
	})
	fmt.Fprintf(stdout, "%d passed, %d failed, %d skipped\n", count[suite.Pass], count[suite.Fail], count[suite.Skip])
	if count[suite.Fail] > 0 || ctx.Err() != nil {
		return 1
	}
	return 0
}

func appendNames(names *[]string) func(string) error {
	return func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			if name = strings.TrimSpace(name); name != "" {
				*names = append(*names, name)
			}
		}
		return nil
	}
}

// readConfig refuses a file in which the suite could not find the secrets that it must hide.
func readConfig(path string) ([]byte, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	config, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err == nil {
		err = json.Unmarshal(config, new(struct{}))
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s is not valid JSON: see line %d", path, 1+strings.Count(string(config[:syntax.Offset]), "\n"))
	}
	if err != nil {
		return nil, fmt.Errorf("%s does not hold a JSON object", path)
	}
	return config, nil
}
