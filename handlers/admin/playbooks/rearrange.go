package playbooks

import (
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
)

// rearrange carries out a button of the form, such as "up:steps.2", on the steps.
func rearrange(p *catalog.Playbook, button string) {
	verb, path, _ := strings.Cut(button, ":")
	list, at := &p.Steps, -1
	for _, key := range strings.Split(path, ".")[1:] {
		if key == "steps" && at >= 0 {
			list, at = &(*list)[at].Steps, -1
		} else if at, _ = strconv.Atoi(key); at < 0 || at >= len(*list) { // what is no number is the first
			return
		}
	}
	switch steps := *list; {
	case verb == "step":
		*list = append(*list, &catalog.Step{})
	case verb == "loop":
		*list = append(*list, &catalog.Step{As: "item", Steps: []*catalog.Step{{}}})
	case verb == "remove" && at >= 0:
		*list = slices.Delete(steps, at, at+1)
	case verb == "up" && at > 0:
		steps[at-1], steps[at] = steps[at], steps[at-1]
	case verb == "down" && at >= 0 && at+1 < len(steps):
		steps[at+1], steps[at] = steps[at], steps[at+1]
	}
}
