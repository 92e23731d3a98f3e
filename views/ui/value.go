package ui

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"remit/internal/access/catalog"
	"remit/models"
)

func Numeric(column *catalog.Column) bool {
	return column.Type.Is().Numeric
}

// ColumnLabel is a column's name for people. A reference loses its _uid.
func ColumnLabel(column *catalog.Column) string {
	if column.Type == catalog.TypeReference {
		return catalog.Words(column.Thing())
	}
	return catalog.Words(column.Name)
}

func Clock(ctx context.Context, at time.Time) string {
	return at.In(FrameOf(ctx).Zone).Format("2006-01-02 15:04:05 MST")
}

// timestamp writes a cell in the viewer's zone, with all the precision that it has.
func timestamp(ctx context.Context, text string) string {
	at, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		return text
	}
	return at.In(FrameOf(ctx).Zone).Format("2006-01-02 15:04:05.999999 MST")
}

// Age says when something was or will be: in minutes within the last hour, and else by the viewer's clock.
func Age(ctx context.Context, at time.Time) string {
	at, now := at.In(FrameOf(ctx).Zone), time.Now().In(FrameOf(ctx).Zone)
	if since := now.Sub(at); since >= 0 && since < time.Minute {
		return "just now"
	} else if since >= 0 && since < time.Hour {
		return strconv.Itoa(int(since.Minutes())) + " min ago"
	}
	for i, day := range []string{"yesterday", "today", "tomorrow"} {
		if at.Format(time.DateOnly) == now.AddDate(0, 0, i-1).Format(time.DateOnly) {
			return day + at.Format(" 15:04")
		}
	}
	if at.Year() == now.Year() {
		return at.Format("2 Jan 15:04")
	}
	return at.Format("2 Jan 2006 15:04")
}

// hues is how many colours the values of an enum take turns in.
const hues = 6

// hue gives each of an enum's values a colour of its own, which says nothing of good or bad.
func hue(column *catalog.Column, value string) string {
	return "hue-" + strconv.Itoa(max(0, slices.Index(column.Values, value))%hues)
}

// Indented lays JSON out for reading. What is not JSON stays as it is.
func Indented(text string) string {
	var out bytes.Buffer
	if json.Indent(&out, []byte(text), "", "  ") != nil {
		return text
	}
	return out.String()
}

// tone is the colour that goes with a risk, a status or a state.
func tone[T ~string](word T) string {
	switch string(word) {
	case string(models.High), string(models.Refused), string(models.Failed), string(models.Unknown), "disabled", string(catalog.Delete):
		return "bad"
	case string(models.Moderate), string(models.Pending), string(models.Running), "waiting", "paused", "invited", string(catalog.Update):
		return "warn"
	case string(models.Executed), string(models.Completed), string(models.Delivered), "active", string(catalog.Create):
		return "good"
	}
	return ""
}
