package apps

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"remit/internal/access/catalog"
	"remit/internal/org/secrets"
	"remit/internal/platform/fault"
)

var (
	serverPattern     = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,29}$`)
	variablePattern   = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)
	remoteToolPattern = regexp.MustCompile(`^[\pL\pN_./: -]+$`)
)

// RemoteToolName reports whether a tool server's name for a tool is one that a role can grant.
func RemoteToolName(name string) bool {
	return utf8.RuneCountInString(name) <= 128 && remoteToolPattern.MatchString(name) // {1,128} would compile to 5 MB
}

func serverPath(name string) string { return "tool_servers." + name }

func checkServer(name string, connection catalog.Connection) error {
	v := &validator{}
	v.serverName(name)
	v.connection(serverPath(name), connection)
	return v.Err()
}

func (v *validator) bindings() {
	seen := map[string]bool{}
	for _, binding := range v.app.Bindings {
		path := serverPath(binding.Name)
		v.serverName(binding.Name)
		v.once(path, binding.Name, seen)
		sameNoun := func(e *catalog.Endpoint) bool { return strings.HasPrefix(e.Action, binding.Action("")) }
		if v.app.Table(binding.Name) != nil || slices.ContainsFunc(v.app.Endpoints, sameNoun) {
			v.Add(path, "grants that start with %s: already mean a table or an endpoint of this app", binding.Name)
		}
		if binding.Server != nil {
			v.connection(path, binding.Server.Connection)
		}
		for tool, risk := range binding.Risk {
			if RemoteToolName(tool) {
				binding.Risk[tool] = v.risk(path+".risk."+tool, risk)
			} else {
				v.Add(path+".risk", "%s is not the name of a tool", fault.Quote(tool))
			}
		}
	}
}

func (v *validator) serverName(name string) {
	if !serverPattern.MatchString(name) {
		v.Add(serverPath(name), "the name %s must start with a letter and hold up to 30 of a-z, 0-9, _ and -", fault.Quote(name))
	} else if catalog.ReservedTable(name) {
		v.Add(serverPath(name), "grants that start with %s: mean something else", name)
	}
}

func (v *validator) connection(path string, c catalog.Connection) {
	if timeout, err := time.ParseDuration(c.Timeout); c.Timeout != "" && (err != nil || timeout <= 0 || timeout > catalog.MaxCallTimeout) {
		v.Add(path+".timeout", "must be a length of time such as 30s, up to %.0fs", catalog.MaxCallTimeout.Seconds())
	}
	switch {
	case c.Stdio() == (c.URL != ""):
		v.Add(path+".url", "a tool server needs either a url or a command")
	case c.Stdio() && len(c.Headers) > 0:
		v.Add(path+".headers", "go with a url; a command takes env")
	case c.Stdio():
		v.command(path, c)
	case len(c.Env) > 0:
		v.Add(path+".env", "goes with a command; a url takes headers")
	default:
		v.forward(path, &catalog.Forward{URL: c.URL, Headers: c.Headers})
	}
}

func (v *validator) command(path string, c catalog.Connection) {
	if c.Command[0] == "" || (len(c.Command) == 1 && strings.Contains(c.Command[0], " ") && !strings.HasPrefix(c.Command[0], "/")) {
		v.Add(path+".command", "must list the program, then each argument: no shell splits it")
	}
	for _, word := range c.Command {
		v.text(path+".command", word, 4000)
		if len(secrets.Template(word).Names()) > 0 {
			v.Add(path+".command", "every user of the machine can read a command's arguments, so give secrets in env")
		}
	}
	for name, value := range c.Env {
		v.text(path+".env", value, 4000)
		if !variablePattern.MatchString(name) {
			v.Add(path+".env", "%s is not the name of a variable", fault.Quote(name))
		} else if err := secrets.Template(value).Check(); err != nil {
			v.Add(path+".env", "%s: %v", name, err)
		}
	}
}

// remoteGrant reports whether a grant is of a bound server's tools. The tool need not exist: the server may be away,
// or not yet asked.
func (v *validator) remoteGrant(grant string) bool {
	server, tool, _ := strings.Cut(grant, ":")
	return v.app.Binding(server) != nil && (tool == "*" || RemoteToolName(tool))
}
