package appfile

import (
	"cmp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"

	"remit/internal/access/catalog"
	"remit/internal/platform/exactjson"
)

// PlaybookText is a playbook for its editor: its Source while that still says the same, and otherwise written anew with
// the comments of its Source, as after a rename or a change by form.
func PlaybookText(playbook *catalog.Playbook) (string, error) {
	plain, err := ExportPlaybook(playbook)
	if err != nil || playbook.Source == "" {
		return string(plain), err
	}
	if typed, _, err := ParsePlaybook(playbook.Name, []byte(playbook.Source)); err == nil {
		if same, _ := ExportPlaybook(typed); string(same) == string(plain) { // if it cannot be written, it differs
			return playbook.Source, nil
		}
	}
	var old yaml.Node
	if err := yaml.Unmarshal([]byte(playbook.Source), &old); err != nil || len(old.Content) == 0 {
		return string(plain), err
	}
	_, written := writePlaybook(playbook)
	carryComments(old.Content[0], written)
	document := &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{written}, HeadComment: old.HeadComment, FootComment: old.FootComment}
	text, err := yaml.Dump(document, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	return string(text), err
}

// carryComments gives a node, and all that is in it, the comments and the brackets of its counterpart.
func carryComments(old, now *yaml.Node) {
	now.HeadComment, now.LineComment, now.FootComment = old.HeadComment, old.LineComment, old.FootComment
	if old.Kind != now.Kind || len(old.Content) == 0 || len(now.Content) == 0 {
		return
	}
	// A comment can stand only where the layout that it was written in has room for it.
	now.Style = old.Style & yaml.FlowStyle
	if now.Kind == yaml.SequenceNode {
		for i, counterpart := range counterparts(old.Content, now.Content) {
			if counterpart != nil {
				carryComments(counterpart, now.Content[i])
			}
		}
		return
	}
	for pair := range slices.Chunk(now.Content, 2) {
		for was := range slices.Chunk(old.Content, 2) {
			if was[0].Value == pair[0].Value {
				carryComments(was[0], pair[0])
				carryComments(was[1], pair[1])
			}
		}
	}
}

// counterparts finds what each item of a list was: one that says the same, or else one with the same tool, or else, if
// the list is as long as it was, the one in its place.
func counterparts(old, now []*yaml.Node) []*yaml.Node {
	found, taken, said := make([]*yaml.Node, len(now)), map[*yaml.Node]bool{}, map[*yaml.Node]exactjson.Value{}
	for _, item := range slices.Concat(old, now) {
		said[item] = node{reader: &reader{lines: map[string]int{}}, yaml: item}.json(0)
	}
	pairBy := func(key func(position int, item exactjson.Value) string) {
		free := map[string][]*yaml.Node{}
		for i, item := range old {
			if k := key(i, said[item]); !taken[item] {
				free[k] = append(free[k], item)
			}
		}
		for i, item := range now {
			if k := key(i, said[item]); found[i] == nil && len(free[k]) > 0 {
				found[i], free[k] = free[k][0], free[k][1:]
				taken[found[i]] = true
			}
		}
	}
	pairBy(func(_ int, item exactjson.Value) string { return item.Sorted() })
	pairBy(func(_ int, item exactjson.Value) string { return cmp.Or(item.Get("tool").Text, item.Get("as").Text) })
	if len(old) == len(now) {
		pairBy(func(position int, _ exactjson.Value) string { return strconv.Itoa(position) })
	}
	return found
}
