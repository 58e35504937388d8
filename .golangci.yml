version: "2"

run:
  allow-parallel-runners: true
  build-tags: [bench, browser, interop, live, servers, soak]

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # The public API is documented name by name. Elsewhere a comment has to add something.
      - path: ^(internal|tests)/
        linters: [revive]
        text: "^exported: exported .* should have comment"

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/sbfunc/sbfunc

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
