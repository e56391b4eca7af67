// Command bench measures the built connectors on loopback: what a row costs when SAP is fast, and
// what the lanes and workers gain when it is slow. It prints the tables of docs/performance.md.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
)

func main() {
	b := bench{}
	flag.StringVar(&b.bin, "bin", "bin", "the `folder` that make build fills")
	flag.IntVar(&b.rows, "rows", 200_000, "rows in each run with a fast SAP")
	flag.IntVar(&b.runs, "runs", 5, "runs of which the median counts")
	only := flag.String("only", "", "measure only with a `fast` or a slow SAP")
	baseline := flag.String("baseline", "", "internal: run as this baseline on the addresses that stdin lists")
	flag.Parse()

	var err error
	if *baseline != "" {
		err = runBaseline(*baseline)
	} else {
		err = b.run(*only)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

type bench struct {
	bin, scratch string
	rows, runs   int
}

func (b bench) run(only string) (err error) {
	if b.scratch, err = os.MkdirTemp("", "airbyte-sap-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	fmt.Printf("%s on %s/%s, %d cores\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if only != "slow" {
		err = b.fast()
	}
	if only != "fast" && err == nil {
		err = b.slow()
	}
	return err
}
