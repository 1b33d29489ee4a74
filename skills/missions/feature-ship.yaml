schema: roll-mission/v1
description: Takes a feature from its scope to tested, reviewed code
pack: feature
limits: {turns: 30, usd: 5}
steps:
  - id: scope
    role: product-strategist
    produces: strategy-brief
  - id: spec
    role: spec-writer
    produces: implementation-spec
  - id: build
    role: backend-engineer
    produces: change-plan
    task: Build what the spec describes, with a test for each acceptance criterion.
    delivers: true
  - id: test
    role: test-engineer
    produces: test-report
    task: Test the change against the spec, and add the tests that are missing.
    delivers: true
  - id: review
    role: critic-reviewer
    produces: review-verdict
escalations:
  - {trigger: vague-scope, from: spec-writer, to: product-strategist, action: Say what is in and what is out.}
  - {trigger: untestable, from: test-engineer, to: spec-writer, action: Rewrite each criterion so that a test can decide it.}
  - {trigger: rejected, from: critic-reviewer, to: backend-engineer, action: Make the required corrections.}
stop_when:
  - The reviewer accepts.
  - The work has come back three times.
partial: The scope and the spec stand, as far as they were finished. The escalations say what was tried and why it stalled.
