package source_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"airbyte-sap/protocol/failure"
	"airbyte-sap/protocol/source"
)

func TestAStreamsMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		catalog := `{"streams":[{"stream":{"name":"a\"b","namespace":"n","json_schema":{"properties":{"id":{}}}},"sync_mode":"incremental","destination_sync_mode":"append_dedup"}]}`
		r := toy{read: func(_ context.Context, req source.ReadRequest, out *source.Output) error {
			if !req.Incremental || !req.Deduplicated || !req.Selected("id") || req.Selected("at") {
				t.Errorf("request = %+v", req)
			}
			out.Expect(10)
			out.RateLimited(time.UnixMilli(5))
			batch := out.Batch()
			return errors.Join(batch.Add([]byte(`{"id":1.10}`)), batch.Add([]byte(`{"id":null}`), "id"), batch.Flush(), out.Checkpoint(position{1, 7}))
		}}.run(t, job{"read", "--config", goodConfig, "--catalog", catalog})

		const stream, now = `"name":"a\"b","namespace":"n"`, `"emitted_at":946684800000`
		status := func(rest string) string {
			return `{"type":"TRACE","trace":{"type":"STREAM_STATUS",` + now + `,"stream_status":{"stream_descriptor":{` + stream + `},"status":` + rest + `}}}`
		}
		want := []string{
			status(`"STARTED"`),
			status(`"RUNNING","reasons":[{"type":"RATE_LIMITED","rate_limited":{"quota_reset":5}}]`),
			`{"type":"LOG","log":{"level":"WARN","message":"a\"b: Column id has values that do not fit its type. They arrive as null, and _airbyte_meta marks those rows."}}`,
			status(`"RUNNING"`),
			`{"type":"TRACE","trace":{"type":"ESTIMATE",` + now + `,"estimate":{` + stream + `,"type":"STREAM","row_estimate":10,"byte_estimate":110}}}`,
			`{"type":"RECORD","record":{"stream":"a\"b","namespace":"n",` + now + `,"data":{"id":1.10}}}`,
			`{"type":"RECORD","record":{"stream":"a\"b","namespace":"n",` + now + `,"data":{"id":null},"meta":{"changes":[{"field":"id","change":"NULLED","reason":"SOURCE_SERIALIZATION_ERROR"}]}}}`,
			`{"type":"STATE","state":{"type":"STREAM","stream":{"stream_descriptor":{` + stream + `},"stream_state":{"version":1,"at":7}},"sourceStats":{"recordCount":2.0}}}`,
			`{"type":"LOG","log":{"level":"INFO","message":"a\"b: Finished: 2 rows in 0s"}}`,
			status(`"COMPLETE"`), "",
		}
		if diff := cmp.Diff(want, strings.Split(r.stdout, "\n")); diff != "" || r.code != 0 {
			t.Errorf("exit code %d (-want +got):\n%s", r.code, diff)
		}
	})
}

// story shortens the records and states of a read.
func (r result) story() string {
	var parts []string
	for line := range strings.Lines(r.stdout) {
		switch m := gjson.Parse(line); m.Get("type").Str {
		case "RECORD":
			parts = append(parts, m.Get("record.stream").Str)
		case "STATE":
			s := m.Get("state")
			parts = append(parts, fmt.Sprintf("%s@%d/%d", s.Get("stream.stream_descriptor.name"), s.Get("stream.stream_state.at").Int(), s.Get("sourceStats.recordCount").Int()))
		}
	}
	return strings.Join(parts, " ")
}

func TestTheWriterRepeatsTheSafeStateOfTheStreamThatItLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := toy{read: func(_ context.Context, req source.ReadRequest, out *source.Output) error {
			if req.Stream == "b" {
				time.Sleep(time.Second)
			}
			err := write(out, 2)
			time.Sleep(2 * time.Second)
			return errors.Join(err, write(out, 1), out.Checkpoint(position{1, 9}), write(out, 1))
		}}.run(t, append(readJob("a", "b"), "--state", saved("a", `{"at":7}`)))
		if got, want := r.story(), "a a a@7/2 b b b@0/2 a a@9/1 a a@9/1 b b@9/1 b b@9/1"; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

func TestAStreamWithNothingNewStillEmitsItsState(t *testing.T) {
	if got := resumer.run(t, append(readJob("a"), "--state", saved("a", `{"at":7}`))).story(); got != "a@7/0" {
		t.Errorf("got %s", got)
	}
}

func TestOneStreamsFailureLeavesTheOthersToFinish(t *testing.T) {
	for failureType, fail := range map[string]func() error{
		"config_error":    func() error { return failure.Config("No").Fix("Mend it.") },
		"transient_error": func() error { return failure.Transient("No").Fix("Wait.") },
		"system_error":    func() error { panic("bug") },
	} {
		synctest.Test(t, func(t *testing.T) {
			r := toy{read: func(_ context.Context, req source.ReadRequest, out *source.Output) error {
				if req.Stream == "bad" {
					return errors.Join(write(out, 1), fail())
				}
				time.Sleep(time.Second)
				return write(out, 1)
			}}.run(t, readJob("bad", "good"))
			r.wantFailure(t, failureType, "Stream bad: ")
			if got := r.story(); got != "bad bad@0/1 good good@0/1" {
				t.Errorf("got %s", got)
			}
			wantWords(t, r.text("trace.stream_status"), `"bad"},"status":"INCOMPLETE"`, `"good"},"status":"COMPLETE"`)
			wantWords(t, r.text("trace.error.stream_descriptor.name"), "bad")
		})
	}
}

func TestNoMoreStreamsRunAtOnceThanTheSourceAllows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		toy{read: func(context.Context, source.ReadRequest, *source.Output) error {
			time.Sleep(time.Second)
			return nil
		}}.run(t, readJob("a", "b", "c", "d"))
		if got := time.Since(began); got != 2*time.Second {
			t.Errorf("four streams of a second, three at once, took %s of virtual time", got)
		}
	})
}

func endless(batches *atomic.Int64) toy {
	return toy{read: func(ctx context.Context, _ source.ReadRequest, out *source.Output) error {
		for ctx.Err() == nil {
			if err := write(out, 1); err != nil {
				return err
			}
			batches.Add(1)
			time.Sleep(time.Millisecond)
		}
		return ctx.Err()
	}}
}

func TestASignalEndsTheReadAsTransient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		endless(new(atomic.Int64)).runWith(ctx, t, readJob("a"), io.Discard).wantFailure(t, "transient_error", "stopped", "resumes")
	})
}

func TestAClosedStdoutEndsTheRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := endless(new(atomic.Int64)).runWith(t.Context(), t, readJob("a"), writerFunc(func([]byte) error { return syscall.EPIPE }))
		if r.code != 1 {
			t.Errorf("exit code %d", r.code)
		}
		wantWords(t, r.stderr, "Cannot write to stdout", "run the sync again")
	})
}

func TestAStuckDestinationHoldsTheReadBackAndASignalStillEndsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		var batches atomic.Int64
		stuck := writerFunc(func([]byte) error {
			<-t.Context().Done()
			return io.ErrClosedPipe
		})
		if r := endless(&batches).runWith(ctx, t, readJob("a"), stuck); r.code != 1 || batches.Load() > 4 {
			t.Errorf("exit code %d after %d batches", r.code, batches.Load())
		}
	})
}

func TestProgressIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := toy{read: func(_ context.Context, _ source.ReadRequest, out *source.Output) error {
			err := write(out, 50)
			time.Sleep(15 * time.Second)
			out.Expect(200)
			time.Sleep(10 * time.Second)
			return err
		}}.run(t, readJob("a"))
		want := "a: 50 rows so far, 5 rows/s | a: 50 of about 200 rows, 2 rows/s, about 1m0s left | a: Finished: 50 rows in 25s"
		if got := r.text("log.message"); got != want {
			t.Errorf("got %s", got)
		}
	})
}

func TestALargeBatchFlushesItself(t *testing.T) {
	writes := 0
	r := toy{read: func(_ context.Context, _ source.ReadRequest, out *source.Output) error { return write(out, 10_000) }}.
		runWith(t.Context(), t, readJob("a"), writerFunc(func(p []byte) error {
			if strings.HasPrefix(string(p), `{"type":"RECORD"`) {
				writes++
			}
			return nil
		}))
	if ids := r.all("record.data.id"); len(ids) != 10_000 || ids[9_999] != "9999" || writes != 4 {
		t.Errorf("%d records in %d writes", len(ids), writes)
	}
}
