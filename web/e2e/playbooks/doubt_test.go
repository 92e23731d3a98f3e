package playbooks

import (
	"io"
	"testing"
)

func TestARunWaitsForTheChoiceOnAnUnknownMessage(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		choice, run, deals string
		mails              int
	}{
		{"It arrived", "completed", "1", 1},
		{"Send it again, even if that makes two", "completed", "1", 2},
		{"Leave it", "failed", "0", 1},
	} {
		t.Run(c.choice, func(t *testing.T) {
			t.Parallel()
			w := start(t, `
graduations: [{tool: send_email, tier: auto}]
playbooks:
  greet:
    agent: auto
    trigger: {type: user_triggered}
    steps:
      - {tool: send_email, to: ann@example.com, subject: Hello, body: Hi}
      - {tool: deals_create, values: {name: greeted}}`)
			w.answerWith(func(string) error { return io.EOF }, nil)
			w.fire("greet", "{}")
			w.AwaitValue("1", "SELECT count(*) FROM remit.actions WHERE status = 'unknown'")
			w.settled("waiting")
			w.WantValue("0", "SELECT count(*) FROM app_crm.deals")

			w.answerWith(nil, nil)
			uid := w.Value("SELECT uid FROM remit.actions WHERE status = 'unknown'")
			w.SignIn("admin@example.com").Get("/autopilot/actions/" + uid).Press(c.choice).Want(200)
			w.settled(c.run)
			w.WantValue(c.deals, "SELECT count(*) FROM app_crm.deals")
			w.wantSent(c.mails, 0)
		})
	}
}

func TestAMessageThatArrivesWhileTheDatabaseIsAwayIsNotInDoubt(t *testing.T) {
	t.Parallel()
	w := start(t, "graduations: [{tool: send_email, tier: auto}]")
	wasAway := w.GoAwayOnSuccess()
	w.auto.Call("send_email", hello).Want(200, `"delivered":true`)
	wasAway()
	w.wantSent(1, 0)
}
