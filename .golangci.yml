version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gocritic:
      enabled-checks: [initClause]
    misspell:
      ignore-rules: [misspelt]
formatters:
  enable: [gofmt, golines]
  settings:
    golines: {max-len: 120, tab-len: 1, reformat-tags: false}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
