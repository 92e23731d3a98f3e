package sources

import (
	"strings"
	"testing"

	"remit/internal/platform/database"
)

func TestNoPartOfAPasswordIsTakenForTheAddress(t *testing.T) {
	const ambiguous = "only the one @"
	for _, test := range []struct{ url, address, refusal string }{
		{"postgres://ann:hun%40ter%2F2@db.test:6432/shop?sslmode=require", "ann@db.test:6432/shop", ""},
		{"postgresql://ann:hun:ter#2@[::1]:5432/shop", "ann@[::1]:5432/shop", ""},
		{"postgres://db.test:5432/shop?user=ann&password=hunter2", "ann@db.test:5432/shop", ""},
		{"postgres://ann:hun@ter2@db.test/shop", "", ambiguous},
		{"postgres://ann:1/hunter2@db.test/shop", "", ambiguous},
		{"postgres://ann:hun@ter/2@db.test/shop", "", ambiguous},
		{"postgres://ann:1?hunter2=@db.test/shop", "", ambiguous},
		{"postgres://db.test?password=hun@ter2", "", ambiguous},
		{"postgres://db.test/shop?password=hun@ter2", "", ambiguous},
		{"postgres://ann:hunter%2@db.test/shop", "", "must be PostgreSQL's"},
		{"postgres://ann:hunter2/shop", "", "must be PostgreSQL's"},
		{"postgres://ann:hunter2@db.test/shop?sslmode=sure", "", "sslmode must be"},
		{"postgres://ann:hunter2@db.test/shop?sslmode=verify-full&sslrootcert=/no/such/file", "", "sslrootcert"},
		{"mysql://ann:hunter2@db.test/shop", "", "must be PostgreSQL's"},
		{"host=db.test password=hunter2", "", "must be PostgreSQL's"},
		{"", "", "must be PostgreSQL's"},
	} {
		found, err := readURL(test.url)
		said := ""
		if err != nil {
			said = err.Error()
		}
		if found.String() != test.address || (err == nil) != (test.refusal == "") || !strings.Contains(said, test.refusal) || strings.Contains(said, "hun") || strings.Contains(said, "ter2") {
			t.Errorf("%s gives %q, %v", test.url, found, err)
		}
	}
}

func TestOnlyTheURLGivesThePassword(t *testing.T) {
	t.Setenv("PGPASSWORD", "remit's own")
	for url, want := range map[string]string{
		"postgres://ann@db.test/shop":                 "",
		"postgres://ann:@db.test/shop":                "",
		"postgres://ann:theirs@db.test/shop":          "theirs",
		"postgres://ann@db.test/shop?password=theirs": "theirs",
	} {
		if config, err := database.SourceConfig(url); err != nil || config.ConnConfig.Password != want {
			t.Errorf("%s: %v, or another password than %q", url, err, want)
		}
	}
}
