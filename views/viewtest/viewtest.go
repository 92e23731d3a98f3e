// Package viewtest renders components for tests, and reads them back as a browser would.
package viewtest

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/a-h/templ"
	"golang.org/x/net/html"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/models"
	"remit/views/ui"
)

// Markup would end any text, attribute or textarea into which it was put unescaped, and start an element of its own.
const Markup = `"'></textarea></title><injected>&amp;`

// Frame is that of an admin or a member who looks at an address, from two hours east of Greenwich.
func Frame(app *catalog.App, address string, admin bool) *ui.Frame {
	person := &models.Person{Email: "ada@example.com", Admin: admin}
	viewer := policy.For(app, policy.Caller{Person: person})
	at, _ := url.Parse(address)
	return &ui.Frame{URL: at, Zone: time.FixedZone("EET", 2*3600), Person: person, Viewer: viewer, Viewers: []*policy.Access{viewer}}
}

// At is the context of an admin's page at an address, in an empty app.
func At(address string) context.Context {
	return ui.WithFrame(context.Background(), Frame(&catalog.App{Slug: "books"}, address, true))
}

// Node is a parsed page, or an element of one.
type Node struct{ *html.Node }

// Render parses what a component writes.
func Render(ctx context.Context, t testing.TB, component templ.Component) Node {
	t.Helper()
	var out strings.Builder
	if err := component.Render(ctx, &out); err != nil {
		t.Fatal(err)
	}
	root, err := html.Parse(strings.NewReader(out.String()))
	if err != nil {
		t.Fatal(err)
	}
	return Node{root}
}

// All finds the elements with a tag.
func (n Node) All(tag string) (found []Node) {
	for below := range n.Descendants() {
		if below.Type == html.ElementNode && below.Data == tag {
			found = append(found, Node{below})
		}
	}
	return found
}

// Text is all the text inside, as it is.
func (n Node) Text() string {
	var text strings.Builder
	for below := range n.Descendants() {
		if below.Type == html.TextNode {
			text.WriteString(below.Data)
		}
	}
	return text.String()
}

// Texts gives the words inside each element with a tag.
func (n Node) Texts(tag string) (texts []string) {
	for _, element := range n.All(tag) {
		texts = append(texts, strings.Join(strings.Fields(element.Text()), " "))
	}
	return texts
}

// Attrs gives an attribute of each element with a tag that has it.
func (n Node) Attrs(tag, name string) (values []string) {
	for _, element := range n.All(tag) {
		if value, has := element.attribute(name); has {
			values = append(values, value)
		}
	}
	return values
}

// Marked is Attrs for only the elements that also have the attribute mark, such as checked.
func (n Node) Marked(tag, mark, name string) (values []string) {
	for _, element := range n.All(tag) {
		if _, marked := element.attribute(mark); marked {
			value, _ := element.attribute(name)
			values = append(values, value)
		}
	}
	return values
}

func (n Node) attribute(name string) (value string, has bool) {
	for _, attribute := range n.Attr {
		if attribute.Key == name {
			return attribute.Val, true
		}
	}
	return "", false
}
