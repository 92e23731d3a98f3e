package main

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestVersionAndMistakesOpenNoDatabase(t *testing.T) {
	sh := embedded(t)
	sh.find(sh.run("version"), `^remit (\S+)$`)
	sh.contains(sh.run(), "Usage: remit")
	sh.contains(sh.run("help"), "Usage: remit <command>")
	sh.contains(sh.run("help", "log", "verify"), "--anchor")
	sh.refuses("unexpected argument serv", "", "serv")
	sh.refuses("no such file", "", "apply", "absent.yaml")
	sh.refuses("REMIT_KEY", "", "mcp", "--url", "http://127.0.0.1:1")
	if _, err := os.Stat(sh.data); !errors.Is(err, fs.ErrNotExist) {
		t.Fatal("the data folder was made:", err)
	}
}

func TestApplyAndExport(t *testing.T) {
	sh := external(t)
	sh.contains(sh.with("REMIT_DRY_RUN=true").pipe(shopFile, "apply", "-"), "create the table items", "Dry run")
	sh.refuses(`no app "shop"`, "", "export", "shop")
	sh.refuses(`line 10: colour: unknown key`, shopFile[1:]+"colour: red", "apply", "-")

	stdout, stderr, err := sh.try(shopFile+`endpoints: {sync: {action: "a:b", forward: {url: "https://a.example/{{ secrets.token }}"}}}`, "apply", "-")
	sh.must(err)
	sh.equal(stderr, "warning: the secret token is not set; set it with: remit secret set token\n")
	sh.find(stdout, `(Applied shop.\n)$`)
	sh.equal(sh.pipe(sh.run("export", "shop"), "apply", "-"), "No changes: shop matches its file.")

	sh.must(os.WriteFile(filepath.Join(sh.home, "items.csv"), []byte("name\nlamp\n"), 0o600))
	sh.run("import", "shop", "items", "items.csv")
	nameless := strings.Replace(shopFile, "name: text, ", "", 1)
	sh.contains(sh.pipe(nameless, "apply", "-", "--dry-run"), "drop column items.name (destroys 1 value)", "needs --allow-data-loss")
	sh.refuses("add --allow-data-loss", nameless, "apply", "-")
	sh.contains(sh.pipe(nameless, "apply", "-", "--allow-data-loss"), "destroys 1 value", "Applied")
}

func TestImport(t *testing.T) {
	sh := external(t).with("REMIT_KEY=an agent's, not a column")
	sh.pipe(shopFile, "apply", "-")
	save := func(text string) { sh.must(os.WriteFile(filepath.Join(sh.home, "parts.csv"), []byte(text), 0o600)) }
	save("Code,UnitPrice\nA,1.50\nB,2.25\n")
	sh.refuses("parts", "", "import", "shop", "parts", "parts.csv")
	sh.contains(sh.run("import", "shop", "parts", "parts.csv", "--create"), "2")
	save("Code,UnitPrice\nB,100000000.00000001\nC,3\n")
	sh.run("import", "shop", "parts", "parts.csv", "--key", "code")
	save("Code,UnitPrice\nD,4\nE,dear\n")
	sh.refuses("line 3", "", "import", "shop", "parts", "parts.csv")

	sh.pipe(strings.Replace(shopFile, `"items:*"`, `"parts:list"`, 1), "apply", "-")
	rows := sh.serve().call(sh.run("key", "create", "shop", "doer"), "parts_list", `{"fields":["unit_price"],"sort":"code"}`).Get("rows")
	sh.equal(rows.String(), `[{"unit_price":1.50},{"unit_price":100000000.00000001},{"unit_price":3}]`)
}

func TestUsersAndTokens(t *testing.T) {
	sh := external(t)
	sh.pipe(shopFile, "apply", "-")
	remit, token := sh.serve(), sh.admin()
	answers := func(status int, token string) {
		remit.expect(status, http.MethodGet, "/api/apps/shop/actions", token, "")
	}
	sh.find(token, `^(rmt_\w+)$`)
	answers(200, token)
	sh.refuses("has an account already", password, "user", "create", "Root@Example.com")
	sh.refuses("password", "", "user", "create", "b@example.com")
	sh.refuses("not an email address", password, "user", "create", "b")
	sh.refuses("no person", "", "token", "create", "b@example.com")
	sh.refuses("expires", "", "token", "create", "root@example.com", "--expires", "2001-01-01")
	answers(401, sh.run("token", "create", "root@example.com", "--expires", "1ms"))

	list, second := sh.run("token", "list"), sh.run("token", "create", "root@example.com")
	if strings.Contains(list, token) {
		t.Fatal("a whole token is listed")
	}
	sh.equal(sh.run("token", "revoke", sh.find(list, `(rmt_\w+) +root@example.com +active`)), "")
	answers(401, token)
	answers(200, second)
	sh.pipe("another password\r\n", "user", "password", "root@example.com")
	sh.run("user", "disable", "root@example.com")
	answers(401, second)
	sh.find(sh.run("user", "list"), `(root@example.com +admin +disabled)`)
}

func TestKeys(t *testing.T) {
	sh := external(t)
	sh.pipe(shopFile, "apply", "-")
	remit, key, other := sh.serve(), sh.run("key", "create", "shop", "doer"), sh.run("key", "create", "shop", "asker")
	sh.find(key, `^(rmk_\w+)$`)
	remit.call(key, "items_list", `{}`)
	sh.refuses(`did you mean "doer"`, "", "key", "create", "shop", "door")
	sh.refuses(`did you mean "doer"`, "", "key", "list", "shop", "door")
	sh.refuses("no such key", "", "key", "revoke", "rmk_absent")
	sh.run("key", "revoke", sh.find(sh.run("key", "list", "shop", "doer"), `\n(\S+) .* doer +active`))
	remit.expect(401, http.MethodPost, "/agent/tools/items_list", key, `{}`)
	remit.call(other, "items_list", `{}`)
}

func TestTheSecretKey(t *testing.T) {
	sh := external(t).with("REMIT_LISTEN=127.0.0.1:0")
	file := filepath.Join(sh.data, "secret.key")
	read := func() string {
		text, err := os.ReadFile(file)
		sh.must(err)
		return strings.TrimSpace(string(text))
	}
	sh.equal(sh.pipe("hunter2\n", "secret", "set", "ledger"), "")
	sh.find(sh.run("secret", "list"), `^NAME +SET\n(ledger) +\S+$`)
	first := read()
	sh.run("secret", "rotate")
	second := read()
	sh.refuses("is not the one", "", "serve", "--secret-key", first)
	sh.serve()

	sh.must(os.Remove(file))
	sh.refuses("restore secret.key", "", "serve")
	sh.refuses("restore secret.key", "x", "secret", "set", "other")
	sh.refuses("restore secret.key", "", "secret", "rotate")
	if made, _ := filepath.Glob(file + "*"); len(made) > 0 {
		t.Fatal("a new key was made:", made)
	}

	const third = "a key of the operator's own"
	sh.run("secret", "rotate", "--secret-key", second, "--new-key", third)
	sh.with("REMIT_SECRET_KEY=" + third).serve()
	sh.refuses("--allow-data-loss", "", "secret", "reset")
	sh.run("secret", "reset", "--allow-data-loss")
	sh.equal(sh.run("secret", "list"), "NAME  SET")
	sh.serve()
}
