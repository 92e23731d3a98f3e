package journal_test

import (
	"testing"

	"remit/internal/platform/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }
