package appedit

import (
	"slices"
	"strings"

	"remit/handlers/page"
	"remit/internal/access/catalog"
)

// KeepUntouched gives a column that was read from a form the stored default and values, unless the person changed
// them. An app file can say what the form cannot: an empty default, outer spaces, or a value with the separator in it.
func KeepUntouched(typed, stored *catalog.Column, separator string) {
	if stored == nil || typed.Type != stored.Type {
		return
	}
	if page.OrEmpty(typed.Default) == strings.TrimSpace(page.OrEmpty(stored.Default)) {
		typed.Default = stored.Default
	}
	if slices.Equal(typed.Values, page.SplitList(strings.Join(stored.Values, separator), separator)) {
		typed.Values = stored.Values
	}
}
