// Package version holds the one version number of the binaries, image labels and metadata.
package version

import (
	_ "embed"
	"strings"
)

//go:embed VERSION
var file string

// Number returns the release's version, such as 1.2.3.
func Number() string { return strings.TrimSpace(file) }
