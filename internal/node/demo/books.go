package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/models"
)

// supplier is a made-up vendor, with the usual size of its invoices in euros.
type supplier struct {
	name, category string
	terms, usual   int
	goods          string
}

func suppliers() []supplier {
	return []supplier{
		{"Halden Timber", "materials", 45, 9800, "Oak boards"}, {"Brandt & Voss Steel", "materials", 30, 7400, "Steel frames"},
		{"Lumo Textiles", "materials", 30, 3100, "Upholstery fabric"}, {"Ferro Fittings", "materials", 14, 950, "Hinges and screws"},
		{"Klarlack Coatings", "materials", 30, 1700, "Varnish"}, {"Nordkap Freight", "logistics", 21, 2600, "Pallet freight"},
		{"Parcelwise", "logistics", 14, 640, "Parcel deliveries"}, {"Boxwerk Packaging", "logistics", 30, 1250, "Cartons"},
		{"Cirrus Hosting", "software", 14, 880, "Web shop hosting"}, {"Draftline CAD", "software", 30, 1450, "Design licences"},
		{"Stadtstrom Energy", "facilities", 14, 3900, "Electricity"}, {"Blank Cleaning", "facilities", 14, 720, "Workshop cleaning"},
		{"Hafenhof Properties", "facilities", 10, 11500, "Warehouse rent"}, {"Okafor Lindt Tax", "services", 30, 2300, "Bookkeeping review"},
		{"Studio Mirabel", "services", 30, 4200, "Catalogue photos"}, {"Sawtooth Repairs", "services", 21, 560, "Machine service"},
	}
}

// books is a furniture maker's payables over the year up to today, as rows by column name.
type books struct {
	today                       time.Time
	random                      *rand.Rand
	vendors, invoices, payments []record
}

type record map[string]string

func generate(today time.Time) *books {
	b := &books{today: today, random: rand.New(rand.NewPCG(8420, 1))}
	all := suppliers()
	for _, s := range all {
		b.vendors = append(b.vendors, record{
			"uid": models.NewUID().String(), "name": s.name, "category": s.category, "terms_days": fmt.Sprint(s.terms),
			"email": "billing@" + strings.ToLower(strings.Fields(s.name)[0]) + ".example",
			"iban":  fmt.Sprintf("DE00 0000 0000 %04d %04d 00", b.random.IntN(10000), b.random.IntN(10000)),
		})
	}
	const count = 360
	for i := range count {
		which := b.random.IntN(len(all))
		b.bill(1001+i, all[which], b.vendors[which]["uid"], today.AddDate(0, 0, -365+i*365/count))
	}
	return b
}

func euros(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

// bill adds an invoice and, for most that are due, its payment.
func (b *books) bill(number int, from supplier, vendor string, issued time.Time) {
	cents := from.usual*55 + b.random.IntN(from.usual*90)
	due := issued.AddDate(0, 0, from.terms)
	invoice := record{
		"uid": models.NewUID().String(), "invoice_number": fmt.Sprint("INV-", number), "vendor_uid": vendor, "amount": euros(cents), "status": "open",
		"issued_on": issued.Format(time.DateOnly), "due_date": due.Format(time.DateOnly), "notes": from.goods + ", " + issued.Format("January"),
	}
	b.invoices = append(b.invoices, invoice)
	switch luck := b.random.IntN(100); {
	case luck < 3:
		invoice["status"], invoice["notes"] = "disputed", invoice["notes"]+". Less arrived than was billed."
	case due.Before(b.today) && (luck > 25 || due.Before(b.today.AddDate(0, -2, 0))):
		invoice["status"] = "paid"
		b.payments = append(b.payments, record{
			"uid": models.NewUID().String(), "invoice_uid": invoice["uid"], "amount": invoice["amount"],
			"paid_on": due.AddDate(0, 0, -b.random.IntN(from.terms/2)).Format(time.DateOnly),
		})
	}
}

// store fills an app's first tables as an import would: with no entries in the journal, and firing no playbook.
func store(ctx context.Context, tx *database.Tx, app *catalog.App, contents ...[]record) error {
	session, authority := tables.Session{DB: tx, Now: database.Now().AddDate(0, 0, -historyDays-1)}, policy.Authority(app)
	for i, records := range contents {
		table := app.Tables[i]
		rows := make([]catalog.Row, len(records))
		for j, record := range records {
			rows[j] = catalog.Row{}
			for name, text := range record {
				rows[j][catalog.Named(table.AllColumns(), name).ID] = &text
			}
		}
		if err := session.Insert(ctx, authority.View(table), rows); err != nil {
			return err
		}
	}
	return nil
}
