package chat_test

import (
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/platform/expect"
)

func TestAConversationWaitsOutAPause(t *testing.T) {
	t.Parallel()
	node, m := start(t)
	b := node.Books(t)
	m.next.Store(calls(raise, list))
	thread := say(b, b.Careful, "")
	b.Must(b.Apps.PauseAll(t.Context(), audit.Actor{}, true))
	_, err := b.Chat.Send(t.Context(), b.Trusted.ID(), "", "Hello.")
	expect.Error(t, err, "paused")

	b.Ada.Skip(thread.AwaitingUID.String()).Want("skipped")
	b.AwaitValue("1", "SELECT count(*) FROM remit.river_job WHERE metadata ? 'snoozes'")
	expect.Same(t, len(m.Bodies()), 1)
	b.Must(b.Apps.PauseAll(t.Context(), audit.Actor{}, false))
	expect.Same(t, standing(rest(b, b.Careful, thread.UID.String())), "completed skipped executed")
}
