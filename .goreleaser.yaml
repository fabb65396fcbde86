version: 2
project_name: proctor

before:
  hooks: [packaging/generate]

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    ldflags: ["-s -w -X github.com/proctor-qa/proctor/internal/cli.version={{ .Version }}"]

archives:
  - files:
      - LICENSE
      - README.md
      - docs/*.md
      - docs/*.svg
      - examples/*
      - schemas/*.json
      - {src: internal/cost/NOTICE, dst: NOTICE}
      - {src: packaging/proctor-watch.service, dst: proctor-watch.service}
      - {src: packaging/generated/man/*, dst: man}
      - {src: packaging/generated/completions/*, dst: completions}

nfpms:
  - formats: [deb]
    description: QA harness for the terminal
    maintainer: The proctor authors
    license: MIT
    section: devel
    dependencies: [git, curl]
    contents:
      - {src: LICENSE, dst: /usr/share/doc/proctor/copyright}
      - {src: internal/cost/NOTICE, dst: /usr/share/doc/proctor/NOTICE}
      - {src: docs/*.md, dst: /usr/share/doc/proctor/}
      - {src: schemas/*.json, dst: /usr/share/proctor/schemas/}
      - {src: packaging/proctor-watch.service, dst: /usr/lib/systemd/user/proctor-watch.service}
      - {src: packaging/generated/man/*, dst: /usr/share/man/man1/}
      - {src: packaging/generated/completions/proctor.bash, dst: /usr/share/bash-completion/completions/proctor}
      - {src: packaging/generated/completions/proctor.zsh, dst: /usr/share/zsh/vendor-completions/_proctor}
      - {src: packaging/generated/completions/proctor.fish, dst: /usr/share/fish/vendor_completions.d/proctor.fish}

changelog:
  disable: true
