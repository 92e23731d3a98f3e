package webtest

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"
)

// Page is what a Browser shows, or a part of it. Body is always the whole source.
type Page struct {
	*Response
	// URL is where the browser ended up.
	URL *url.URL

	browser *Browser
	root    *html.Node
}

// Want ends the test unless the page has the status and shows each of the texts.
func (p *Page) Want(status int, texts ...string) *Page {
	p.t.Helper()
	shown := p.Shown()
	if p.Status != status {
		p.t.Fatalf("%s: status %d, want %d: %.3000s", p.URL.Path, p.Status, status, shown)
	}
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			p.t.Fatalf("%s does not show %q: %.3000s", p.URL.Path, text, shown)
		}
	}
	return p
}

// Lacks fails the test if one of the texts is shown, or is anywhere in the source.
func (p *Page) Lacks(texts ...string) *Page {
	p.t.Helper()
	all := p.Shown() + p.Body
	for _, text := range texts {
		if at := strings.Index(all, text); at >= 0 {
			p.t.Errorf("%s holds %q: …%.300s", p.URL.RequestURI(), text, all[max(0, at-150):])
		}
	}
	return p
}

// Shown is the page's text, with single spaces.
func (p *Page) Shown() string { return textOf(p.root) }

// Texts lists the text of each element with a tag.
func (p *Page) Texts(tag string) (texts []string) {
	for _, node := range elements(p.root, tag) {
		texts = append(texts, textOf(node))
	}
	return texts
}

// Attributes lists an attribute of each element with a tag that has it.
func (p *Page) Attributes(tag, name string) (values []string) {
	for _, node := range elements(p.root, tag) {
		if has(node, name) {
			values = append(values, attribute(node, name))
		}
	}
	return values
}

// In narrows the page to the first element with a tag that shows a text, such as a table's row.
func (p Page) In(tag, text string) *Page {
	p.t.Helper()
	all := elements(p.root, tag)
	i := slices.IndexFunc(all, func(node *html.Node) bool { return strings.Contains(textOf(node), text) })
	if i < 0 {
		p.t.Fatalf("%s has no %s that shows %q: %.3000s", p.URL.Path, tag, text, p.Shown())
	}
	p.root = all[i]
	return &p
}

// Follow opens a link.
func (p *Page) Follow(label string) *Page {
	p.t.Helper()
	return p.browser.send(http.MethodGet, p.resolve(attribute(p.labelled("a", label), "href")).String(), p.from(), nil)
}

// Until opens the page again and again, until it shows a text.
func (p *Page) Until(text string) *Page {
	p.t.Helper()
	Poll(30*time.Second, func() bool {
		if !strings.Contains(p.Shown(), text) {
			p = p.browser.Get(p.URL.Path)
		}
		return strings.Contains(p.Shown(), text)
	})
	return p.Want(http.StatusOK, text)
}

// labelled finds the first element whose text is the label or, failing that, starts with it.
func (p *Page) labelled(tag, label string) *html.Node {
	p.t.Helper()
	all := elements(p.root, tag)
	i := slices.IndexFunc(all, func(node *html.Node) bool { return textOf(node) == label })
	if i < 0 {
		i = slices.IndexFunc(all, func(node *html.Node) bool { return strings.HasPrefix(textOf(node), label) })
	}
	if i < 0 {
		p.t.Fatalf("%s has no %s %q: %.3000s", p.URL.Path, tag, label, p.Shown())
	}
	return all[i]
}

func (p *Page) resolve(reference string) *url.URL {
	p.t.Helper()
	address, err := p.URL.Parse(reference)
	p.browser.Site.Must(err)
	return address
}

func (p *Page) from() http.Header {
	return http.Header{"Referer": {p.URL.String()}, "Sec-Fetch-Site": {"same-origin"}}
}

func elements(root *html.Node, tags ...string) (found []*html.Node) {
	for node := range root.Descendants() {
		if node.Type == html.ElementNode && slices.Contains(tags, node.Data) {
			found = append(found, node)
		}
	}
	return found
}

func has(node *html.Node, name string) bool {
	return slices.ContainsFunc(node.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func attribute(node *html.Node, name string) string {
	for _, a := range node.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func textOf(node *html.Node) string { return strings.Join(strings.Fields(rawText(node)), " ") }

// rawText sets blocks apart, and runs the elements of a line together as a browser does.
func rawText(node *html.Node) string {
	if node.Type == html.TextNode {
		return node.Data
	}
	var text strings.Builder
	for child := range node.ChildNodes() {
		if child.Type == html.ElementNode && !slices.Contains([]string{"a", "code", "em", "span", "strong", "time"}, child.Data) {
			text.WriteString(" " + rawText(child) + " ")
		} else {
			text.WriteString(rawText(child))
		}
	}
	return text.String()
}
