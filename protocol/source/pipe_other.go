//go:build !linux

package source

import "os"

// widen has nothing to do where a pipe's size is fixed.
func widen(*os.File) {}
