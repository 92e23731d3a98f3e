version: "2"
run:
  build-tags: [browser, conformance, limits]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, unconvert, unparam, usestdlibvars]
  exclusions:
    generated: lax
    presets: [std-error-handling]
  settings:
    depguard:
      # Imports run one way: cmd → web → handlers → views, internal → models.
      rules:
        internal:
          files: ["**/internal/**"]
          deny:
            - {pkg: github.com/labstack/echo, desc: the rules know nothing of HTTP routing}
            - {pkg: remit/web, desc: imports run one way}
            - {pkg: remit/handlers, desc: imports run one way}
            - {pkg: remit/views, desc: imports run one way}
        models:
          files: ["**/models/**"]
          deny:
            - {pkg: remit/, desc: models import nothing of the project}
        views:
          files: ["**/views/**"]
          deny:
            - {pkg: remit/web, desc: imports run one way}
            - {pkg: remit/handlers, desc: imports run one way}
            - {pkg: gorm.io, desc: views run no queries}
        handlers:
          files: ["**/handlers/**"]
          deny:
            - {pkg: remit/web, desc: imports run one way}
            - {pkg: gorm.io, desc: "handlers parse, call and render"}
formatters:
  enable: [gofmt]
