package apps

import (
	"net/url"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/org/secrets"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
	"remit/internal/platform/netguard"
	"remit/models"
)

// maxWebhooks bounds the rows that one event adds to its transaction.
const maxWebhooks = 20

func (v *validator) webhooks() {
	if len(v.app.Webhooks) > maxWebhooks {
		v.Add("webhooks", "passes the limit of %d", maxWebhooks)
	}
	seen, known := map[string]bool{}, lists.Strings(models.Events())
	for _, hook := range v.app.Webhooks {
		path := "webhooks." + hook.Name
		v.name(path, hook.Name, seen)
		v.text(path+".url", hook.URL, 2000)
		switch address, ok := netguard.ParseURL(hook.URL); {
		case !ok:
			v.Add(path+".url", "must be an address such as https://example.com/path, with no user or password in it")
		case strings.Contains(hook.URL, "{{"):
			v.Add(path+".url", "cannot hold a template; the receiver knows Remit by the signature")
		case netguard.Barred(address, v.app.Outbound.PrivateHosts):
			v.Add(path+".url", "is not a public address, and the app does not list it among its private_hosts")
		}
		if !secrets.IsName(hook.Secret) || strings.HasPrefix(hook.Secret, "whsec_") {
			v.Add(path+".secret", "must be the name of a secret, such as erp_webhook, and not its value")
		}
		if len(hook.Events) == 0 {
			v.Add(path+".events", "must list some of %s", strings.Join(known, ", "))
		}
		events := map[string]bool{}
		for _, event := range lists.Strings(hook.Events) {
			if v.once(path+".events", event, events); !slices.Contains(known, event) {
				v.Add(path+".events", "there is no event %s%s", fault.Quote(event), fault.Hint(event, known))
			}
		}
	}
}

// webhook gives only the host of an address, whose path may be a token.
func (d *description) webhook(old, hook *catalog.Hook) {
	if address, err := url.Parse(hook.URL); err == nil && old.URL != hook.URL {
		d.say("send the webhook %s to an address at %s", hook.Name, address.Host)
	}
	d.value("the secret of the webhook "+hook.Name, old.Secret, hook.Secret)
	d.set("tell %s of %s", "no longer tell %s of %s", hook.Name, lists.Strings(old.Events), lists.Strings(hook.Events))
}
