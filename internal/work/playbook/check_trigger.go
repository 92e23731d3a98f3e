package playbook

import (
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

func checkTrigger(access *policy.Access) error {
	var problems fault.Problems
	t := access.Playbook.Trigger
	takes := map[catalog.TriggerType]string{
		catalog.Schedule: "cron timezone", catalog.DataChange: "collection on where", catalog.Webhook: "secret signature", catalog.UserTriggered: "collection button_label",
	}[t.Type]
	if takes == "" {
		return fault.Field("type", "must be schedule, data_change, webhook or user_triggered")
	}
	for key, given := range map[string]bool{
		"cron": t.Cron != "", "timezone": t.Timezone != "", "collection": t.Collection != "", "on": len(t.On) > 0, "where": t.Where != "",
		"secret": t.Secret != "", "signature": t.Signature != "", "button_label": t.ButtonLabel != "",
	} {
		if given && !slices.Contains(strings.Fields(takes), key) {
			problems.Add(key, "is not for a trigger of the type %s", t.Type)
		}
	}
	switch view := triggerView(access); {
	case t.Type == catalog.Schedule:
		_, err := scheduleOf(access.App, t)
		problems.Take("", err)
	case t.Type == catalog.Webhook && !namePattern.MatchString(t.Secret):
		problems.Add("secret", "must be the name of the secret that the sender signs with")
	case t.Signature != "" && schemes()[t.Signature] == nil:
		problems.Add("signature", "must be stripe, github or standard")
	case view == nil && (t.Collection != "" || t.Type == catalog.DataChange):
		problems.Add("collection", "there is no table %s that %s may read within this playbook's scope", fault.Quote(t.Collection), access.Agent.Name)
	case t.Type == catalog.DataChange && view.Table.Attached() && !view.Table.Source.Journaled():
		problems.Add("collection", "%s is attached with no trigger, so its changes cannot be seen", t.Collection)
	case t.Type == catalog.DataChange:
		_, err := changeScope(view, exactjson.Value{}, exactjson.Value{}).holds(t.Where)
		problems.Take("where", err)
	}
	if slices.ContainsFunc(t.On, func(op catalog.Op) bool { return op != catalog.Create && op != catalog.Update && op != catalog.Delete }) {
		problems.Add("on", "may hold create, update and delete")
	}
	return problems.Err()
}
