package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func TestCommandsStartTheDatabaseTogetherAndLeaveNothingRunning(t *testing.T) {
	sh := embedded(t)
	sh.data = filepath.Join(sh.home, `Zoë's "data", 100% $HOME #1`, strings.Repeat("long ", 30))
	var commands sync.WaitGroup
	for range 3 {
		commands.Go(func() {
			if _, stderr, err := sh.try(shopFile, "apply", "-", "--data", sh.data); err != nil {
				t.Error(err, stderr)
			}
		})
	}
	commands.Wait()
	stdout, stderr, err := sh.try("", "--data", sh.data, "export", "shop")
	sh.must(err)
	sh.contains(stdout, "app: shop")
	sh.equal(stderr, "")
	for _, leftover := range []string{filepath.Join(sh.data, "postgres", "postmaster.pid"), filepath.Join(sh.home, "data")} {
		if _, err := os.Stat(leftover); !errors.Is(err, fs.ErrNotExist) {
			t.Error(leftover, "is there:", err)
		}
	}
}

// Run as root, the other tests show that root works, so this one becomes someone else.
func TestAnOrdinaryUserNeedsNoFlags(t *testing.T) {
	sh := embedded(t).with("REMIT_DATA=", "REMIT_DEMO=")
	if os.Geteuid() == 0 {
		const nobody = 65534
		program, err := os.ReadFile(sh.program)
		sh.program, sh.user = filepath.Join(sh.home, "remit"), &syscall.Credential{Uid: nobody, Gid: nobody}
		syscall.ForkLock.RLock() // a child that inherited the open file would make it busy
		err = errors.Join(err, os.WriteFile(sh.program, program, 0o755))
		syscall.ForkLock.RUnlock()
		sh.must(errors.Join(err, os.Chown(sh.home, nobody, nobody), os.Chmod(filepath.Dir(sh.home), 0o755)))
	}
	sh.data = filepath.Join(sh.home, ".local", "share", "remit")
	_, stderr, err := sh.try(shopFile, "apply", "-")
	sh.must(err)
	sh.equal(stderr, "note: making a new database in "+sh.data+"\n")
	sh.serve().call(sh.run("key", "create", "shop", "doer"), "items_list", `{}`)
	for _, private := range []string{"", "postgres", "secret.key", "postgres.log"} {
		if info, err := os.Stat(filepath.Join(sh.data, private)); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%q is not private: %v %v", private, info, err)
		}
	}
}

func TestAMistypedFolderMakesNoInstallationAndReplacesNoBackup(t *testing.T) {
	sh := embedded(t)
	saved := filepath.Join(sh.home, "saved")
	sh.must(os.WriteFile(saved, []byte("a good dump"), 0o600))
	for _, command := range [][]string{{"user", "list"}, {"backup", saved}, {"export", "shop"}, {"log", "verify"}, {"key", "create", "shop", "doer"}} {
		sh.refuses("there is no installation in "+sh.data, "", command...)
	}
	if _, err := os.Stat(sh.data); !errors.Is(err, fs.ErrNotExist) {
		t.Error("the folder was made:", err)
	}
	other := sh.with("REMIT_DATABASE_URL=" + emptyDatabase(sh))
	other.refuses("holds no installation", "", "user", "list")
	other.refuses("no installation to back up", "", "backup", saved)
	other.pipe("value", "secret", "set", "name")
	other.refuses("does not replace", "", "backup", saved)
	kept, err := os.ReadFile(saved)
	sh.must(err)
	sh.equal(string(kept), "a good dump")
}

func TestAnUnusableDataFolderIsExplainedAndKept(t *testing.T) {
	sh := embedded(t)
	version := filepath.Join(sh.data, "postgres", "PG_VERSION")
	sh.must(errors.Join(os.MkdirAll(filepath.Dir(version), 0o700), os.WriteFile(version, []byte("12\n"), 0o600)))
	sh.refuses("PostgreSQL 12", "", "user", "list")
	sh.refuses("not a directory", "", "user", "list", "--data", version)
	kept, err := os.ReadFile(version)
	sh.must(err)
	sh.equal(string(kept), "12\n")
}
