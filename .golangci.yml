version: "2"
linters:
  enable: [errorlint, gocritic, misspell, unconvert, copyloopvar, nolintlint]
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
