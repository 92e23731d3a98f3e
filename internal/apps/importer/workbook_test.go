package importer

import (
	"strconv"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

type tab struct {
	name string
	rows [][]any
}

// workbook returns the content of a workbook with an empty sheet, and then tabs.
func (s *shop) workbook(tabs ...tab) string {
	s.Helper()
	book := excelize.NewFile()
	defer book.Close()
	for _, tab := range tabs {
		_, err := book.NewSheet(tab.name)
		s.must(err)
		for i, row := range tab.rows {
			s.must(book.SetSheetRow(tab.name, "A"+strconv.Itoa(i+1), &row))
		}
	}
	content, err := book.WriteToBuffer()
	s.must(err)
	return content.String()
}

func orders(customer string) tab {
	return tab{"Open Orders", [][]any{{"Customer", "Total"}, {"Acme", 12.5}, {customer, 7}}}
}

func customers() tab {
	return tab{"Customers", [][]any{{"Name", "City"}, {"Acme", "Oslo"}, {"Birch", "Rome"}}}
}

func TestEachSheetBecomesATable(t *testing.T) {
	s := newShop(t)
	report, err := s.run(Job{Path: s.save(s.workbook(orders("Birch"), customers()))})
	s.must(err)
	if len(report.Tables) != 2 {
		t.Errorf("got %v", report.Tables)
	}
	s.expect("SELECT city, total FROM app.open_orders JOIN app.customers ON name = customer ORDER BY 1", "Oslo|12.5 / Rome|7")
	s.expect("SELECT summary FROM remit.actions WHERE tool = 'admin.import'", "import 4 rows into 2 tables from March Data.csv")
}

func TestANewAppComesWholeOrNotAtAll(t *testing.T) {
	s := newShop(t)
	job := Job{NewApp: &catalog.App{Slug: "sales", Name: "Sales"}, Path: s.save(s.workbook(orders("Nobody"), customers())), Targets: []Target{
		{Sheet: "Open Orders", Create: true, Columns: map[string]Override{"customer": {MatchTable: "customers"}}},
		{Sheet: "Customers", Create: true},
	}}
	if _, err := s.run(job); err == nil || !strings.HasPrefix(err.Error(), `sheet "Open Orders", line 3, column "Customer": no row of customers`) {
		t.Errorf("got %v", err)
	}
	s.expect("SELECT slug FROM remit.apps", "shop")

	job.Path = s.save(s.workbook(orders("Birch"), customers()))
	report, err := s.run(job)
	s.must(err)
	s.app = report.App
	s.expect("SELECT city, total FROM app.open_orders JOIN app.customers c ON c.uid = customer_uid ORDER BY 1", "Oslo|12.5 / Rome|7")
}

func TestChoosingASheet(t *testing.T) {
	s := newShop(t)
	both := s.workbook(orders("Birch"), customers())
	s.refuses(both, Target{Table: "a", Create: true}, fault.Invalid, "say which with --sheet")
	s.refuses(both, Target{Table: "a", Create: true, Sheet: "Costumers"}, fault.NotFound, "Customers")
	withNotes := s.workbook(tab{"Notes", [][]any{{"Read me"}, {"Ask Ann."}}}, customers())
	for _, report := range []TableReport{
		s.imports(both, Target{Table: "named", Create: true, Sheet: "Customers"}),
		s.imports(both, Target{Table: "customers", Create: true}),
		s.imports(withNotes, Target{Table: "beside_notes", Create: true}),
	} {
		s.expect("SELECT city FROM app."+report.Table+" ORDER BY 1", "Oslo / Rome")
	}
}
