package tooling

import (
	"maps"
	"slices"
	"testing"

	ht "remit/handlers/handlertest"
	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
	"remit/models"
)

func TestAnUntouchedEndpointIsSavedAsItIs(t *testing.T) {
	for name, endpoint := range map[string]*catalog.Endpoint{
		"a script": {
			Name: "pay", Action: "bills:pay", Script: "def handle(input):\n    return 1\n",
			Expose: &catalog.Exposure{Tool: "payBill", Description: "Pays.\nOnce.", Risk: models.High},
			Input: []*catalog.Column{
				{Name: "bill_uid", Type: catalog.TypeReference, Table: "bills", Required: true},
				{Name: "how", Type: catalog.TypeEnum, Values: []string{"card", "wire"}, Default: new("wire"), Description: "The way."},
			},
		},
		"a forward": {Name: "sync", Action: "bills:sync", Forward: &catalog.Forward{
			Method: "PUT", URL: "https://ledger.test/sync", Headers: map[string]string{"Authorization": "Bearer {{ secrets.key }}", "X-At": "a: b"},
		}},
		"what only a file can say": {Name: "reply", Action: "bills:reply", Script: "x", Input: []*catalog.Column{
			{Name: "answer", Type: catalog.TypeEnum, Values: []string{"no", "yes, later"}},
			{Name: "note", Type: catalog.TypeText, Default: new("")},
		}},
	} {
		t.Run(name, func(t *testing.T) { ht.Same(t, readEndpoint(ht.Post(endpointValues(endpoint)), endpoint), endpoint) })
	}
}

func TestReadingAnEndpoint(t *testing.T) {
	for name, test := range map[string]struct {
		form string
		want catalog.Endpoint
	}{
		"an emptied name removes its input": {
			"input.0.name= &input.0.type=text&input.1.name=n&input.1.type=integer&input.1.of=left over",
			catalog.Endpoint{Input: []*catalog.Column{{Name: "n", Type: catalog.TypeInteger}}},
		},
		"an enum's values": {
			"input.0.name=e&input.0.type=enum&input.0.of= a,, b ,",
			catalog.Endpoint{Input: []*catalog.Column{{Name: "e", Type: catalog.TypeEnum, Values: []string{"a", "b"}}}},
		},
		"it is exposed only if ticked": {"expose.tool=pay&expose.risk=low", catalog.Endpoint{}},
		"its tool has its name": {
			"name=Pay Bill&expose=true&expose.risk=high",
			catalog.Endpoint{Name: "pay_bill", Expose: &catalog.Exposure{Tool: "pay_bill", Risk: models.High}},
		},
		"a script has no forward": {"handler=script&script=a\r\n  b&forward.url=https://a.test", catalog.Endpoint{Script: "a\n  b"}},
		"a forward has no script": {
			"handler=forward&script=a&forward.method=GET&forward.url= https://a.test ",
			catalog.Endpoint{Forward: &catalog.Forward{Method: "GET", URL: "https://a.test"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			ht.Same(t, *readEndpoint(ht.Post(ht.Form(test.form)), &catalog.Endpoint{}), test.want)
		})
	}
}

func TestAnInputsErrorIsShownInItsRow(t *testing.T) {
	form := ht.Form("input.0.name=&input.1.name=bill&input.2.name=bill_uid")
	for field, want := range map[string]string{
		"endpoints.pay.input.bill":           "input.1.name",
		"endpoints.pay.input.bill.default":   "input.1.default",
		"endpoints.pay.input.bill.values":    "input.1.of",
		"endpoints.pay.input.bill_uid.table": "input.2.of",
		"endpoints.pay.action":               "endpoints.pay.action",
		"endpoints.other.input.bill":         "endpoints.other.input.bill",
	} {
		err := inInputRows(ht.Post(form), fault.Field(field, "bad"), "endpoints.pay")
		ht.Same(t, slices.Collect(maps.Keys(fault.From(err).Fields)), []string{want})
	}
}
