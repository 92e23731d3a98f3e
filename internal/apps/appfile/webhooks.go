package appfile

import (
	"go.yaml.in/yaml/v4"

	"remit/internal/access/catalog"
)

func readHook(name string, n node) *catalog.Hook {
	hook := &catalog.Hook{Name: name}
	n.fields(keys{"url": text(&hook.URL), "secret": text(&hook.Secret), "events": list(&hook.Events)})
	return hook
}

func writeHook(hook *catalog.Hook) (string, *yaml.Node) {
	return hook.Name, block().text("url", hook.URL).text("secret", hook.Secret).put("events", sequence(hook.Events)).Node
}
