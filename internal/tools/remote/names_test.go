package remote

import (
	"regexp"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/apps"
)

func TestNamesAreUniqueAndPortableWhateverServersCallTheirTools(t *testing.T) {
	long := strings.Repeat("x", 100)
	app := &catalog.App{Tables: []*catalog.Table{{Name: "a"}}}
	for _, server := range []string{"b", "send"} {
		binding := &catalog.Binding{Name: server, Server: &catalog.ToolServer{}}
		for _, name := range []string{"email", "a_list", "a.list", "only_" + server, server + "_find", "find", "größe", long + "1", long + "2"} {
			binding.Server.Tools = append(binding.Server.Tools, &catalog.RemoteTool{Name: name})
		}
		app.Bindings = append(app.Bindings, binding)
	}
	taken, usable := map[string]bool{"a_list": true}, regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	for _, tool := range BoundTo(app) {
		if taken[tool.As] || apps.OwnTool(app, tool.As) || !usable.MatchString(tool.As) {
			t.Errorf("%s is offered as %q", tool.Action(), tool.As)
		}
		taken[tool.As] = true
	}
	if !taken["only_b"] || !taken["b_email"] {
		t.Errorf("the names are %v", taken)
	}
}

func TestAToolKeepsANameThatRemitTookLaterUnlessItCameLaterStill(t *testing.T) {
	server := &catalog.ToolServer{}
	app := &catalog.App{Bindings: []*catalog.Binding{{Name: "db", Server: server}}}
	merge(server, map[string]catalog.ToolDefinition{catalog.RunQuery: {}})
	merge(server, map[string]catalog.ToolDefinition{catalog.RunQuery: {}, catalog.DeleteWhere: {}})
	tools := BoundTo(app)
	if tools[0].As != "db_deleteWhere" || tools[1].As != "runQuery" || app.Offers(catalog.RunQuery) || !app.Offers(catalog.DeleteWhere) {
		t.Errorf("the tools are %v", tools)
	}
}
