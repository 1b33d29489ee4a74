schema: roll-mission/v1
description: Readies a working repository for other people
pack: treatment
limits: {turns: 25, usd: 4}
steps:
  - id: security
    role: security-reviewer
    produces: security-audit
    before: checks
  - id: docs
    role: docs-architect
    produces: docs-update
    task: Bring the README and the manual in line with the code.
    delivers: true
  - id: verify
    role: deployment-verifier
    produces: ci-verification
  - id: review
    role: critic-reviewer
    produces: review-verdict
escalations:
  - {trigger: security-failure, from: security-reviewer, to: backend-engineer, action: Fix the finding before any polish.}
  - {trigger: ci-failure, from: deployment-verifier, to: backend-engineer, action: Make CI pass.}
  - {trigger: hard-gate, from: critic-reviewer, to: security-reviewer, action: Audit again what the review found.}
stop_when:
  - The reviewer accepts.
  - The project's own checks fail.
partial: What the finished steps checked stands. The steps that remain are the polish still to do.
