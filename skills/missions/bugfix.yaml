schema: roll-mission/v1
description: Finds the cause of a fault, fixes it and proves the fix
pack: bugfix
limits: {turns: 20, usd: 3}
steps:
  - id: diagnose
    role: repo-researcher
    produces: diagnosis-report
    sections: [reproduction, cause]
    task: Reproduce the fault, follow it from its entry point, and name its cause with a file and a line.
  - id: fix
    role: backend-engineer
    produces: change-plan
    task: Fix the cause that the diagnosis names, with a test that fails without the fix.
    delivers: true
  - id: test
    role: test-engineer
    produces: test-report
    task: Check that the fault is gone and that nothing near it broke. Add the tests that are missing.
    delivers: true
  - id: review
    role: critic-reviewer
    produces: review-verdict
escalations:
  - {trigger: cause-unclear, from: repo-researcher, to: repo-researcher, action: "Look again, along another path."}
  - {trigger: wrong-diagnosis, from: backend-engineer, to: repo-researcher, action: "Diagnose again, with what the fix showed."}
  - {trigger: regression, from: test-engineer, to: backend-engineer, action: Repair what the fix broke.}
  - {trigger: rejected, from: critic-reviewer, to: backend-engineer, action: Make the required corrections.}
stop_when:
  - The reviewer accepts.
  - The fault cannot be reproduced. End as partial, with notes on what was tried.
  - The fix needs new behaviour. End as partial, and run feature-ship.
partial: The diagnosis stands, if it was finished. The escalations list the fixes that failed.
