package main

import (
	"net/http"
	"testing"
)

func TestPauseAndResume(t *testing.T) {
	sh := external(t)
	sh.pipe(shopFile, "apply", "-")
	remit, key := sh.serve(), sh.run("key", "create", "shop", "doer")
	answers := func(status int) { remit.expect(status, http.MethodPost, "/agent/tools/items_list", key, "{}") }
	sh.refuses(`no app "shops"`, "", "pause", "shops")
	sh.refuses(`no agent "door"`, "", "pause", "shop", "door")
	answers(200)
	sh.run("pause")
	answers(403)
	sh.refuses(`no app ""`, "", "resume", "")
	sh.run("pause", "shop", "doer")
	_, notes, err := sh.try("", "resume")
	sh.must(err)
	sh.equal(notes, "note: doer stays paused until: remit resume shop doer\n")
	answers(403)
	sh.run("resume", "shop", "doer")
	answers(200)
}
