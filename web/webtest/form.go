package webtest

import (
	"bytes"
	"cmp"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

const urlEncoded = "application/x-www-form-urlencoded"

// Press fills in the form of a button and sends it. pairs are names and values, and the test ends if the form does not
// offer one. A select takes an option's value or label. A checkbox is ticked by its value, and unticked by "-" and its value.
func (p *Page) Press(label string, pairs ...string) *Page {
	p.t.Helper()
	button := p.labelled("button", label)
	form := p.formOf(button)
	values := valuesOf(form)
	for pair := range slices.Chunk(pairs, 2) {
		p.fill(form, values, pair[0], pair[1])
	}
	if name := attribute(button, "name"); name != "" {
		values.Add(name, attribute(button, "value"))
	}
	address := p.resolve(cmp.Or(attribute(button, "formaction"), attribute(form, "action")))
	header := p.from()
	if attribute(form, "method") != "post" {
		address.RawQuery = values.Encode()
		return p.browser.send(http.MethodGet, address.String(), header, nil)
	}
	header.Set("Content-Type", urlEncoded)
	return p.browser.send(http.MethodPost, address.String(), header, strings.NewReader(strings.ReplaceAll(values.Encode(), "%0A", "%0D%0A")))
}

// Upload sends a file by the form of a button.
func (p *Page) Upload(label, fileName, content string) *Page {
	p.t.Helper()
	var body bytes.Buffer
	site, parts, header := p.browser.Site, multipart.NewWriter(&body), p.from()
	file, err := parts.CreateFormFile("file", fileName)
	site.Must(err)
	_, err = file.Write([]byte(content))
	site.Must(cmp.Or(err, parts.Close()))
	header.Set("Content-Type", parts.FormDataContentType())
	return p.browser.send(http.MethodPost, p.resolve(attribute(p.formOf(p.labelled("button", label)), "action")).String(), header, &body)
}

// Holds fails the test unless the inputs with each name would send that value, or those values with commas between.
func (p *Page) Holds(pairs ...string) *Page {
	p.t.Helper()
	values := valuesOf(p.root)
	for pair := range slices.Chunk(pairs, 2) {
		if got := strings.Join(values[pair[0]], ","); got != pair[1] {
			p.t.Errorf("%s: %s holds %q, want %q", p.URL.Path, pair[0], got, pair[1])
		}
	}
	return p
}

// Marks fails the test unless just these inputs are marked as wrong.
func (p *Page) Marks(names ...string) *Page {
	p.t.Helper()
	var marked []string
	for _, control := range controls(p.root) {
		if has(control, "aria-invalid") {
			marked = append(marked, attribute(control, "name"))
		}
	}
	if !slices.Equal(marked, names) {
		p.t.Errorf("%s marks %q, want %q: %.1500s", p.URL.Path, marked, names, p.Shown())
	}
	return p
}

func (p *Page) formOf(button *html.Node) *html.Node {
	p.t.Helper()
	for node := range button.Ancestors() {
		if node.Data == "form" {
			return node
		}
	}
	p.t.Fatalf("%s: the button %q is in no form", p.URL.Path, textOf(button))
	return nil
}

func (p *Page) fill(form *html.Node, values url.Values, name, value string) {
	p.t.Helper()
	for _, control := range controls(form) {
		own, kind := attribute(control, "value"), attribute(control, "type")
		switch {
		case attribute(control, "name") != name || kind == "hidden":
		case kind == "checkbox" && (value == own || value == "-"+own):
			values[name] = ticked(form, name, func(other string) bool {
				return other == value || (other != own && slices.Contains(values[name], other))
			})
			return
		case control.Data == "select":
			for _, option := range elements(control, "option") {
				if attribute(option, "value") == value || textOf(option) == value {
					values.Set(name, attribute(option, "value"))
					return
				}
			}
		case kind != "checkbox" && (kind != "radio" || value == own):
			values.Set(name, value)
			return
		}
	}
	p.t.Fatalf("%s: the form does not offer %s=%q: it holds %.2000v", p.URL.Path, name, value, values)
}

// ticked lists the values of a name's checkboxes that are on, in the page's order.
func ticked(form *html.Node, name string, on func(value string) bool) (values []string) {
	for _, control := range controls(form) {
		if value := attribute(control, "value"); attribute(control, "name") == name && on(value) {
			values = append(values, value)
		}
	}
	return values
}

// controls lists the inputs that have a name and are not disabled.
func controls(root *html.Node) []*html.Node {
	return slices.DeleteFunc(elements(root, "input", "select", "textarea"), func(control *html.Node) bool {
		around := append(slices.Collect(control.Ancestors()), control)
		return !has(control, "name") || slices.ContainsFunc(around, func(node *html.Node) bool { return has(node, "disabled") })
	})
}

func valuesOf(root *html.Node) url.Values {
	values := url.Values{}
	for _, control := range controls(root) {
		name, options := attribute(control, "name"), elements(control, "option")
		switch kind := attribute(control, "type"); {
		case control.Data == "textarea":
			values.Add(name, strings.ReplaceAll(rawText(control), "\r\n", "\n"))
		case len(options) > 0:
			chosen := slices.IndexFunc(options, func(option *html.Node) bool { return has(option, "selected") })
			values.Add(name, attribute(options[max(0, chosen)], "value"))
		case kind == "hidden" || has(control, "checked"):
			values.Add(name, attribute(control, "value"))
		case control.Data == "input" && kind != "checkbox" && kind != "radio": // one line holds no line break
			values.Add(name, strings.NewReplacer("\r", "", "\n", "").Replace(attribute(control, "value")))
		}
	}
	return values
}
