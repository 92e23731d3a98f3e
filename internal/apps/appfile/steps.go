package appfile

import (
	"go.yaml.in/yaml/v4"

	"remit/internal/access/catalog"
)

// ExportSteps writes steps as a playbook has them.
func ExportSteps(steps []*catalog.Step) (string, error) {
	text, err := yaml.Dump(items(steps, writeStep), yaml.WithIndent(2), yaml.WithLineWidth(-1))
	return string(text), err
}
