package playbooks

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"remit/internal/access/catalog"
)

var (
	inBraces   = regexp.MustCompile(`\{\{.*?\}\}`)
	numberName = regexp.MustCompile(`'[^']*'|\.\w+|\bstep\d+\b`) // texts and members are matched too, to be left alone
)

// renumber has step1 and its like name the results that they did while the steps were as before. That of a step which
// is gone gets a name that nothing has, so that the playbook's check points at it.
func renumber(p *catalog.Playbook, before []*catalog.Step) {
	names := map[string]string{}
	for i, step := range before {
		old := "step" + strconv.Itoa(i+1)
		if names[old] = "removed_" + old; slices.Contains(p.Steps, step) {
			names[old] = "step" + strconv.Itoa(slices.Index(p.Steps, step)+1)
		}
	}
	for _, step := range p.AllSteps() {
		delete(names, step.As) // an admin's own name goes with its step
	}
	inExpression := func(source string) string {
		return numberName.ReplaceAllStringFunc(source, func(word string) string { return cmp.Or(names[word], word) })
	}
	for _, step := range p.AllSteps() {
		step.If, step.ForEach = inExpression(step.If), inExpression(step.ForEach)
		step.Arguments = inBraces.ReplaceAllStringFunc(step.Arguments, inExpression)
	}
}
