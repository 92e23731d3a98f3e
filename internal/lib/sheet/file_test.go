package sheet

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestAPipeIsRefusedWithWhatToDo(t *testing.T) {
	reader, writer, err := os.Pipe()
	must(t, err)
	defer reader.Close()
	defer writer.Close()

	_, err = Open(fmt.Sprintf("/dev/fd/%d", reader.Fd()), Options{})
	if err == nil || !strings.Contains(err.Error(), "Save the data to a file") {
		t.Fatalf("opening a pipe: %v", err)
	}
}
