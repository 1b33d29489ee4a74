# How `roll init` tells from a project's files how it is set up, tested and checked.
#
# A toolchain applies to a folder when its conditions hold there. Each of its other keys is a list of
# choices, and a choice is the text in `use` with conditions of its own.
#
#   setup, test   the first choice that holds
#   checks        every choice that holds: the lint and type checks that the project already runs
#   words         each is the first choice that holds, and is written <name> elsewhere
#   lists         the same, with every choice that holds
#   has_tests     conditions of which one must hold. Otherwise its test counts only as a last resort
#
# The conditions are `if` (all must hold), `any` (one must) and `unless` (none may). Each is one of:
#
#   GLOB                  there is such a file. The glob may use a <word>
#   GLOB ~ REGEX          one has text that matches. <1> in `use` is the regex's first group
#   FILE @ a.b            the TOML or JSON file has that key, and `~ REGEX` may follow for its value
#   =TEXT ~ REGEX         the text, which is usually a <word>, matches
#   $PROGRAM              the program is on PATH

# Words that every toolchain has. `ci` names the files that say what the project runs by itself.
words:
  ci: [{use: "{.github/workflows/*,.gitlab-ci.yml,.circleci/config.yml,.pre-commit-config.yaml,Makefile,justfile,tox.ini}"}]
  # The rest of a line of one of them, if it is only plain arguments.
  arguments: [{use: '(?: [\w./=,:-]+)*'}]

# Folders whose toolchains are not the project's.
passed_over:
  [node_modules, target, vendor, third_party, external, deps, build, dist, venv, doc, docs, website, site,
   example, examples, sample, samples, demo, test, tests, testdata, fixtures, e2e, bench, benches,
   benchmarks, fuzz, script, scripts, tools, template, templates]

# Folders that hold a project in each of their own.
collections: [apps, packages, services, libs]

# The tests of all of these have to pass.
languages:
  - name: Rust
    if: [Cargo.toml]
    test:
      - {if: ['Cargo.toml ~ (?m)^\[workspace'], use: cargo test --workspace}
      - {use: cargo test}
    checks:
      - {if: ['<ci> ~ (?m)(cargo fmt<arguments> --check<arguments>)\s*$'], use: <1>}
      - {if: ['<ci> ~ (?m)(cargo clippy<arguments>)\s*$'], unless: ['<ci> ~ cargo clippy.*--fix'], use: <1>}

  - name: Node
    if: [package.json]
    words:
      manager:
        - {any: [pnpm-lock.yaml, "package.json @ packageManager ~ ^pnpm@"], use: pnpm}
        - {any: [yarn.lock, "package.json @ packageManager ~ ^yarn@"], use: yarn}
        - {any: ["bun.{lock,lockb}", "package.json @ packageManager ~ ^bun@"], use: bun}
        - {use: npm}
      # A script that rewrites files or never ends is no check.
      not_a_check: [{use: '--fix|--write|--watch|\s-w\b'}]
    setup:
      - {if: [yarn.lock, .yarnrc.yml], use: yarn install --immutable}
      - {any: [pnpm-lock.yaml, yarn.lock, "bun.{lock,lockb}"], use: <manager> install --frozen-lockfile}
      - {any: [package-lock.json, npm-shrinkwrap.json], use: npm ci}
      - {unless: ["=<manager> ~ ^npm"], use: <manager> install}
      - any: [package.json @ dependencies, package.json @ devDependencies, package.json @ workspaces]
        use: npm install --no-package-lock
    test:
      - {if: ["package.json @ scripts.test ~ react-scripts"], use: CI=true <manager> test}
      # `bun test` is Bun's own runner, whatever the script says.
      - {if: [package.json @ scripts.test, "=<manager> ~ bun"], use: bun run test}
      - if: [package.json @ scripts.test]
        unless: ["package.json @ scripts.test ~ no test specified"]
        use: <manager> test
      - {if: [pnpm-workspace.yaml, '{*,*/*}/package.json ~ "test"\s*:'], use: pnpm --recursive test}
      - if: [package.json @ workspaces, "=<manager> ~ ^npm", '{*,*/*}/package.json ~ "test"\s*:']
        use: npm test --workspaces --if-present
    checks:
      - if: [package.json @ scripts.lint]
        unless: ["package.json @ scripts.lint ~ <not_a_check>", 'package.json @ scripts.test ~ \blint\b']
        use: <manager> run lint
      - if: ['package.json ~ "(typecheck|type-check|check-types|check:types|types:check|lint:types)"\s*:']
        unless: ['package.json @ scripts.test ~ \btsc\b|type-?check']
        use: <manager> run <1>
      - if: ['package.json ~ "(format:check|format-check|check-format|check:format|fmt:check)"\s*:']
        use: <manager> run <1>

  - name: Deno
    if: ["deno.{json,jsonc}"]
    unless: [package.json @ scripts.test]
    has_tests: ["**/{test,*_test,*.test}.{ts,tsx,js,mjs}", 'deno.{json,jsonc} ~ "test"\s*:\s*"']
    test:
      - {if: ['deno.{json,jsonc} ~ "test"\s*:\s*"'], use: deno task test}
      - {use: deno test --allow-all}
    checks:
      - {if: ['<ci> ~ (?m)(deno lint<arguments>)\s*$'], use: <1>}
      - {if: ['<ci> ~ (?m)(deno fmt --check<arguments>)\s*$'], use: <1>}
      - {if: ['<ci> ~ (?m)(deno check<arguments>)\s*$'], use: <1>}

  - name: Python
    any: [<manifests>, "{,test/,tests/}{test_*,*_test}.py"]
    has_tests: ["**/{test_*,*_test,tests}.py", "{pytest.ini,conftest.py}", '<manifests> ~ \bpytest\b']
    words:
      manifests:
        - use: "{pyproject.toml,setup.py,setup.cfg,pytest.ini,tox.ini,conftest.py,requirements*.txt}"
      tests: [{use: "**/{test_*,*_test}.py"}]
      runner:
        - {any: [conftest.py, pytest.ini, "<manifests> ~ pytest", "<tests> ~ pytest"], use: -m pytest}
        - {if: [manage.py], use: manage.py test}
        - {unless: ["<tests> ~ unittest"], use: -m pytest}
        - {if: ["tests/test*.py"], unless: [tests/__init__.py], use: -m unittest discover -s tests}
        - {if: ["test/test*.py"], unless: [test/__init__.py], use: -m unittest discover -s test}
        - {use: -m unittest discover}
      run:
        - if: [uv.lock, "=<runner> ~ pytest"]
          unless: ["{uv.lock,pyproject.toml} ~ pytest"]
          use: uv run --with pytest python
        - {if: [uv.lock], use: uv run python}
        - {if: [poetry.lock], use: poetry run python}
        - {if: ['=<packages> ~ \S'], use: .venv/bin/python}
        - {use: python3}
      project:
        - {if: ['=<extras> ~ (\w.*),'], use: "-e '.[<1>]'"}
        - any: [setup.py, pyproject.toml @ build-system, pyproject.toml @ project.dependencies]
          use: -e .
      # pip has read dependency groups since 25.1.
      newer_pip: [{if: ['=<groups> ~ \S'], use: ".venv/bin/pip install --upgrade pip && "}]
      pytest: [{if: ["=<runner> ~ pytest"], use: " pytest"}]
      # A lockfile has to bring its own checkers. pip installs them.
      has_ruff: [{any: ['{uv,poetry}.lock ~ name = "ruff"', "=<locked> ~ ^$"], use: "yes"}]
      has_mypy: [{any: ['{uv,poetry}.lock ~ name = "mypy"', "=<locked> ~ ^$"], use: "yes"}]
      locked: [{if: ["{uv,poetry}.lock"], use: "yes"}]
      ruff:
        - {unless: ["=<has_ruff> ~ yes"], use: ""}
        - {if: ['<ci> ~ (?m)(ruff check<arguments>)\s*$'], unless: ['<ci> ~ ruff check.*--fix'], use: <1>}
        - {any: ['<ci> ~ \bruff\b', "{,.}ruff.toml", pyproject.toml @ tool.ruff], use: ruff check .}
      mypy:
        - {unless: ["=<has_mypy> ~ yes"], use: ""}
        - {if: ['<ci> ~ (?m)(?:run:?|-m|^\s) +(mypy<arguments>)\s*$'], use: <1>}
        - {if: [pyproject.toml @ tool.mypy.files], use: mypy}
        - {any: ["{,.}mypy.ini", pyproject.toml @ tool.mypy], use: mypy .}
    lists:
      extras:
        - {any: [pyproject.toml @ project.optional-dependencies.test, 'setup.py ~ .test.\s*:\s*\['], use: "test,"}
        - {any: [pyproject.toml @ project.optional-dependencies.tests, 'setup.py ~ .tests.\s*:\s*\['], use: "tests,"}
        - {if: [pyproject.toml @ project.optional-dependencies.testing], use: "testing,"}
        - {any: [pyproject.toml @ project.optional-dependencies.dev, 'setup.py ~ .dev.\s*:\s*\['], use: "dev,"}
      groups:
        - {if: [pyproject.toml @ dependency-groups.test], use: " --group test"}
        - {if: [pyproject.toml @ dependency-groups.tests], use: " --group tests"}
        - {if: [pyproject.toml @ dependency-groups.testing], use: " --group testing"}
        - {if: [pyproject.toml @ dependency-groups.dev], use: " --group dev"}
        - {if: [pyproject.toml @ dependency-groups.lint], use: " --group lint"}
        - {if: [pyproject.toml @ dependency-groups.typing], use: " --group typing"}
      packages:
        - {if: [requirements.txt], use: " -r requirements.txt"}
        - {if: [requirements-dev.txt], use: " -r requirements-dev.txt"}
        - {if: [requirements-test.txt], use: " -r requirements-test.txt"}
        - {if: [dev-requirements.txt], use: " -r dev-requirements.txt"}
        - {if: [test-requirements.txt], use: " -r test-requirements.txt"}
        - {if: ['=<project> ~ \S'], use: " <project>"}
        - {use: <groups>}
        - {if: ['=<ruff> ~ \S'], use: " ruff"}
        - {if: ['=<mypy> ~ \S'], use: " mypy"}
    setup:
      - {if: [uv.lock], use: uv sync --locked --all-extras<groups>}
      - {if: [poetry.lock], use: POETRY_VIRTUALENVS_IN_PROJECT=true poetry install}
      - if: ['=<packages> ~ \S']
        use: python3 -m venv .venv && <newer_pip>.venv/bin/pip install<packages><pytest>
    test: [{use: <run> <runner>}]
    checks:
      - {if: ['=<ruff> ~ \S'], use: <run> -m <ruff>}
      - {if: ['=<mypy> ~ \S'], use: <run> -m <mypy>}

  - name: Go
    if: ["go.{mod,work}"]
    words:
      # `./...` does not reach into a workspace's modules.
      all: [{if: [go.work], use: "$(go list -m -f '{{.Path}}/...')"}, {use: ./...}]
    test: [{use: go test <all>}]
    checks:
      - {if: ["<ci> ~ go vet"], use: go vet <all>}
      - {if: [".golangci.{yml,yaml,toml}", $golangci-lint], unless: [go.work], use: golangci-lint run}

  - name: Java
    if: ["{pom.xml,build.gradle,build.gradle.kts,settings.gradle,settings.gradle.kts}"]
    test:
      - {if: [pom.xml, mvnw], use: ./mvnw test --batch-mode}
      - {if: [pom.xml], use: mvn test --batch-mode}
      - {if: [gradlew], use: ./gradlew test --no-daemon}
      - {use: gradle test --no-daemon}

  - name: Ruby
    if: [Gemfile]
    setup: [{use: bundle config set --local path vendor/bundle && bundle install}]
    test:
      - {any: [.rspec, "spec/**/*_spec.rb", "Gemfile ~ rspec"], use: bundle exec rspec}
      - {if: [bin/rails], use: bin/rails test}
      - {if: [Rakefile], any: ["test/**/*.rb", "Rakefile ~ (?i)test"], use: bundle exec rake test}
    checks: [{if: [.rubocop.yml, "{Gemfile,Gemfile.lock} ~ rubocop"], use: bundle exec rubocop}]

  - name: PHP
    if: [composer.json]
    setup: [{use: composer install --no-interaction}]
    test:
      - {if: [composer.json @ scripts.test], use: composer test}
      - {if: ["composer.json ~ pestphp/pest"], use: vendor/bin/pest}
      - {any: ["phpunit.{xml,xml.dist,dist.xml}", "composer.json ~ phpunit/phpunit"], use: vendor/bin/phpunit}
    checks:
      - {if: ["phpstan.{neon,neon.dist,dist.neon}", "composer.json ~ phpstan|larastan"], use: vendor/bin/phpstan analyse}

  - name: .NET
    if: ["*.{sln,slnx,csproj,fsproj}"]
    test: [{use: dotnet test}]
    checks: [{if: ['<ci> ~ (?m)(dotnet format<arguments> --verify-no-changes)'], use: <1>}]

  - name: Swift
    if: [Package.swift]
    test: [{use: swift test}]

  - name: Elixir
    if: [mix.exs]
    setup: [{use: mix deps.get}]
    test: [{use: mix test}]
    checks:
      - {if: ["<ci> ~ mix format --check-formatted"], use: mix format --check-formatted}
      - {if: ['<ci> ~ (?m)(mix credo<arguments>)\s*$'], use: <1>}

  - name: CMake
    if: [CMakeLists.txt]
    has_tests: ['CMakeLists.txt ~ (?i)enable_testing|include\s*\(\s*CTest']
    words:
      # A folder that git does not ignore would go into the card's commit.
      out: [{if: ['.gitignore ~ (?m)^/?build\*?/?\s*$'], use: build}, {use: '"${TMPDIR:-/tmp}/build"'}]
    test: [{use: cmake -S . -B <out> && cmake --build <out> && ctest --test-dir <out> --output-on-failure}]

# The first of these that has a test counts, when no language at the top has one.
runners:
  - name: Make
    if: ["{GNUmakefile,makefile,Makefile}"]
    words:
      file: [{use: "{GNUmakefile,makefile,Makefile}"}]
      # What stands before and after a target's name in its rule.
      before: [{use: '(?m)^(?:[^\s#=:]+ +)*'}]
      after: [{use: '(?: +[^\s#=:]+)* *:(?:[^=]|$)'}]
    test:
      - {if: ["<file> ~ <before>test<after>"], use: make test}
      - {if: ["<file> ~ <before>(check|tests)<after>"], use: make <1>}
    checks: [{if: ["<file> ~ <before>lint<after>", "<file> ~ <before>test<after>"], use: make lint}]

  - name: just
    if: ["{justfile,Justfile,.justfile}"]
    words:
      file: [{use: "{justfile,Justfile,.justfile}"}]
      after: [{use: '(?: [^\n:]*)?:(?:[^=]|$)'}]
    test:
      - {if: ["<file> ~ (?m)^@?test<after>"], use: just test}
      - {if: ["<file> ~ (?m)^@?(check|tests)<after>"], use: just <1>}
    checks: [{if: ["<file> ~ (?m)^@?lint<after>"], use: just lint}]

  - name: Shell
    words:
      script:
        - {if: [test.sh], use: test.sh}
        - {if: [run_tests.sh], use: run_tests.sh}
        - {if: [run-tests.sh], use: run-tests.sh}
        - {use: scripts/test.sh}
    test:
      - {if: ['<script> ~ \A.*bash'], use: bash <script>}
      - {if: [<script>], use: sh <script>}
