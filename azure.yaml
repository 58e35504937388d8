# Run `azd config set alpha.language.custom on` once, then `azd up`. See docs/deployment.md.
name: sbfunc
requiredVersions:
  # Before this version, `azd down` also deletes the resource group of an existing namespace.
  azd: ">= 1.24.1"
services:
  handler:
    host: function
    # Not "go": that is for the native Go worker, and leaves every function.json out of the package.
    language: custom
    project: .
    dist: dist/handler.zip
    hooks:
      prepackage:
        posix:
          shell: sh
          run: go run ./cmd/sbfunc pack
        windows:
          shell: pwsh
          run: go run ./cmd/sbfunc pack
