GOLANGCI_LINT ?= golangci-lint
NPM_DIR ?= /tmp/remit-npm
FUZZTIME ?= 1m
KILLS ?= 180
SEED ?= $(shell date +%s)

PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

.PHONY: build dist generate test race fuzz faults model speed limits browser pgbouncer conformance lint bench

build:
	CGO_ENABLED=0 go build -trimpath -o bin/remit ./cmd/remit

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=remit-$$platform; \
		CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -trimpath -buildvcs=auto -ldflags '-s -w' -o dist/$$name/remit ./cmd/remit; \
		cp -R README.md CHANGELOG.md docs dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done

# Generated files are committed, so that `go build` needs no step before it.
generate:
	go tool templ generate

# Runs on the newest PostgreSQL that is installed or on the PATH, so `PATH=/its/bin:$PATH make test` tries a newer one.
test:
	go test ./...

# The packages in which calls, nodes or workers run at once. Needs a C compiler.
race:
	go test -race ./handlers/mcp ./internal/actions/... ./internal/gate/... ./internal/lib/bridge ./internal/lib/script \
		./internal/node/core ./internal/org/backup $(addprefix ./internal/platform/,convoy database jobs logs memory metrics) \
		./internal/tools/remote ./internal/work/...

# Shrinking each new input would otherwise take most of the time.
FUZZ = go test -run '^$$' -fuzztime $(FUZZTIME) -fuzzminimizetime 10x -fuzz

fuzz:
	$(FUZZ) FuzzCondition ./internal/access/expr
	$(FUZZ) FuzzCheck ./internal/lib/query
	$(FUZZ) FuzzParse ./internal/apps/appfile
	$(FUZZ) FuzzArguments ./web/e2e/arguments

# `make test` runs a short one. The nodes' log is kept under bin/_artifacts.
faults:
	mkdir -p bin
	go test ./cmd/remit -run TestFaults -count 1 -v -timeout 2h -artifacts -outputdir $(CURDIR)/bin -seed $(SEED) -kills $(KILLS) -restarts 9 -aimed 70

# `make test` runs 8 apps.
model:
	go test ./web/e2e/model -count 1 -timeout 60m -seed $(SEED) -apps 200 -steps 150

# Needs Linux, npm, pgbench, 10 GB of disk and a quiet machine.
speed: build
	npm install --no-save --prefix $(NPM_DIR) @toolbox-sdk/server@1.12.0
	go run ./cmd/benchmark --remit bin/remit --toolbox $(NPM_DIR)/node_modules/@toolbox-sdk/server-linux-x64/bin/toolbox

# Needs Linux, and 4 GB of disk. The full disk is tried only by a user who may mount a tmpfs.
limits: build
	go test ./cmd/remit -tags limits -run TestLimits -count 1 -v -timeout 30m -parallel 1

# Needs Chromium on the PATH, and the path of axe-core's axe.min.js in AXE_JS.
browser:
	go test -tags browser ./web/e2e/browser/

# Needs PgBouncer. Runs the tests of it, of a standby and of a source that stalls, in the packages that have a file with its tag.
pgbouncer:
	go test -tags pgbouncer -run 'PgBouncer|OnAStandby|ThatStalls' $(sort $(dir $(shell grep -rl --include '*_test.go' '^//go:build pgbouncer' .)))

# Needs Node 22. Runs the official MCP suite and Tasks client against Remit, and npm's reference servers through it.
# Checks the requests to models against the types of OpenAI's and Anthropic's SDKs.
# Signs in by OAuth from and to the TypeScript MCP SDK, and runs the programs of docs/guides/integrating.md.
conformance:
	npm install --no-save --prefix $(NPM_DIR) \
		@anthropic-ai/sdk@1.25.0 openai@6.49.0 typescript@7.1.2 \
		@modelcontextprotocol/conformance@0.2.0-alpha.12 \
		@modelcontextprotocol/client@2.6.0 \
		@modelcontextprotocol/ext-tasks@0.2.3 \
		@modelcontextprotocol/server-everything@2026.8.31 \
		@modelcontextprotocol/server-filesystem@2026.8.31 \
		@modelcontextprotocol/sdk@1.32.3 @openai/agents@0.20.0 standardwebhooks@1.4.2 zod@4.6.7
	PATH="$(NPM_DIR)/node_modules/.bin:$$PATH" go test -count 1 -tags conformance ./web/e2e/conformance/

# The linter's cache holds file paths, so each checkout has its own.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint:
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet -tags browser,conformance,limits,pgbouncer ./...
	$(GOLANGCI_LINT) run --timeout 10m

# One package at a time, so that benchmarks do not compete for the cores.
bench:
	go test -p 1 -run '^$$' -bench . -benchmem ./...
