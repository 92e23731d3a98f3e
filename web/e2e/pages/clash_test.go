package pages

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	"remit/web/webtest"
)

func TestAStaleRowFormDoesNotOverwriteAnEdit(t *testing.T) {
	t.Parallel()
	b := open(t)
	path := invoices + "/rows/" + firstInvoice
	stale := b.clerk().Get(path)
	b.admin.Get(path).Press("Save", "values.notes", "Their\nwords", "values.units", "3").Want(200, "Saved")

	clash := stale.Press("Save", "values.notes", "Mine", "values.amount", "1").
		Want(409, "someone else", "Their version", "words").Marks("values.notes").Holds("values.notes", "Mine").Holds("values.amount", "1").Lacks(hidden()...)
	b.WantValue("Their\nwords", first("notes"))
	b.WantValue("500", first("amount"))

	// Another field, or the same value, is no clash.
	stale.Press("Save", "values.units", "3", "values.received", "2026-03-02T10:00").Want(200, "Saved")
	clash.Press("Save").Want(200, "Saved")
	b.WantValue("Mine", first("notes"))
	b.WantValue("1", first("amount"))
	b.WantValue("3", first("units"))
}

func TestOfRowFormsSavedAtOnceOneWins(t *testing.T) {
	t.Parallel()
	b := open(t)
	form, statuses := b.admin.Get(invoices+"/rows/"+firstInvoice), make([]int, 4)
	var saving sync.WaitGroup
	for i := range statuses {
		saving.Go(func() { statuses[i] = form.Press("Save", "values.units", strconv.Itoa(i)).Status })
	}
	saving.Wait()
	webtest.Same(t, fmt.Sprint(slices.Sorted(slices.Values(statuses))), "[200 409 409 409]")
	b.WantValue(strconv.Itoa(slices.Index(statuses, 200)), first("units"))
}

func TestAStaleBudgetFormDoesNotLiftACap(t *testing.T) {
	t.Parallel()
	b := open(t)
	const path = home + "/agents/night"
	caps := func() (all []string) {
		for _, budget := range b.App("books").Agent("night").Budgets {
			all = append(all, budget.String())
		}
		return all
	}
	none := b.admin.Get(path)
	old := b.admin.Get(path).Press("Set budget", "max", "500").Want(200)
	b.admin.Get(path).Press("Set budget", "max", "5").Want(200)

	none.Press("Set budget", "max", "500").Want(409)
	old.Press("Remove").Want(409)
	clash := old.Press("Set budget", "max", "500").Want(409, "Their version").Marks("max").Holds("max", "500")
	old.Press("Set budget", "max", "2", "per", "hour").Want(200)
	webtest.SameList(t, caps(), "5 rows written per day", "2 rows written per hour")

	clash.Press("Set budget").Want(200)
	webtest.SameList(t, caps(), "500 rows written per day", "2 rows written per hour")
}
