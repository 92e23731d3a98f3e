package playbooks

import (
	"reflect"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps/appfile"
	"remit/internal/platform/fault"
	"remit/internal/work/playbook"
	views "remit/views/admin"
	"remit/views/ui"
)

// An unsaved playbook is its YAML, in the field "source". The form beside it was drawn from the YAML in the hidden
// field "drawn", so whatever differs from that has been edited. Each request first folds those edits into the source.

var errBothEdited = fault.Field("source", "its steps or its trigger were changed here, and the form was changed too; take one of the two back")

// drawing draws a playbook with the tools that its agent has now.
func (h Handler) drawing(c echo.Context, p *catalog.Playbook, form ui.Form, offers map[string]playbook.Offer) (_ *drawing, err error) {
	d := &drawing{app: appedit.App(c), playbook: p, form: form, offers: offers}
	if agent := d.app.Agent(p.Agent); agent != nil {
		if d.rights, err = h.RightsOf(c, agent); err != nil {
			return nil, err
		}
	}
	return d.draw(), nil
}

func typedIn(c echo.Context, name string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.Join(page.Posted(c)[name], "\n"), "\r\n", "\n"))
}

// folding is what fold has made of a request.
type folding struct {
	// rewritten means that the source is no longer as it was typed.
	rewritten bool
	// shown is what the form's inputs hold in the browser, by name, and edited names those that were changed.
	shown  map[string]string
	edited []string
}

// outdates reports whether the form in the browser no longer is that of a drawing.
func (f folding) outdates(d *drawing) bool {
	return len(d.inputs) != len(f.shown) || slices.ContainsFunc(d.inputs, func(in input) bool {
		shown, there := f.shown[in.name]
		return !there || shown != in.value && !slices.Contains(f.edited, in.name)
	})
}

// fold puts the form's edits, and the button that was pressed in it, into the posted source, and takes them out of the
// request. If it fails, the request stays as it was sent.
func (h Handler) fold(c echo.Context) (f folding, err error) {
	posted, source := page.Posted(c), page.Lines(c, "source")
	p, _, err := appfile.ParsePlaybook("", []byte(source))
	if err != nil {
		return f, fault.Field("source", "%v", err)
	}
	was, _, unreadable := appfile.ParsePlaybook("", []byte(page.Lines(c, views.DrawnField)))
	button := page.Text(c, "do")
	_, target, pressed := strings.Cut(button, ":")
	if pressed && (unreadable != nil || !sameOutline(was, p) || !sameSteps(was, p, target+".")) {
		return f, errBothEdited
	}
	if unreadable == nil {
		if f, err = h.takeEdits(c, was, p); err != nil {
			return f, err
		}
	}
	if pressed {
		before := slices.Clone(p.Steps)
		rearrange(p, button)
		renumber(p, before)
		h.startLoops(c, p)
		f.rewritten = true
	}
	if p.Source = source; f.rewritten {
		if source, err = appfile.PlaybookText(p); err != nil {
			return f, err
		}
	}
	for name := range f.shown {
		posted.Del(name)
	}
	posted.Del(views.DrawnField)
	posted.Set("source", source)
	return f, nil
}

// takeEdits sets in p each input that differs from what the form showed for was.
func (h Handler) takeEdits(c echo.Context, was, p *catalog.Playbook) (f folding, err error) {
	before, err := h.drawing(c, was, ui.Form{}, nil)
	if err != nil {
		return f, err
	}
	f.shown = map[string]string{}
	for _, in := range before.inputs {
		if f.shown[in.name] = in.value; in.boxes || page.Posted(c).Has(in.name) {
			f.shown[in.name] = typedIn(c, in.name)
		}
		if f.shown[in.name] != in.value && (!in.boxes || !sameWords(f.shown[in.name], in.value)) {
			f.edited = append(f.edited, in.name)
		}
	}
	if f.rewritten = len(f.edited) > 0; !f.rewritten {
		return f, nil
	}
	now, err := h.drawing(c, p, ui.Form{}, nil)
	if err != nil {
		return f, err
	}
	edits := slices.DeleteFunc(now.inputs, func(in input) bool { return !slices.Contains(f.edited, in.name) })
	if len(edits) != len(f.edited) || !sameOutline(was, p) || !sameSteps(was, p, f.edited...) {
		return f, errBothEdited
	}
	var problems fault.Problems
	for _, in := range edits {
		problems.Take(in.name, in.set(f.shown[in.name]))
	}
	for i, old := range was.AllSteps() {
		step := p.AllSteps()[i]
		if schema := now.inputOf(step); schema != nil && (step.Arguments != old.Arguments || step.Tool != old.Tool) {
			arguments := argumentsOf(step)
			retooled := step.Tool != old.Tool || arguments.get().Get("underlying").Text != argumentsOf(old).get().Get("underlying").Text
			arguments.put(tidied(arguments.get(), schema, retooled))
		}
	}
	return f, problems.Err()
}

func sameWords(a, b string) bool {
	return slices.Equal(slices.Sorted(strings.FieldsSeq(a)), slices.Sorted(strings.FieldsSeq(b)))
}

// sameSteps reports whether the steps that some inputs belong to, and the loops around them, are the same in two
// playbooks, at the same places.
func sameSteps(a, b *catalog.Playbook, inputs ...string) bool {
	reached := func(p *catalog.Playbook) (steps []catalog.Step) {
		eachStep("steps", p.Steps, func(path string, step *catalog.Step) {
			for _, name := range inputs {
				if rest, within := strings.CutPrefix(name, path+"."); within {
					own := *step
					if strings.HasPrefix(rest, "steps.") {
						own.Steps = nil // the loop's other steps may differ
					}
					steps = append(steps, own)
				}
			}
		})
		return steps
	}
	return reflect.DeepEqual(reached(a), reached(b))
}

// sameOutline reports whether two playbooks call the same tools in the same order.
func sameOutline(a, b *catalog.Playbook) bool {
	return slices.EqualFunc(a.AllSteps(), b.AllSteps(), func(x, y *catalog.Step) bool { return x.Tool == y.Tool && len(x.Steps) == len(y.Steps) })
}

// startLoops has each loop that goes over nothing yet go over a list that it can reach.
func (h Handler) startLoops(c echo.Context, p *catalog.Playbook) {
	offers, _ := h.Inspector.Guide(appedit.App(c), p) // what is wrong is shown later
	eachStep("steps", p.Steps, func(path string, step *catalog.Step) {
		if lists := offers[path].Lists; isLoop(step) && step.ForEach == "" && len(lists) > 0 {
			step.ForEach = "{{ " + lists[len(lists)-1] + " }}"
		}
	})
}

// choseAnew reports whether a select was among the edits.
func (f folding) choseAnew(d *drawing) bool {
	return slices.ContainsFunc(d.All(), func(field ui.Field) bool { return field.Kind == ui.Select && slices.Contains(f.edited, field.Name) })
}
