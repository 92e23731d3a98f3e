package fault

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"remit/internal/platform/expect"
)

func TestOnlyAnErrorOfThisPackageIsShown(t *testing.T) {
	private := errors.New("password=hunter2")
	for _, c := range []struct {
		err  error
		code Code
	}{
		{private, Internal},
		{fmt.Errorf("with hunter2: %w", &Error{Code: Conflict, Message: "It clashes.", Cause: private}), Conflict},
		{errors.Join(private, (&Error{Code: Forbidden, Message: "no", Cause: private}).At("uid")), Forbidden},
	} {
		shown := From(c.err)
		encoded, err := json.Marshal(shown)
		expect.NoError(t, err)
		expect.Lacks(t, string(encoded)+shown.Error(), "hunter2")
		expect.Same(t, shown.Code, c.code)
		expect.Same(t, errors.Is(shown, private), true)
		expect.Same(t, Is(c.err, c.code), c.code != Internal)
	}
}

// A held action that meets a transient error keeps waiting. Any other fails it.
func TestWhichErrorsMayPass(t *testing.T) {
	for code, want := range map[Code]bool{
		Internal: true, Unavailable: true, RateLimited: true,
		Unauthorized: false, Forbidden: false, NotFound: false, Conflict: false, Stale: false, TooLarge: false, Invalid: false, Upstream: false, NotConfigured: false,
	} {
		expect.Same(t, fmt.Sprint(code, New(code, "").Transient()), fmt.Sprint(code, want))
	}
}

func TestMovingAnErrorKeepsItsCodeAndLeavesTheOriginal(t *testing.T) {
	clash := New(Conflict, "100%% is taken").At("values.number")
	for _, c := range []struct {
		moved *Error
		path  string
	}{
		{clash.Under("steps.1"), "steps.1.values.number"}, {clash.Within("values", "set"), "set.number"}, {clash.Within("rows", "set"), "values.number"}, {clash, "values.number"},
	} {
		expect.Same(t, c.moved.Code, Conflict)
		expect.Same(t, c.moved.Message, c.path+": 100% is taken")
		expect.Same(t, fmt.Sprint(c.moved.Fields), "map["+c.path+":100% is taken]")
	}
}

func TestProblemsKeepTheFirstForEachPathAndTheFirst20Paths(t *testing.T) {
	var problems Problems
	problems.Take("fine", nil)
	expect.NoError(t, problems.Err())

	problems.Add("b", "first")
	problems.Add("b", "second")
	problems.Take("a", errors.New("50% off"))
	problems.Take("", Field("c", "bare"))
	problems.Take("d", Field("e", "nested"))
	expect.Same(t, problems.Err().Error(), "b: first; a: 50% off; c: bare; d.e: nested")
	expect.Same(t, problems.Full(), false)

	for i := range 1000 {
		problems.Add(fmt.Sprint("rows.", i), "bad")
	}
	expect.Same(t, len(From(problems.Err()).Fields), 20)
	expect.Same(t, problems.Full(), true)
}

func TestShortenCountsCharactersAndMakesTextSafeToStore(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "abc": "abc", "abcd": "abc…", "é😀é": "é😀é", "é😀é😀": "é😀é…", "a\x00b": "a\uFFFDb", "a\xffb": "a\uFFFDb", "ab\xf0\x9f": "ab\uFFFD…",
	} {
		expect.Same(t, Shorten(text, 3), want)
		expect.Same(t, CheckText("note", text, 3) == nil, text == want && text != "")
	}
	expect.Error(t, CheckText("note", " \n", 3), "note: must be text of 1 to 3")
	expect.Same(t, Quote("a\n\"b"), `"a\n\"b"`)
	expect.Same(t, len(Quote(strings.Repeat("x", 1<<20))) < 100, true)
}

func TestHint(t *testing.T) {
	few := []string{"amount", "due_date", "UnitPrice"}
	for _, c := range []struct {
		name  string
		known []string
		want  string
	}{
		{"amonut", few, `; did you mean "amount"?`},
		{"unit_price", few, `; did you mean "UnitPrice"?`},
		{"due", few, `; did you mean "due_date"?`},
		{"du", few, "; use one of amount, due_date, UnitPrice"},
		{"vendor", few, "; use one of amount, due_date, UnitPrice"},
		{"notes", []string{"nodes_", "note"}, `; did you mean "note"?`},
		{"categories", []string{"category"}, `; did you mean "category"?`},
		{"vendor_id", []string{"vendor_uid", "sender_uid"}, `; did you mean "vendor_uid"?`},
		{"firstname", []string{"first_name", "last_name"}, `; did you mean "first_name"?`},
		// Each of these would be another question.
		{"customer_id", []string{"store_id"}, "; use one of store_id"},
		{"sum_amount", []string{"amount"}, "; use one of amount"},
		{"amount", []string{"tax_amount"}, "; use one of tax_amount"},
		{"min_price", []string{"max_price"}, "; use one of max_price"},
		{"paid", []string{"unpaid"}, "; use one of unpaid"},
		{"rate", []string{"date"}, "; use one of date"},
		{"payer", []string{"payee"}, "; use one of payee"},
		{"sales_2024", []string{"sales_2025"}, "; use one of sales_2025"},
		{"closed", []string{"closed_at", "closed_on"}, "; use one of closed_at, closed_on"},
		{"name", strings.Fields(strings.Repeat("x ", 21) + "first_name last_name"), "; among the known names are first_name, last_name"},
		{"vendor", nil, ""},
		{"vendor", strings.Fields(strings.Repeat("x ", 21)), ""},
	} {
		expect.Same(t, Hint(c.name, c.known), c.want)
	}
}
