// Package shared finds the third-party schemas and recordings that tests read in place. They lie
// beside the checkout, because their licences keep them out of it.
package shared

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Locate returns the path of a file or folder under ../shared, and an error if it is absent.
func Locate(name string) (string, error) {
	_, here, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(here), "..", "..", "..", "shared", filepath.FromSlash(name))
	_, err := os.Stat(path)
	return path, err
}

// Required reports whether absent material is a failure, as it is in CI.
func Required() bool { return os.Getenv("CI") != "" }

// Path is Locate for a test that cannot run without the file: it skips the test, or fails it in CI.
func Path(tb testing.TB, name string) string {
	tb.Helper()
	path, err := Locate(name)
	if err != nil && Required() {
		tb.Fatalf("CI needs the shared material beside the checkout: %v", err)
	}
	if err != nil {
		tb.Skipf("no shared material beside the checkout: %v", err)
	}
	return path
}
