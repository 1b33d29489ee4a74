schema: roll-mission/v1
description: Models the threats, fixes what it finds and audits again
pack: security
limits: {turns: 25, usd: 4}
steps:
  - id: audit
    role: security-reviewer
    produces: security-audit
    task: Model the threats, then look for each in the code. Finding nothing is a valid result.
  - id: fix
    role: backend-engineer
    produces: change-plan
    task: Fix the findings, gravest first. If there are none, change nothing.
    delivers: true
  - id: test
    role: test-engineer
    produces: test-report
    task: Give each fixed finding a test that would catch its return.
    delivers: true
  - id: reaudit
    role: security-reviewer
    produces: security-audit
    task: Check that each finding is closed, and that the fixes opened no other.
  - id: review
    role: critic-reviewer
    produces: review-verdict
escalations:
  - {trigger: critical, from: security-reviewer, to: backend-engineer, action: Fix the critical finding before any other.}
  - {trigger: regression, from: test-engineer, to: backend-engineer, action: Repair what the fix broke.}
  - {trigger: scope-grows, from: security-reviewer, to: product-strategist, action: Decide what this pass covers.}
  - {trigger: rejected, from: critic-reviewer, to: backend-engineer, action: Make the required corrections.}
stop_when:
  - The reviewer accepts. A clean audit is a valid end.
partial: The threat model and the merged fixes stand. The findings that are still open belong in the backlog.
