package secrets

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAReplyLosesItsSecretsInEverySpelling(t *testing.T) {
	used := []string{"a/b c<d", "4242", "4242-and-more"}
	for body, want := range map[string]string{
		`plain a/b c<d`:            `"plain [secret]"`,
		`"a\/b\u0020c<d"`:          `"[secret]"`,
		`?key=a%2Fb+c%3Cd`:         `"?key=[secret]"`,
		`<p>a/b c&lt;d`:            `"<p>[secret]"`,
		`YS9iIGM8ZA==`:             `"[secret]"`,
		`{"4242": [4242, 1.10]}`:   `{"[secret]":["[secret]",1.10]}`,
		`{"key": "4242-and-more"}`: `{"key":"[secret]"}`,
	} {
		got := ReadReply(&http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, used)
		if got.Get("body").String() != want || got.Has(LeftOut) {
			t.Errorf("%s: got %s", body, got)
		}
	}
}

func TestPartOfAReplyIsNeverKept(t *testing.T) {
	for name, body := range map[string]io.Reader{
		"too long":   strings.NewReader(strings.Repeat("x", maxReply+1)),
		"broken off": io.MultiReader(strings.NewReader("the key is 42"), iotest.ErrReader(io.ErrUnexpectedEOF)),
	} {
		got := ReadReply(&http.Response{StatusCode: http.StatusCreated, Body: io.NopCloser(body)}, []string{"4242"})
		if got.Get("body").Given() || !got.Has(LeftOut) || got.Get("status").Text != "201" {
			t.Errorf("%s: got %.200s", name, got)
		}
	}
}

func TestWhatATemplatePutsInIsNotReadAgain(t *testing.T) {
	values := map[string]string{"a": "{{ secrets.b }}", "b": "B"}
	if got := Template("{{secrets.a}} {{ secrets.b }}").Fill(func(name string) string { return values[name] }); got != "{{ secrets.b }} B" {
		t.Errorf("got %s", got)
	}
}
