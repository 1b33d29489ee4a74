schema: roll-mission/v1
description: Defines, builds and verifies a change, with your approval of its spec and its plan
limits: {turns: 30, usd: 5}
steps:
  - id: spec
    role: spec
    stage: define
    before: [envelope]
  - id: spec-review
    role: define-review
    stage: define
    task: |
      The checklist for the spec:
      1. The goal says who gains what.
      2. Each requirement is numbered, and says what must be true and not how.
      3. Each requirement has a criterion that a test could decide.
      4. What is out of scope is stated, and no requirement contradicts another.
      Accept when no row is open. Otherwise ask for a revision, with each open row as a finding.
    reviews: true
    before: [envelope]
    loop: {until: reviewed, max: 3, to: [spec], then: next}
    gate: [approval]
    approves: spec
  - id: plan
    role: plan
    stage: define
    task: |
      Write each task in this form, with at most 20 files:

      - [ ] What the task does
        Files: `src/one.rs`, `tests/one.rs`
    before: [envelope]
    checks: [tasks]
  - id: plan-review
    role: define-review
    stage: define
    task: |
      The checklist for the plan:
      1. Every requirement of the spec is in a task, and no task goes beyond the spec.
      2. Each task lists every file that it will write, its tests included.
      3. Each task leaves the tests passing, and needs only the tasks before it.
      4. The verification says how each criterion will be shown.
      Accept when no row is open. Otherwise ask for a revision, with each open row as a finding.
    reviews: true
    before: [envelope]
    loop: {until: reviewed, max: 3, to: [plan], then: next}
    gate: [approval]
    approves: plan
    passes: define_approved
  - id: code
    role: code
    stage: build
    for_each: tasks
    in_order: true
    delivers: true
    before: [envelope]
    passes: build_executed
  - id: audit
    role: audit
    stage: verify
    reviews: true
    before: [envelope]
  - id: qa
    role: qa
    stage: verify
    reviews: true
    before: [envelope]
    gate: [checks]
    passes: verify_pass
escalations:
  - {trigger: unbuildable-spec, from: plan, to: spec, action: Revise the spec.}
  - {trigger: unlisted-file, from: code, to: plan, action: Plan again what is left to do.}
  - {trigger: rejected, from: audit, to: code, action: Put right what concerns this task's files.}
  - {trigger: rejected, from: qa, to: code, action: Put right what concerns this task's files.}
stop_when:
  - Every task has merged, the audit and QA accept, and the tests pass on the base.
partial: The approved spec and plan stand, and so does each task that has merged.
