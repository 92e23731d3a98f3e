package main

import (
	"strings"
	"testing"
)

func TestLog(t *testing.T) {
	sh := external(t)
	sh.equal(sh.run("log", "verify"), "0:")
	sh.pipe(shopFile, "apply", "-")
	sh.serve().call(sh.run("key", "create", "shop", "doer"), "items_create", `{"values":{"name":"lamp"}}`)

	head := sh.find(sh.run("log", "verify", "--anchor", "0:"), `^(\d+:[0-9a-f]{64})$`)
	sh.contains(sh.run("log", "export"), `"tool":"items_create"`, "lamp", head[len(head)-64:])
	sh.refuses("is not a head", "", "log", "verify", "--anchor", "abc")
	sh.refuses("cut off", "", "log", "verify", "--anchor", "99:"+strings.Repeat("0", 64))

	sh.equal(sh.run("log", "retention"), "forever")
	sh.refuses("a day or more", "", "log", "retention", "5m")
	sh.run("log", "retention", "30d")
	sh.equal(sh.run("log", "retention"), "30d")
	sh.refuses("--allow-data-loss", "", "log", "prune", "--older-than", "1ms")
	sh.equal(sh.run("log", "prune", "--older-than", "1ms", "--allow-data-loss"), "Pruned 1 entry.")
	sh.run("log", "verify", "--anchor", head)
	if exported := sh.run("log", "export"); strings.Contains(exported, "lamp") {
		t.Error("the row is still in the log:", exported)
	}
}

// A verify that fails prints nothing, so the file that should hold an anchor can be empty.
func TestAnEmptyAnchorIsRefused(t *testing.T) {
	external(t).refuses("is not a head", "", "log", "verify", "--anchor", "")
}
