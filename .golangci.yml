version: "2"
linters:
  enable: [errorlint, gocritic, misspell, unconvert, copyloopvar, nolintlint]
  settings:
    errcheck:
      # These fail only by a fault, which a wait has reported or will.
      exclude-functions:
        - (*github.com/hiploader/hiploader/hip.Buffer[T]).Free
        - (*github.com/hiploader/hiploader/hip.HostBuffer[T]).Free
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
