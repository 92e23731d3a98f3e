package capability

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func shop() corpus {
	return corpus{documents: slices.Concat(
		tableTools("invoices", []string{"amount", "due_date"}),
		tableTools("employees", []string{"name", "salary"}),
		tableTools("settlements", []string{"amount"}),
	)}
}

func TestFirstMatch(t *testing.T) {
	c := shop()
	index := NewIndex(c.documents)
	for query, want := range map[string]string{
		"get rid of a bill":                 "invoices_delete",
		"throw that old bill away":          "invoices_delete",
		"add a teammate":                    "employees_create",
		"show the invoices":                 "invoices_list",
		"show the invoice":                  "invoices_get",
		"change a salary":                   "employees_update",
		"delete an invocie":                 "invoices_delete",
		"bill Acme for March":               "invoices_create",
		"don't delete, just list employees": "employees_list",
		"how do I call invoices_update?":    "invoices_update",
	} {
		if got := c.names(index.Search(query, 1, nil)); !slices.Equal(got, []string{want}) {
			t.Errorf("%q: got %v, want %s", query, got, want)
		}
	}
}

func TestNoMatchIsEmpty(t *testing.T) {
	index := NewIndex(shop().documents)
	for _, query := range []string{"", "?!", "the of and", "flurble wozzit", "delete the moon", "\xff\x00", "请问", "sunny in Setlements"} {
		if got := index.Search(query, 5, nil); len(got) != 0 {
			t.Errorf("%q: got %v", query, got)
		}
	}
	if got := NewIndex(nil).Search("list invoices", 5, nil); len(got) != 0 {
		t.Errorf("with no tools: got %v", got)
	}
}

func TestEmbeddingsBlendIn(t *testing.T) {
	c := shop()
	index := NewIndex(c.documents)
	favouring := func(name string, cosine float32) []float32 {
		similarity := slices.Repeat([]float32{0.3}, len(c.documents))
		similarity[slices.IndexFunc(c.documents, func(d Document) bool { return d.Name == name })] = cosine
		return similarity
	}
	for _, test := range []struct {
		name, query string
		similarity  []float32
		want        []string
	}{
		{"finds what no word does", "Mitarbeiter anlegen", favouring("employees_create", 0.7), []string{"employees_create"}},
		{"breaks a tie", "list amounts", favouring("settlements_list", 0.4), []string{"settlements_list"}},
		{"does not overrule clear words", "delete an invoice", favouring("employees_get", 0.7), []string{"invoices_delete"}},
		{"a slight lead is no match", "flurble", favouring("employees_get", 0.35), nil},
		{"NaN is no match", "flurble", favouring("employees_get", float32(math.NaN())), nil},
		{"a wrong length is ignored", "delete an invoice", []float32{1}, []string{"invoices_delete"}},
	} {
		if got := c.names(index.Search(test.query, 1, test.similarity)); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", test.name, got, test.want)
		}
	}
}

func TestAShorterListIsTheStartOfALongerOne(t *testing.T) {
	index, random := NewIndex(shop().documents), rand.New(rand.NewPCG(1, 2))
	pieces := strings.Fields("not to take off invoices Bill ' 's n't 've , . _ 80 the É \xff has paid get rid of list URLs")
	for range 3000 {
		var query strings.Builder
		for range random.IntN(12) {
			query.WriteString(pieces[random.IntN(len(pieces))] + strings.Repeat(" ", random.IntN(3)))
		}
		limit := random.IntN(6)
		all, few := index.Search(query.String(), 100, nil), index.Search(query.String(), limit, nil)
		if !slices.Equal(few, all[:min(limit, len(all))]) {
			t.Fatalf("%q: the first %d are %v, but all are %v", query.String(), limit, few, all)
		}
	}
}

// thousandTools repeats the tuning apps' tools under different prefixes, so that every word has many matches.
func thousandTools(b *testing.B) (documents []Document) {
	apps := readApps(b, "tuning")
	for i := 0; len(documents) < 1000; i++ {
		for _, document := range apps[i%len(apps)].documents {
			document.Name = fmt.Sprintf("app%d_%s", i, document.Name)
			documents = append(documents, document)
		}
	}
	return documents[:1000]
}

func BenchmarkSearch(b *testing.B) {
	index := NewIndex(thousandTools(b))
	for name, query := range map[string]string{
		"short": "get rid of a bill",
		"chatty": "Our accountant emailed me this morning about the year end, and honestly I have been putting it off for weeks. " +
			"Could you dig up the supplier invoices that are still unpaid, so that I can chase the payments before Friday?",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				index.Search(query, 5, nil)
			}
		})
	}
}

func BenchmarkNewIndex(b *testing.B) {
	documents := thousandTools(b)
	for b.Loop() {
		NewIndex(documents)
	}
}
