package mcp

import (
	"encoding/json"
	"net/http"
	"testing"

	"remit/internal/actions/actionlog"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/expect"
	"remit/internal/platform/fault"
	"remit/models"
)

func TestTheTaskOfAToolServersCall(t *testing.T) {
	type envelope = actionlog.Envelope
	result, upstream := json.RawMessage(`{"content":[{"type":"text","text":"done"}]}`), fault.New(fault.Upstream, "it broke")
	for name, test := range map[string]struct {
		envelope     envelope
		status       string
		blocks       int
		lastBlockHas string
	}{
		"under way":           {envelope{Status: models.Running}, "working", 0, ""},
		"its own result":      {envelope{Status: models.Executed, Result: result}, "completed", 1, "done"},
		"with a note":         {envelope{Status: models.Executed, Result: result, Note: "Once only."}, "completed", 2, `"note":"Once only."`},
		"edited":              {envelope{Status: models.Executed, Result: result, Arguments: []byte(`{"n":5}`)}, "completed", 2, `"arguments":{"n":5}`},
		"the tool's error":    {envelope{Status: models.Failed, Result: result, Error: upstream}, "completed", 1, "done"},
		"the server's error":  {envelope{Status: models.Failed, Error: upstream}, "failed", 0, ""},
		"no longer granted":   {envelope{Status: models.Failed, Error: fault.New(fault.Forbidden, "no"), Note: "Yes."}, "completed", 1, "forbidden"},
		"it may have arrived": {envelope{Status: models.Unknown, Error: upstream}, "completed", 1, `"unknown"`},
	} {
		t.Run(name, func(t *testing.T) {
			action := &models.Action{Kind: models.KindRemote, Status: test.envelope.Status, Result: string(test.envelope.Result)}
			e := &exchange{header: http.Header{versionHeader: {"2026-07-28"}}}
			task, err := exactjson.Parse(append(testHandler().appendTask(nil, e, action, test.envelope), '}'))
			expect.NoError(t, err)
			expect.Same(t, task.Get("status").Text, test.status)
			expect.Same(t, task.At("error", "data", "error", "code").Text == "upstream", test.status == "failed")
			blocks := task.At("result", "content").Items
			if expect.Same(t, len(blocks), test.blocks); len(blocks) > 0 {
				expect.Contains(t, blocks[len(blocks)-1].Get("text").Text, test.lastBlockHas)
			}
		})
	}
}
