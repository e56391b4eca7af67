package source

import (
	"os"
	"syscall"
)

// widen lets a pipe take whole batches. At its usual 64 KiB, the two ends wake each other four
// times for each. For anything but a pipe, or past the system's limit, it fails and changes nothing.
func widen(pipe *os.File) {
	_, _, _ = syscall.Syscall(syscall.SYS_FCNTL, pipe.Fd(), syscall.F_SETPIPE_SZ, 4*batchBytes)
}
