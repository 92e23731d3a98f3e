//go:build browser

// Package browser uses the pages in Chromium, which must be on the PATH.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"remit/internal/node/core"
	"remit/internal/node/demo"
	"remit/web/webtest"
)

func TestMain(m *testing.M) { webtest.Main(m) }

// patience is how long one step may take on a busy machine.
const patience = time.Minute

// tab is a browser of its own on a site. A script's error, or a violation of the content policy, fails its test.
type tab struct {
	*webtest.Site
	ctx context.Context
}

func newTab(site *webtest.Site) tab {
	t := site.T
	t.Helper()
	path, err := exec.LookPath("chromium")
	site.Must(err)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WindowSize(1280, 900), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			// A page that answers 403 or 422 is logged as an error of the network.
			if err == nil && (message.IsException() || message.Type == "error") && message.Source != "network" {
				t.Errorf("the console says, at %s: %s", message.URL, message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		<-read
	})
	return tab{site, ctx}
}

// inDemo returns a tab that is signed in as the admin of the demo.
func inDemo(t *testing.T, configure ...func(*core.Config)) (tab, *demo.Tour) {
	t.Helper()
	site := webtest.New(t, configure...)
	tour, err := demo.Install(t.Context(), site.Core)
	site.Must(err)
	b := newTab(site)
	b.signIn(tour.Email, tour.Password)
	return b, tour
}

func run[T any](b tab, what string, action chromedp.Action[T]) T {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("location.href + ' ' + document.body.innerText")) // only for the message
		b.T.Fatalf("%s: %v\n%.2000s", what, err, shown)
	}
	return result
}

func evaluate[T any](b tab, script string) T {
	b.T.Helper()
	return run(b, fmt.Sprintf("%.100s", script), chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

// load takes a step that leads to another page, and returns its status once it has loaded.
func (b tab) load(what string, step chromedp.Action[chromedp.Void]) int {
	b.T.Helper()
	return run(b, what, func(ctx context.Context, _ *chromedp.Target) (int, error) {
		response, err := chromedp.RunResponse(ctx, step)
		if err != nil {
			return 0, err
		}
		return int(response.Status), nil
	})
}

func (b tab) open(path string) int {
	b.T.Helper()
	return b.load("open "+path, chromedp.Navigate(b.URL+strings.TrimPrefix(path, b.URL)))
}

// click presses, with the mouse, the first link or button outside the frame whose text starts with the label.
func (b tab) click(label string) {
	b.T.Helper()
	control := fmt.Sprintf(`[...document.querySelectorAll("main a, main button")].find((e) => e.innerText.trim().startsWith(%q))`, label)
	b.await("!!" + control)
	if !evaluate[bool](b, control+`.matches("#waiting a, #inbox .card button")`) {
		b.load("click "+label, chromedp.Click(chromedp.JSPath(control)))
		return
	}
	// The inbox replaces the page's parts, and loads no other.
	evaluate[bool](b, `document.querySelector("#main").leaving = true`)
	run(b, "click "+label, chromedp.Click(chromedp.JSPath(control)))
	b.await(`!document.querySelector("main").leaving`)
}

// fill types in place of what an input holds.
func (b tab) fill(name, text string) {
	b.T.Helper()
	input := fmt.Sprintf("[name=%q]", name)
	evaluate[chromedp.Void](b, fmt.Sprintf("document.querySelector(%q).select()", input))
	run(b, "fill "+name, chromedp.SendKeys(chromedp.CSS(input), text))
}

// await waits until an expression is true. It asks from outside, since the pages let no script be made from text.
func (b tab) await(expression string) {
	b.T.Helper()
	run(b, "await "+expression, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		// While a page is being replaced, asking fails.
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if yes, err := chromedp.Run(ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && `+expression)); err == nil && yes {
				return nil
			}
		}
		return ctx.Err()
	}))
}

// shows waits until the page shows a text.
func (b tab) shows(text string) {
	b.T.Helper()
	b.await(fmt.Sprintf(`document.body.innerText.replace(/\s+/g, " ").includes(%q)`, text))
}

func (b tab) signIn(email, password string) {
	b.T.Helper()
	b.open("/login")
	b.fill("email", email)
	b.fill("password", password)
	b.click("Sign in")
}

func (b tab) upload(name, content string) {
	b.T.Helper()
	path := b.T.TempDir() + "/" + name
	b.Must(os.WriteFile(path, []byte(content), 0o600))
	run(b, "choose "+name, chromedp.SetUploadFiles(chromedp.CSS("#file"), []string{path}))
	b.click("Upload and preview")
}

// secret is the key or the link that the page shows once.
func (b tab) secret() string {
	return evaluate[string](b, `document.querySelector("#secret pre").innerText`)
}
