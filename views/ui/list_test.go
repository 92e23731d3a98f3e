package ui_test

import (
	"fmt"
	"io"
	"net/url"
	"testing"

	"remit/internal/platform/expect"
	"remit/views/ui"
	vt "remit/views/viewtest"
)

func TestPagedShowsSomePageWhateverIsAsked(t *testing.T) {
	for page, want := range map[string]string{"": "[1 2]", "2": "[3 4]", "3": "[5]", "4": "[5]", "-1": "[1 2]", "x": "[1 2]", "99999999999999999999": "[5]"} {
		shown, _ := ui.Paged(vt.At("/?page="+page), []int{1, 2, 3, 4, 5}, 2)
		expect.SameList(t, []string{fmt.Sprint(shown)}, want)
	}
	none, paging := ui.Paged(vt.At("/?page=2"), []int{}, 2)
	expect.SameList(t, []string{fmt.Sprint(none), vt.Render(vt.At("/"), t, ui.Pager(paging)).Text()}, "[]", "")
}

func TestAFilterBarKeepsTheSortAndDropsThePlace(t *testing.T) {
	field := ui.Form{Values: url.Values{"agent": {"a"}}}.Field(ui.Text, "agent", "Agent")
	bar := vt.Render(vt.At("/log?agent=a&sort=b&cursor=c&page=2"), t, ui.FilterBar(field))
	expect.SameList(t, bar.Attrs("input", "name"), "agent", "sort")
	expect.SameList(t, bar.Attrs("a", "href"), "/log?sort=b")
}

func TestAnIconThatIsNotVendoredFailsThePage(t *testing.T) {
	if len(vt.Render(vt.At("/"), t, ui.Icon("inbox")).All("path")) == 0 || ui.Icon("nothing").Render(t.Context(), io.Discard) == nil {
		t.Error("want inbox drawn, and nothing refused")
	}
}
