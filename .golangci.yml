version: "2"
linters:
  enable: [depguard, errorlint, gocritic, misspell, unconvert, copyloopvar, nolintlint]
  settings:
    # Imports run one way, in the order of these rules: each keeps one layer out of all those below it.
    depguard:
      rules:
        host:
          files: ["**/internal/{engine,guest,device,compile,process,array,sys,text}/**", "**/shared/*.go", "**/hip/**", "**/host/report/**", "!$test"]
          deny:
            - {pkg: github.com/hiploader/hiploader/host$, desc: is in a higher layer}
            - {pkg: github.com/hiploader/hiploader/host/plugintest, desc: is in a higher layer}
        engine:
          files: ["**/internal/{guest,device,compile,process,array,sys,text}/**", "**/shared/*.go", "**/hip/**", "**/host/report/**", "!$test"]
          deny:
            - {pkg: github.com/hiploader/hiploader/internal/engine, desc: is in a higher layer}
        shared:
          files: ["**/internal/{guest,device,compile,process,array,sys,text}/**", "**/hip/**", "**/host/report/**", "!$test"]
          deny:
            - {pkg: github.com/hiploader/hiploader/shared, desc: is in a higher layer}
            - {pkg: github.com/hiploader/hiploader/plugins, desc: is in a higher layer}
        guest:
          files: ["**/internal/{device,compile,process,array,sys,text}/**", "**/hip/**", "**/host/report/**", "!$test"]
          deny:
            - {pkg: github.com/hiploader/hiploader/internal/guest, desc: is in a higher layer}
        hip:
          files: ["**/internal/{device,compile,process,array,sys,text}/**", "**/hip/{driver,codeobject}/**", "**/host/report/**", "!$test"]
          deny:
            - {pkg: github.com/hiploader/hiploader/hip$, desc: is in a higher layer}
        device:
          files: ["**/internal/{compile,process,array,sys,text}/**", "**/hip/{driver,codeobject}/**", "**/host/report/**", "!$test"]
          deny:
            - {pkg: github.com/hiploader/hiploader/internal/device, desc: is in a higher layer}
        compile:
          files: ["**/internal/{process,array,sys,text}/**", "**/hip/{driver,codeobject}/**", "**/host/report/**", "!$test"]
          deny:
            - {pkg: github.com/hiploader/hiploader/internal/compile, desc: is in a higher layer}
        process:
          files: ["**/internal/{array,sys,text}/**", "**/hip/{driver,codeobject}/**", "**/host/report/**", "!$test"]
          deny:
            - {pkg: github.com/hiploader/hiploader/internal/process, desc: is in a higher layer}
  exclusions:
    generated: lax
    presets: [std-error-handling]
    rules:
      # Freeing fails only by a fault, which a wait reports.
      - linters: [errcheck]
        source: '^\s*defer .*[Ff]ree\('
formatters:
  enable: [gofmt]
