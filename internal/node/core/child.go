package core

import (
	"remit/internal/lib/query"
	"remit/internal/lib/script"
)

// ServeIfChild never returns if a node started this process, to run scripts or to parse SQL. Call it first in main, and
// in the TestMain of any package whose tests start a node.
func ServeIfChild() {
	script.ServeIfChild()
	query.ServeIfChild()
}
