package main

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// An example is a page's `sh` block, with the `text` block that follows it directly, if any, as its output.
type example struct{ commands, output string }

var exampleBlocks = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:```text\n(.*?)```)?")

func TestTheTutorialAndTheRecipesPrintWhatTheyShow(t *testing.T) {
	const tutorial = "start/tutorial"
	for _, program := range []string{"bash", "curl", "jq", "psql"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
	for _, page := range []string{tutorial, "guides/dual-control", "guides/support-agent", "guides/auditor", "guides/deploy-with-migrations"} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			s := embedded(t)
			free, err := net.Listen("tcp", "127.0.0.1:0")
			s.must(err)
			address := free.Addr().String()
			s.must(free.Close())
			examples := s.examplesOf(page, address)
			if page != tutorial { // a recipe starts its server as the tutorial does
				examples = append(s.examplesOf(tutorial, address)[:1], examples...)
			}
			s.with("REMIT_LISTEN=" + address).follow(examples)
		})
	}
}

// examplesOf reads a page of the manual, as it would be for a server at another address.
func (s *shell) examplesOf(page, address string) (examples []example) {
	text, err := os.ReadFile("../../docs/" + page + ".md")
	s.must(err)
	for _, block := range exampleBlocks.FindAllStringSubmatch(strings.ReplaceAll(string(text), "127.0.0.1:8420", address), -1) {
		examples = append(examples, example{commands: block[1], output: block[2]})
	}
	if len(examples) == 0 {
		s.Fatal(page, "has no commands")
	}
	return examples
}

// follow runs the examples in one bash. Each command must succeed, and print what is shown, in which … is any text within a line.
func (s *shell) follow(examples []example) {
	const divider = "=== next example"
	s.must(os.Symlink(s.program, filepath.Join(s.home, "remit")))
	temporary, err := os.MkdirTemp("", "") // a test's own folder has too long a name to hold a socket
	s.must(err)
	defer os.RemoveAll(temporary)
	script := "trap 'kill %1; wait' EXIT\n"
	for _, e := range examples {
		script += e.commands + "echo '" + divider + "'\n"
	}
	bash := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
	bash.Dir, bash.Env = s.home, s.with("PATH="+s.home+":"+os.Getenv("PATH"), "TMPDIR="+temporary).env
	printed, err := bash.CombinedOutput()
	if err != nil {
		s.Fatalf("%v, after:\n%s", err, printed)
	}
	outputs := strings.Split(string(printed), divider+"\n")
	for i, e := range examples {
		shown := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(e.output), "…", ".+") + "$")
		if e.output != "" && !shown.MatchString(outputs[i]) {
			s.Errorf("%s\nprinted:\n%s\nbut the page shows:\n%s", e.commands, outputs[i], e.output)
		}
	}
}
