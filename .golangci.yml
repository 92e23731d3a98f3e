version: "2"
run:
  build-tags: [browser, conformance, limits, pgbouncer]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, exhaustive, gocritic, misspell, nilerr, unconvert, unparam, usestdlibvars]
  exclusions:
    # Of the linters only depguard reads compiled templates, which is where the views' imports are.
    generated: disable
    rules:
      - path: _templ\.go$
        linters: [bodyclose, errcheck, errorlint, exhaustive, gocritic, govet, ineffassign, misspell, nilerr, staticcheck, unconvert, unparam, unused, usestdlibvars]
    presets: [std-error-handling]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
      # A switch over tokens or nodes picks out a few of many.
      ignore-enum-types: '^(remit/internal/access/expr|remit/internal/platform/exactjson|go.starlark.net/syntax)\.'
    depguard:
      # Imports run one way: cmd → web → handlers → views, internal → models.
      rules:
        internal:
          files: ["${config-path}/internal/**"]
          deny:
            - {pkg: github.com/labstack/echo, desc: the rules know nothing of HTTP routing}
            - {pkg: remit/web, desc: imports run one way}
            - {pkg: remit/handlers, desc: imports run one way}
            - {pkg: remit/views, desc: imports run one way}
        # The floors of internal, from the top. Each imports only from itself and from those below.
        floor-work:
          files: ["${config-path}/internal/work/**", "!$test"]
          deny:
            - {pkg: remit/internal/node, desc: node is above work}
        floor-tools:
          files: ["${config-path}/internal/tools/**", "!$test"]
          deny:
            - {pkg: remit/internal/node, desc: node is above tools}
            - {pkg: remit/internal/work, desc: work is above tools}
        floor-gate:
          files: ["${config-path}/internal/gate/**", "!$test"]
          deny:
            - {pkg: remit/internal/node, desc: node is above gate}
            - {pkg: remit/internal/work, desc: work is above gate}
            - {pkg: remit/internal/tools, desc: tools is above gate}
        floor-apps:
          files: ["${config-path}/internal/apps/**", "!$test"]
          deny:
            - {pkg: remit/internal/node, desc: node is above apps}
            - {pkg: remit/internal/work, desc: work is above apps}
            - {pkg: remit/internal/tools, desc: tools is above apps}
            - {pkg: remit/internal/gate, desc: gate is above apps}
        floor-org:
          files: ["${config-path}/internal/org/**", "!$test"]
          deny:
            - {pkg: remit/internal/node, desc: node is above org}
            - {pkg: remit/internal/work, desc: work is above org}
            - {pkg: remit/internal/tools, desc: tools is above org}
            - {pkg: remit/internal/gate, desc: gate is above org}
            - {pkg: remit/internal/apps, desc: apps is above org}
        floor-actions:
          files: ["${config-path}/internal/actions/**", "!$test"]
          deny:
            - {pkg: remit/internal/node, desc: node is above actions}
            - {pkg: remit/internal/work, desc: work is above actions}
            - {pkg: remit/internal/tools, desc: tools is above actions}
            - {pkg: remit/internal/gate, desc: gate is above actions}
            - {pkg: remit/internal/apps, desc: apps is above actions}
            - {pkg: remit/internal/org, desc: org is above actions}
        floor-data:
          files: ["${config-path}/internal/data/**", "!$test"]
          deny:
            - {pkg: remit/internal/node, desc: node is above data}
            - {pkg: remit/internal/work, desc: work is above data}
            - {pkg: remit/internal/tools, desc: tools is above data}
            - {pkg: remit/internal/gate, desc: gate is above data}
            - {pkg: remit/internal/apps, desc: apps is above data}
            - {pkg: remit/internal/org, desc: org is above data}
            - {pkg: remit/internal/actions, desc: actions is above data}
        floor-lib:
          files: ["${config-path}/internal/lib/**", "!$test"]
          deny:
            - {pkg: remit/internal/node, desc: node is above lib}
            - {pkg: remit/internal/work, desc: work is above lib}
            - {pkg: remit/internal/tools, desc: tools is above lib}
            - {pkg: remit/internal/gate, desc: gate is above lib}
            - {pkg: remit/internal/apps, desc: apps is above lib}
            - {pkg: remit/internal/org, desc: org is above lib}
            - {pkg: remit/internal/actions, desc: actions is above lib}
            - {pkg: remit/internal/data, desc: data is above lib}
            - {pkg: remit/internal/platform/database, desc: lib needs no database}
        floor-access:
          files: ["${config-path}/internal/access/**", "!$test"]
          deny:
            - {pkg: remit/internal/node, desc: node is above access}
            - {pkg: remit/internal/work, desc: work is above access}
            - {pkg: remit/internal/tools, desc: tools is above access}
            - {pkg: remit/internal/gate, desc: gate is above access}
            - {pkg: remit/internal/apps, desc: apps is above access}
            - {pkg: remit/internal/org, desc: org is above access}
            - {pkg: remit/internal/actions, desc: actions is above access}
            - {pkg: remit/internal/data, desc: data is above access}
            - {pkg: remit/internal/lib, desc: lib is above access}
            - {pkg: remit/internal/platform/database, desc: access needs no database}
        floor-platform:
          files: ["${config-path}/internal/platform/**", "!$test"]
          deny:
            - {pkg: remit/internal/node, desc: node is above platform}
            - {pkg: remit/internal/work, desc: work is above platform}
            - {pkg: remit/internal/tools, desc: tools is above platform}
            - {pkg: remit/internal/gate, desc: gate is above platform}
            - {pkg: remit/internal/apps, desc: apps is above platform}
            - {pkg: remit/internal/org, desc: org is above platform}
            - {pkg: remit/internal/actions, desc: actions is above platform}
            - {pkg: remit/internal/data, desc: data is above platform}
            - {pkg: remit/internal/lib, desc: lib is above platform}
            - {pkg: remit/internal/access, desc: access is above platform}
        models:
          files: ["${config-path}/models/**"]
          deny:
            - {pkg: remit/, desc: models import nothing of the project}
        views:
          files: ["${config-path}/views/**"]
          deny:
            - {pkg: remit/web, desc: imports run one way}
            - {pkg: remit/handlers, desc: imports run one way}
            - {pkg: gorm.io, desc: views run no queries}
            - {pkg: remit/internal/platform/database, desc: views run no queries}
            - {pkg: remit/internal/node, desc: views get view models}
            - {pkg: remit/internal/work, desc: views get view models}
            - {pkg: remit/internal/tools, desc: views get view models}
            - {pkg: remit/internal/gate, desc: views get view models}
            - {pkg: remit/internal/apps, desc: views get view models}
            - {pkg: remit/internal/org, desc: views get view models}
            - {pkg: remit/internal/data, desc: views get view models}
        views-ui:
          files: ["${config-path}/views/ui/**", "!$test"]
          deny:
            - {pkg: remit/views/, desc: ui is below the other views}
        handlers:
          files: ["${config-path}/handlers/**"]
          deny:
            - {pkg: remit/web, desc: imports run one way}
            - {pkg: remit/internal/node, desc: a handler takes only the services that it uses}
            - {pkg: gorm.io, desc: "handlers parse, call and render"}
formatters:
  enable: [gofmt]
