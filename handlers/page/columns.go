package page

import (
	"maps"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/internal/platform/fault"
	"remit/views/ui"
)

// columnID is the id and type of the input's column, which the form sends back so that a rename can be followed.
// It is empty for an input that is for no column.
func (l leaf) columnID() string {
	if !l.inRow || l.schema.Column == nil {
		return ""
	}
	return strconv.Itoa(int(l.schema.Column.ID)) + " " + string(l.schema.Column.Type)
}

// followColumns moves what was typed for a column to the name that the column has now. It fails if something was typed
// for one that has since been dropped or retyped.
func (a Arguments) followColumns(c echo.Context) error {
	typed, sent := Posted(c), maps.Clone(Posted(c))
	rowOf := func(name string) string { return name[:strings.LastIndex(name, ".")+1] }
	names := map[string]string{}
	for _, l := range a.leaves() {
		name := a.Prefix + l.name()
		names[rowOf(name)+l.columnID()] = name
	}
	moves, lost := map[string]string{}, map[string]string{}
	for key := range sent {
		old, isColumn := strings.CutPrefix(key, ui.ColumnPrefix)
		now := names[rowOf(old)+sent.Get(key)]
		if !isColumn || !strings.HasPrefix(old, a.Prefix) || now == old {
			continue
		}
		if now != "" {
			moves[old] = now
		} else if !same(sent[old], sent[ui.WasPrefix+old]) {
			lost[old] = "was dropped or given another type while this form was open, so nothing was saved. You typed: " + unixLines(sent.Get(old))
		}
		for _, prefix := range []string{"", ui.WasPrefix, ui.ColumnPrefix} {
			typed.Del(prefix + old)
		}
	}
	for old, now := range moves {
		for _, prefix := range []string{"", ui.WasPrefix, ui.ColumnPrefix} {
			if sent.Has(prefix + old) {
				typed[prefix+now] = sent[prefix+old]
			}
		}
	}
	if len(lost) == 0 {
		return nil
	}
	for name := range lost {
		typed[name] = sent[name] // a retyped column's new input shows it
	}
	return &fault.Error{Code: fault.Conflict, Message: "The table has changed meanwhile.", Fields: lost}
}
