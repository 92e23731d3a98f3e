package playbooks

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"remit/internal/access/catalog"
	"remit/views/ui"
)

func (d *drawing) trigger(t *catalog.Trigger) (fields []ui.Field) {
	var tables []ui.Option
	if d.rights != nil {
		for _, view := range d.rights.Tables(catalog.List, catalog.Get) {
			tables = append(tables, ui.Opt(view.Table.Name, view.Table.Name))
		}
	}
	switch t.Type {
	case catalog.Schedule:
		fields = append(d.schedule(&t.Cron), bind(d, ui.Text, "trigger.timezone", "Time zone", &t.Timezone).Example(d.app.Location().String()))
	case catalog.DataChange:
		fields = []ui.Field{
			d.choose(bind(d, ui.Select, "trigger.collection", "Table", &t.Collection), "readable", tables),
			bindList(d, ui.Checks, "trigger.on", "When a row is", &t.On).WithHint("With none ticked, any of these.").
				WithOptions([]ui.Option{ui.Opt("create", "created"), ui.Opt("update", "updated"), ui.Opt("delete", "deleted")}),
			bind(d, ui.Formula, "trigger.where", "Only where", &t.Where).Example("changed('stage') AND stage = 'won'"),
		}
	case catalog.Webhook:
		fields = []ui.Field{
			bind(d, ui.Text, "trigger.secret", "Signed with the secret", &t.Secret).WithHint("The name of one under Settings, Secrets."),
			d.optional(bind(d, ui.Select, "trigger.signature", "In the manner of", &t.Signature), "", "any", ui.Options("stripe", "github", "standard")),
		}
	case catalog.UserTriggered:
		fields = []ui.Field{
			d.optional(bind(d, ui.Select, "trigger.collection", "On each row of", &t.Collection), "readable", "no table: on the app's home page", tables),
			bind(d, ui.Text, "trigger.button_label", "The button says", &t.ButtonLabel),
		}
	}
	// Its input comes last, so that it leaves nothing of another type's behind.
	kind := d.add(ui.Select, "trigger.type", "Starts", string(t.Type), func(typed string) error {
		*t = retyped(*t, catalog.TriggerType(typed))
		return nil
	})
	return append([]ui.Field{d.choose(kind, "", []ui.Option{
		ui.Opt(string(catalog.Schedule), "On a schedule"), ui.Opt(string(catalog.DataChange), "When a row changes"),
		ui.Opt(string(catalog.UserTriggered), "By a button"), ui.Opt(string(catalog.Webhook), "When a webhook arrives"),
	})}, fields...)
}

func retyped(old catalog.Trigger, to catalog.TriggerType) catalog.Trigger {
	t := catalog.Trigger{Type: to}
	switch to {
	case catalog.Schedule:
		t.Cron = "0 9 * * 1-5"
	case catalog.DataChange, catalog.UserTriggered:
		t.Collection = old.Collection
	case catalog.Webhook:
	}
	return t
}

// onceADay is a cron line with one time of day. Its groups are the minute, the hour and the days.
var onceADay = regexp.MustCompile(`^([0-5]?\d) ([01]?\d|2[0-3]) (\S+ \S+ \S+)$`)

// schedule offers days and a time, if the line is of that form, and the line itself in any case.
func (d *drawing) schedule(cron *string) (fields []ui.Field) {
	if parts := onceADay.FindStringSubmatch(*cron); parts != nil {
		options := []ui.Option{ui.Opt("* * *", "Every day"), ui.Opt("* * 1-5", "Weekdays")}
		for day := range 7 {
			options = append(options, ui.Opt("* * "+strconv.Itoa((day+1)%7), time.Weekday((day+1)%7).String()+"s"))
		}
		days := d.add(ui.Select, "trigger.days", "On", parts[3], func(typed string) error {
			*cron = onceADay.ReplaceAllString(*cron, "$1 $2 ") + typed
			return nil
		})
		at := d.add("time", "trigger.at", "At", fmt.Sprintf("%02s:%02s", parts[2], parts[1]), func(typed string) error {
			at, err := time.Parse("15:04", typed)
			if err != nil {
				return errNoTime
			}
			*cron = fmt.Sprintf("%d %d %s", at.Minute(), at.Hour(), onceADay.ReplaceAllString(*cron, "$3"))
			return nil
		})
		fields = []ui.Field{d.choose(days, "", append(options, ui.Opt("1 * *", "The first of each month"))), at}
	}
	return append(fields, bind(d, ui.Text, "trigger.cron", "As a cron line", cron).WithHint("Minute, hour, day, month and weekday. Every hour is 0 * * * *."))
}
