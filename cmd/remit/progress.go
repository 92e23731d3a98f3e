package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"remit/internal/apps/importer"
)

// meter shows how far an import has come: at a terminal on one line that it rewrites, and elsewhere by a line a second.
// A small file gets no report at all.
type meter struct {
	out      io.Writer
	terminal bool
	last     time.Time
	phase    importer.Phase
	shown    bool
}

const (
	barWidth  = 20
	clearLine = "\r\x1b[K"
)

func (m *meter) show(progress importer.Progress) {
	gap := time.Second
	if m.terminal && m.shown {
		gap /= 10
	}
	if time.Since(m.last) < gap && (progress.Phase == m.phase || !m.shown && progress.Total <= 50_000) {
		return
	}
	m.last, m.phase, m.shown = time.Now(), progress.Phase, true
	if !m.terminal {
		fmt.Fprintln(m.out, progress)
		return
	}
	fmt.Fprint(m.out, clearLine, progress)
	if percent := progress.Percent(); percent > 0 {
		fmt.Fprintf(m.out, " [%-*s] %d%%", barWidth, strings.Repeat("#", percent*barWidth/100), percent)
	}
}

// end makes way for the report.
func (m *meter) end() {
	if m.terminal && m.shown {
		fmt.Fprint(m.out, clearLine)
	}
}
