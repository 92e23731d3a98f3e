package apps

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"remit/internal/access/catalog"
	"remit/internal/lib/script"
	"remit/internal/org/secrets"
	"remit/internal/platform/fault"
	"remit/models"
)

var (
	actionPattern = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}:[a-z][a-z0-9_-]{0,62}$`)
	toolPattern   = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,50}$`)
)

// reservedTools are the names of Remit's own tools beside the registry's, and those set aside for tools to come.
// The list is closed, since an app may use any other name: a new tool's goes to catalog.Yields.
const reservedTools = `aggregateRecords summarize chartData shareChart semanticAnalyze digest extractFields findCapability
	callCapability awaitApproval revertChanges applyChanges undo listRecords getRecord createRecord updateRecord deleteRecord`

func (v *validator) endpoints() {
	owners := map[string]string{}
	for _, name := range ownTools() {
		owners[name] = "one of Remit's own tools"
	}
	for _, table := range v.app.Tables {
		for _, op := range catalog.Ops() {
			owners[table.Tool(op)] = "a tool of the table " + table.Name
		}
	}
	seen := map[string]bool{}
	for _, endpoint := range v.app.Endpoints {
		path := "endpoints." + endpoint.Name
		v.name(path, endpoint.Name, seen)
		v.action(path+".action", endpoint.Action)
		inputs := map[string]bool{}
		for _, input := range endpoint.Input {
			v.column(path+".input."+input.Name, input, inputs)
			if input.Unique || input.Index || input.Volatile {
				v.Add(path+".input."+input.Name, "an input cannot be unique or indexed, nor volatile")
			}
		}
		v.handler(path, endpoint)
		if endpoint.Expose != nil {
			v.exposure(path+".expose", endpoint.Expose, owners)
			owners[endpoint.Expose.Tool] = "the tool of the endpoint " + endpoint.Name
		}
	}
}

func (v *validator) action(path, action string) {
	noun, verb, _ := strings.Cut(action, ":")
	switch {
	case !actionPattern.MatchString(action):
		v.Add(path, "%s must be written noun:verb in lower case, as invoices:pay is", fault.Quote(action))
	case catalog.ReservedTable(noun):
		v.Add(path, "grants that start with %s: mean something else", noun)
	case v.app.Table(noun) != nil && slices.Contains(catalog.Ops(), catalog.Op(verb)):
		v.Add(path, "%s is the table's own operation, so granting the endpoint would grant that too; choose another verb", action)
	}
}

func (v *validator) handler(path string, endpoint *catalog.Endpoint) {
	switch hasScript := strings.TrimSpace(endpoint.Script) != ""; {
	case hasScript == (endpoint.Forward != nil):
		v.Add(path+".script", "an endpoint needs either a script or a forward")
	case hasScript:
		v.text(path+".script", endpoint.Script, 100_000)
		if err := script.Check(endpoint.Script); err != nil {
			v.Add(path+".script", "%v", err)
		}
	default:
		v.forward(path+".forward", endpoint.Forward)
	}
}

func (v *validator) forward(path string, forward *catalog.Forward) {
	if forward.Method = strings.ToUpper(forward.Method); forward.Method == "" {
		forward.Method = "POST"
	}
	if !slices.Contains(catalog.ForwardMethods(), forward.Method) {
		v.Add(path+".method", "must be one of %s", strings.Join(catalog.ForwardMethods(), ", "))
	}
	// Whatever a secret holds, the host must stay the same.
	template := secrets.Template(forward.URL)
	one, err := url.Parse(template.Fill(func(string) string { return "1" }))
	other, otherErr := url.Parse(template.Fill(func(string) string { return "2" }))
	switch {
	case template.Check() != nil:
		v.Add(path+".url", "%v", template.Check())
	case err != nil || otherErr != nil || (one.Scheme != "http" && one.Scheme != "https") || one.Hostname() == "":
		v.Add(path+".url", "must be an address such as https://ledger.example.com/sync")
	case one.Host != other.Host:
		v.Add(path+".url", "the host must be written out; a secret cannot be part of it")
	}
	for name, value := range forward.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			v.Add(path+".headers", "%s is not a header's name with a value on one line", fault.Quote(name))
		} else if err := secrets.Template(value).Check(); err != nil {
			v.Add(path+".headers", "%s: %v", name, err)
		}
	}
}

func (v *validator) exposure(path string, expose *catalog.Exposure, owners map[string]string) {
	if !toolPattern.MatchString(expose.Tool) {
		v.Add(path+".tool", "%s must be 1 to 50 of a-z, A-Z, 0-9, _ and -", fault.Quote(expose.Tool))
	} else if owner := owners[expose.Tool]; owner != "" {
		v.Add(path+".tool", "%s is already the name of %s", expose.Tool, owner)
	}
	if strings.TrimSpace(expose.Description) == "" {
		v.Add(path+".description", "must tell an agent when to use the tool")
	}
	v.text(path+".description", expose.Description, 2000)
	expose.Risk = v.risk(path+".risk", cmp.Or(expose.Risk, models.Moderate))
}

func ownTools() []string { return append(strings.Fields(reservedTools), catalog.RegistryTools()...) }

// OwnTool reports whether a name is that of one of Remit's own tools in an app.
func OwnTool(app *catalog.App, name string) bool {
	return slices.Contains(ownTools(), name) || app.Offers(name)
}
