package source

import (
	"context"
	"log/slog"
)

// logHandler turns slog's records into LOG messages: "group: message key=value".
type logHandler struct {
	w              *writer
	prefix, suffix string
}

func (h *logHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo
}

func (h *logHandler) Handle(_ context.Context, r slog.Record) error {
	text := h.prefix + r.Message + h.suffix
	r.Attrs(func(a slog.Attr) bool {
		text += " " + a.String()
		return true
	})
	// Airbyte drops a line whose level it does not know, such as slog's "WARN+1".
	level := "INFO"
	switch {
	case r.Level >= slog.LevelError:
		level = "ERROR"
	case r.Level >= slog.LevelWarn:
		level = "WARN"
	}
	h.w.logLine(level, text)
	return nil
}

func (h *logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	next := *h
	for _, a := range attrs {
		next.suffix += " " + a.String()
	}
	return &next
}

func (h *logHandler) WithGroup(name string) slog.Handler {
	next := *h
	next.prefix += name + ": "
	return &next
}
