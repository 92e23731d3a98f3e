package postgres

import (
	"os"
	"testing"

	"remit/internal/platform/expect"
)

// Homebrew's server dies at start with no locale: Homebrew/homebrew-core#124215.
func TestTheServersProgramsGetALocaleAndNothingOfRemits(t *testing.T) {
	t.Setenv("REMIT_SECRET_KEY", "MARKER")
	cluster, err := os.Open(t.TempDir())
	expect.NoError(t, err)
	defer cluster.Close()
	program, err := command(t.Context(), cluster, "env")
	expect.NoError(t, err)
	environment, err := program.Output()
	expect.NoError(t, err)
	expect.Contains(t, string(environment), "\nLC_ALL="+locale()+"\n")
	expect.Lacks(t, string(environment), "MARKER")
}
