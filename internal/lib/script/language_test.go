package script

import (
	"strings"
	"testing"

	"remit/internal/platform/fault"
)

func wantValues(t *testing.T, values map[string]string) {
	t.Helper()
	pool := newPool(t)
	for expression, want := range values {
		wantResult(t, pool, summerNight(t, handler("return "+expression)), nil, want)
	}
}

func TestArithmeticIsExact(t *testing.T) {
	wantValues(t, map[string]string{
		`0.1 + 0.2`: "0.3",
		`[1.50 * 2, 2 - 0.25, -1.5, 1e3, .5, 2.]`:    "[3.00,1.75,-1.5,1000,0.5,2]",
		`[10 / 4, 10.00 / 4, 6 / 2]`:                 "[2.5,2.50,3]",
		`1 / 3`:                                      "0.3333333333333333333333333333",
		`[-7.5 // 2, -7.5 % 2, 7 // 2]`:              "[-4,0.5,3]",
		`[round(2.5), round(-2.5), round(1.005, 2)]`: "[3,-3,1.01]",
		`[int(-2.9), abs(-2.50), decimal("1.10")]`:   "[-2,2.50,1.10]",
		`[sum([]), sum([1, 0.10, 2]), sum([1], .5)]`: "[0,3.10,1.5]",
		`[bool(0.00), bool(0.01)]`:                   "[false,true]",
		`["%s" % 1.50, "{}".format(1.50), str(1.0)]`: `["1.50","1.50","1.0"]`,
	})
}

func TestDecimalsAndIntsCompareByValue(t *testing.T) {
	wantValues(t, map[string]string{
		`[5 == 5.0, 5.00 == 5, 5 != 5.0, 5.0 == None]`:        "[true,true,false,false]",
		`[5 < 5.1, 5.1 <= 5, 6 > 5.9, 5.0 >= 5]`:              "[true,false,true,true]",
		`9007199254740993 == 9007199254740992.0`:              "false",
		`[5 in [5.0], 5.0 in (1, 5), 5.0 not in [None, 5]]`:   "[true,true,false]",
		`[2.0 in range(3), 2.5 in range(3)]`:                  "[true,false]",
		`[[1, {"a": 2}] == [1.0, {"a": 2.0}], [1] < [1.5]]`:   "[true,true]",
		`[min(2, 1.5, 3), max([2, 1.5]), max(0, -0.1)]`:       "[1.5,2,0]",
		`max([{"a": 1}, {"a": 1.5}], key = lambda r: r["a"])`: `{"a":1.5}`,
		`sorted([3, 1.5, 2, 0.1], reverse = True)`:            "[3,2,1.5,0.1]",
		`sorted([(1.0, "b"), (1, "a")])`:                      `[[1,"a"],[1.0,"b"]]`,
		`[[1, 2].index(2.0), "ab".index("b")]`:                "[1,1]",
		`[x for x in [1, 2] if x == 2.0]`:                     "[2]",
		`(lambda x = 0.5: 1 if x == 0.50 else 0)()`:           "1",
	})
}

func TestDatesFollowTheAppsZone(t *testing.T) {
	wantValues(t, map[string]string{
		`[now, today, date(now)]`:                         `["2026-06-30T22:30:00Z","2026-07-01","2026-07-01"]`,
		`[now.day, now.hour, now.minute, today.weekday]`:  "[1,0,30,3]",
		`[today + 31, today - 1, 1 + date(2028, 2, 28)]`:  `["2026-08-01","2026-06-30","2028-02-29"]`,
		`[today - date("2026-01-01"), (now + 0.5) - now]`: "[181,0.5]",
		`timestamp(today)`:                                `"2026-06-30T22:00:00Z"`,
		`[today == "2026-07-01", "2026-07-02" > today]`:   "[true,true]",
		`now == timestamp("2026-07-01T00:30:00+02:00")`:   "true",
		`[min(today, today - 1), {today: 1}[date(now)]]`:  `["2026-06-30",1]`,
	})
}

func TestStatements(t *testing.T) {
	source := `RATE = 0.5
def halve(x):
    x /= 2
    return x
def handle(input):
    n, seen = 8, [1, 2.0, 3]
    while n > 1.0:
        n = halve(n)
    seen.remove(2)
    return [n * RATE, seen, caller.agent, caller.email]
`
	wantResult(t, newPool(t), Request{Source: source, Caller: Caller{Agent: "clerk"}}, nil, `[0.5,[1,3],"clerk",null]`)
}

func TestMistakesInARunAreShownToAdminsOnly(t *testing.T) {
	pool := newPool(t)
	for expression, want := range map[string]string{
		`input["marker"]`:   `key "marker" not in dict`,
		`1 / 0`:             "division by zero",
		`1.0 == "1.0"`:      "cannot compare decimal with string",
		`None < 1.0`:        "not implemented",
		`today < now`:       "cannot compare date with timestamp",
		`1.0 in {1: 2}`:     "cannot be a key",
		`set([1.0])`:        "cannot be a key",
		`sum([1.0, None])`:  "sum:",
		`decimal("NaN")`:    "a decimal must",
		`date(2026, 2, 30)`: "a date must",
		`today + 0.5`:       "whole days",
		`today + 4000000`:   "years 1 to 9999",
		`handle(input)`:     "called recursively",
	} {
		_, err := pool.Run(t.Context(), summerNight(t, handler("pass", "return "+expression)), nil)
		shown, cause := failureOf(t, err)
		if cause.Line != 3 || !strings.Contains(cause.Detail, want) {
			t.Errorf("%s: got %v, want %q at line 3", expression, cause, want)
		}
		if shown.Code != fault.Invalid || strings.Contains(shown.Message, want) {
			t.Errorf("%s: the caller saw %+v", expression, shown)
		}
	}
}

func TestAResultMustBeJSON(t *testing.T) {
	pool := newPool(t)
	for want, source := range map[string]string{
		"may not hold itself": handler("a = []", "a.append(a)", "return a"),
		"not valid UTF-8":     handler(`return "é"[:1]`),
		"at most 4 MiB":       handler(`return [["x" * 1000] * 1000] * 1000`),
	} {
		_, err := pool.Run(t.Context(), Request{Source: source}, nil)
		if _, cause := failureOf(t, err); !strings.Contains(cause.Detail, want) {
			t.Errorf("got %v, want %q", cause, want)
		}
	}
}

func TestCheckFindsMistakesAtTheirLine(t *testing.T) {
	if err := Check(payInvoice); err != nil {
		t.Errorf("a sound script: %v", err)
	}
	for source, want := range map[string]string{
		"":                                   "line 1: the script must define handle(input)",
		"\ndef handle():\n    pass":          "line 2: handle must take one parameter",
		handler("pass", "x = = 1"):           "line 3: got '='",
		handler("pass", "return owed"):       "line 3: undefined: owed",
		handler("return float(1)"):           "line 2: float is not available",
		handler("while True: print(1)"):      "line 2: print is not available",
		handler("pass", "return 1e999999"):   "line 3:",
		handler("input.index = 1", "x"):      "line 2:",
		strings.Repeat("#", 1<<20):           "line 1: a script may be at most 256 KiB",
		"x = " + strings.Repeat("(", 100000): "line 1:",
	} {
		shown, _ := failureOf(t, Check(source))
		if shown.Code != fault.Invalid || !strings.HasPrefix(shown.Message, want) {
			t.Errorf("%.60q: got %v, want %q", source, shown, want)
		}
	}
}

func TestAScriptHasNoWayOut(t *testing.T) {
	for _, source := range []string{
		`load("os", "getenv")` + "\n" + handler("pass"), "import os\n" + handler("pass"),
		handler(`open("notes.txt")`), handler("os.environ"), handler("http.get"), handler("time.now()"), handler(`eval("1")`),
	} {
		if err := Check(source); !fault.Is(err, fault.Invalid) {
			t.Errorf("%sgot %v, want it refused", source, err)
		}
	}
}
