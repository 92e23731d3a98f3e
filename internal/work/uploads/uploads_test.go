package uploads_test

import (
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"remit/internal/actions/audit"
	"remit/internal/apps/importer"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

func put(b *nodetest.Books, content string) *models.Upload {
	upload, err := b.Uploads.Put(b.T.Context(), b.Admin.Person, "../folder/payments.csv", strings.NewReader(content))
	b.Must(err)
	return upload
}

// importInto imports an upload into a table, and returns how that ended.
func importInto(b *nodetest.Books, upload *models.Upload, table string) *models.ImportOutcome {
	job := importer.Job{App: b.Current().UID, Targets: []importer.Target{{Table: table}}}
	b.Must(b.Uploads.Start(b.T.Context(), audit.Actor{Person: b.Admin.Person}, upload, job, url.Values{"table": {table}}))
	b.Uploads.Wait()
	upload, err := b.Uploads.Get(b.T.Context(), b.Admin.Person, upload.UID.String())
	b.Must(err)
	return upload.Outcome
}

func TestAFileOfSeveralPartsIsImportedOnceAndAFailureCanBeMended(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	note := strings.Repeat("é", 10_000)
	upload := put(b, "amount,note\n"+strings.Repeat("1,"+note+"\n", 120))
	expect.Same(t, upload.Name, "payments.csv")

	failed := importInto(b, upload, "payments")
	expect.Contains(t, failed.Failure.Message, "note")
	expect.Same(t, failed.Choices.Get("table"), "payments")
	for range 2 {
		expect.Same(t, importInto(b, upload, "invoices").Failure, nil)
	}
	expect.Same(t, b.SQL("SELECT count(*) FROM invoices WHERE note = '"+note+"'"), "120")
	expect.Same(t, b.SQL("SELECT uid FROM payments"), "<21>")
	b.WantValue("0", "SELECT count(*) FROM remit.upload_parts")
}

func TestWhoFindsAnUploadAndForHowLong(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	for _, c := range []struct {
		person             nodetest.Caller
		progress, age, why string
	}{
		{b.Admin, "", "23 hours", ""},
		{b.Admin, "", "25 hours", "no such upload"},
		{b.Ada, "", "0", "no such upload"},
		{b.Admin, "Reading", "10 seconds", ""},
		{b.Admin, "Reading", "2 minutes", "server stopped"},
	} {
		uid := put(b, "amount\n1\n").UID
		b.Exec("UPDATE remit.uploads SET progress = $2, updated_at = now() - $3::text::interval WHERE uid = $1", uid, c.progress, c.age)
		b.Must(b.Uploads.Sweep(t.Context()))
		_, err := b.Uploads.Get(t.Context(), c.person.Person, uid.String())
		expect.Error(t, err, c.why)
	}
}

func TestAFileThatBreaksOffIsNotKept(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t)
	broken := io.MultiReader(strings.NewReader(strings.Repeat("1\n", 600_000)), iotest.ErrReader(io.ErrUnexpectedEOF))
	_, err := b.Uploads.Put(t.Context(), b.Admin.Person, "a.csv", broken)
	expect.Error(t, err, "unexpected EOF")
	b.WantValue("0", "SELECT (SELECT count(*) FROM remit.uploads) + (SELECT count(*) FROM remit.upload_parts)")
}
