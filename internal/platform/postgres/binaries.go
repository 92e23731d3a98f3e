package postgres

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

// releases are the versions that Remit runs on, newest first.
func releases() []embedded.PostgresVersion {
	return []embedded.PostgresVersion{embedded.V18, embedded.V17, embedded.V16, embedded.V15}
}

func majorOf(release embedded.PostgresVersion) string {
	major, _, _ := strings.Cut(string(release), ".")
	return major
}

// Binaries returns a folder with PostgreSQL of a major version, or of any if that is "": an installed one, or else a
// download that is checked against a checksum in this program.
func Binaries(ctx context.Context, major string) (string, error) {
	var wanted embedded.PostgresVersion
	for _, release := range releases() {
		if major != "" && major != majorOf(release) {
			continue
		}
		if bin := installed(ctx, majorOf(release)); bin != "" {
			return bin, nil
		}
		wanted = cmp.Or(wanted, release)
	}
	if wanted == "" {
		return "", fmt.Errorf("the data folder holds a database of PostgreSQL %s, and this Remit runs only 15 to 18", major)
	}
	bin, err := download(ctx, wanted)
	if err != nil {
		return "", fmt.Errorf("PostgreSQL %s is not installed, and downloading it failed: %w\n"+
			"Install it (apt install postgresql, or brew install postgresql@%s), or give --database-url", cmp.Or(major, "15 to 18"), err, majorOf(wanted))
	}
	return bin, nil
}

// Program returns one of PostgreSQL's programs, such as pg_dump: that of a major version if it is installed, or else
// the bare name, for the PATH to find.
func Program(ctx context.Context, major, name string) string {
	return filepath.Join(installed(ctx, major), name)
}

// installed looks where Debian, Red Hat, Alpine and Homebrew put a major version, and then on the PATH.
func installed(ctx context.Context, major string) string {
	for _, pattern := range []string{
		"/usr/lib/postgresql/%s/bin", "/usr/pgsql-%s/bin", "/usr/libexec/postgresql%s",
		"/opt/homebrew/opt/postgresql@%s/bin", "/usr/local/opt/postgresql@%s/bin",
	} {
		if bin := fmt.Sprintf(pattern, major); hasServer(bin) {
			return bin
		}
	}
	for _, bin := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(bin) || !hasServer(bin) {
			continue
		}
		if version, err := exec.CommandContext(ctx, filepath.Join(bin, "postgres"), "--version").Output(); err == nil && strings.Contains(string(version), ") "+major+".") {
			return bin
		}
	}
	return ""
}

func hasServer(bin string) bool {
	_, noServer := exec.LookPath(filepath.Join(bin, "postgres"))
	_, noInitdb := exec.LookPath(filepath.Join(bin, "initdb"))
	return noServer == nil && noInitdb == nil
}

// download keeps its lease on the cache for as long as the process lives.
func download(ctx context.Context, release embedded.PostgresVersion) (bin string, err error) {
	// Root's own cache is closed to the user that the server runs as.
	cache := "/var/cache"
	if os.Geteuid() != 0 {
		if cache, err = os.UserCacheDir(); err != nil {
			return "", err
		}
	}
	cache = filepath.Join(cache, "remit")
	installation, err := embedded.DownloadProvider{CacheDir: cache}.Acquire(ctx, embedded.BinaryRequest{Version: release, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return "", err
	}
	return filepath.Join(installation.Dir, "bin"), filepath.WalkDir(cache, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		return os.Chmod(path, 0o755)
	})
}
