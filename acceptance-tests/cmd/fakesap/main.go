// Command fakesap serves a fake Customer Data Cloud site and a fake BW system on one loopback port.
//
// When it is ready it prints its base URL, alone on a line. POST /fake/change changes data in both
// systems and moves their clocks on.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"airbyte-sap/acceptance-tests/fake/bw"
	"airbyte-sap/acceptance-tests/fake/tenant"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "fakesap:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("fakesap", flag.ContinueOnError)
	flags.SetOutput(stderr)
	address := flags.String("listen", "127.0.0.1:8480", "loopback `address`; port 0 picks a free one")
	accounts := flags.Uint("accounts", 1000, "accounts in the Customer Data Cloud site")
	rows := flags.Uint("rows", 5000, "rows in the BW cube")
	seed := flags.Uint64("seed", 1, "seed of the generated data")
	configs := flags.String("configs", "", "write customer-data-cloud.json and bw.json into this `directory`")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see -help", flags.Arg(0))
	}
	local, err := loopback(*address)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", local)
	if err != nil {
		return fmt.Errorf("%w; choose another address with -listen", err)
	}
	defer listener.Close()

	baseURL := "http://" + listener.Addr().String()
	if *configs != "" {
		if err := writeConfigs(*configs, baseURL); err != nil {
			return fmt.Errorf("write configs: %w", err)
		}
	}
	server := &http.Server{
		Handler:           &systems{site: tenant.Demo(*seed, int(*accounts)), warehouse: bw.Demo(*seed, int(*rows))},
		ReadHeaderTimeout: time.Minute,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	fmt.Fprintln(stdout, baseURL)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// loopback refuses any other address, because the fakes' credentials are public. It looks up no name.
func loopback(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if err != nil || !net.ParseIP(host).IsLoopback() {
		return "", fmt.Errorf("-listen %q is not a loopback address with a port, such as 127.0.0.1:8480", address)
	}
	return net.JoinHostPort(host, port), nil
}
