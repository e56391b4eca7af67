package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// job is a process whose stdout goes through a pipe to a destination that only counts.
type job struct {
	command func() *exec.Cmd
	// lines is the least number of lines that show the job did its work.
	lines int
	// pause slows the destination, after each read.
	pause time.Duration
}

type measurement struct {
	elapsed, cpu time.Duration
	peakMiB      float64
}

// connector prepares a read of the given streams.
func (b bench) connector(name, config, streams string, rows int) (job, error) {
	dir, err := os.MkdirTemp(b.scratch, "")
	if err != nil {
		return job{}, err
	}
	program, configFile, catalogFile := filepath.Join(b.bin, name), filepath.Join(dir, "config.json"), filepath.Join(dir, "catalog.json")
	if err := os.WriteFile(configFile, []byte(config), 0o600); err != nil {
		return job{}, err
	}
	describe := exec.Command(program, "catalog", "--config", configFile, "--streams", streams)
	describe.Stderr = os.Stderr
	catalog, err := describe.Output()
	if err != nil {
		return job{}, fmt.Errorf("%s: %w", program, err)
	}
	read := func() *exec.Cmd {
		return exec.Command(program, "read", "--config", configFile, "--catalog", catalogFile)
	}
	return job{command: read, lines: rows}, os.WriteFile(catalogFile, catalog, 0o600)
}

func (j job) run() (m measurement, err error) {
	cmd := j.command()
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return m, err
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return m, err
	}
	buffer, lines, sampled := make([]byte, 1<<20), 0, time.Time{}
	for err == nil {
		var n int
		n, err = stdout.Read(buffer)
		lines += bytes.Count(buffer[:n], []byte("\n"))
		if time.Since(sampled) > 10*time.Millisecond {
			m.peakMiB, sampled = max(m.peakMiB, peakMiB(cmd.Process.Pid)), time.Now()
		}
		time.Sleep(j.pause)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if err := cmp.Or(cmd.Wait(), err); err != nil {
		return m, fmt.Errorf("%s: %w", cmd, err)
	}
	if lines < j.lines {
		return m, fmt.Errorf("%s printed %d lines for %d rows", cmd, lines, j.lines)
	}
	m.elapsed, m.cpu = time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	return m, nil
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peakMiB is 0 outside Linux. The peak that wait reports would include this process's own memory.
func peakMiB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := highWaterMark.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kB, _ := strconv.ParseFloat(string(match[1]), 64)
	return kB / 1024
}

// medians returns each job's run with the median time, and the highest peak of its runs. The jobs
// take turns, so that a machine whose speed drifts treats them alike.
func medians(runs int, jobs ...job) ([]measurement, error) {
	all := make([][]measurement, len(jobs))
	for range runs {
		for i, j := range jobs {
			m, err := j.run()
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], m)
		}
	}
	middle := make([]measurement, len(jobs))
	for i, measured := range all {
		slices.SortFunc(measured, func(a, b measurement) int { return cmp.Compare(a.elapsed, b.elapsed) })
		middle[i] = measured[runs/2]
		middle[i].peakMiB = slices.MaxFunc(measured, func(a, b measurement) int { return cmp.Compare(a.peakMiB, b.peakMiB) }).peakMiB
	}
	return middle, nil
}
