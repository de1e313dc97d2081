version: "2"
linters:
  enable: [errorlint, gocritic, misspell, unconvert, copyloopvar, nolintlint]
  exclusions:
    generated: lax
    presets: [std-error-handling]
    rules:
      # Freeing fails only by a fault, which a wait reports.
      - linters: [errcheck]
        source: '^\s*defer .*[Ff]ree\('
formatters:
  enable: [gofmt]
