package actionlog

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	// tableName is one of the log's tables in SQL, or its model given to GORM in place.
	tableName = regexp.MustCompile(`remit"?(\.|, )"?(actions|reads|readers|decisions|seal_groups|reseals|unsealed|sends|idempotency_keys)\b|` + gormCall + `models\.(Action|Decision)\{`)
	// actionVariable is the declaration of something that holds actions, by which GORM would find their table.
	actionVariable = regexp.MustCompile(`(\w+) +(?::= )?[][*&]*models\.Action\b`)
)

const gormCall = `\.(?:Model|Find|Take|First|Create|Updates|Delete)\(&?`

// namings returns the places where Go source reaches the log's tables.
func namings(source string) []string {
	found := tableName.FindAllString(source, -1)
	for _, declared := range actionVariable.FindAllStringSubmatch(source, -1) {
		found = append(found, regexp.MustCompile(gormCall+`(\w+\.)?`+declared[1]+`[,)]`).FindAllString(source, -1)...)
	}
	return found
}

func TestNamings(t *testing.T) {
	for source, want := range map[string]bool{
		`"SELECT FROM remit.actions"`:                          true,
		`"DELETE FROM remit.sends"`:                            true,
		`pgx.Identifier{"remit", "reads"}`:                     true,
		`db.Model(&models.Action{}).Count(&n)`:                 true,
		`var found []*models.Action; db.Find(&found, "x")`:     true,
		`old := models.Action{UID: uid}; db.Take(&old)`:        true,
		`func f(a *models.Action) { db.Updates(a) }`:           true,
		`"SELECT action_uid FROM remit.journal"`:               false,
		`func f(a *models.Action) { db.Find(&runs, a.RunUID)}`: false,
	} {
		if got := namings(source); (len(got) > 0) != want {
			t.Errorf("%s gave %q", source, got)
		}
	}
}

func TestNoOtherPackageNamesTheLogsTables(t *testing.T) {
	// The model says where it is stored, the benchmark fills a log in bulk, and webtest is part of the tests.
	exempt := []string{"internal/actions/actionlog", "models", "cmd/benchmark", "web/webtest"}
	root, read := os.DirFS("../../.."), 0
	err := fs.WalkDir(root, ".", func(name string, file fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if file.IsDir() && name != "." && (slices.Contains(exempt, name) || strings.HasPrefix(file.Name(), ".")) {
			return fs.SkipDir
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if found := namings(string(source)); len(found) > 0 {
			t.Errorf("%s has %q: give it a named query in actionlog", name, found)
		}
		read++
		return err
	})
	if err != nil || read == 0 {
		t.Fatalf("read %d files: %v", read, err)
	}
}
