schema: roll-mission/v1
description: Reads every line of a project, a parcel at a time, and ranks what to fix
pack: deep-audit
input: audit-manifest
limits: {turns: 25, usd: 3}
steps:
  - id: component
    role: component-auditor
    for_each: components
    stage: components
    task: Read every file of this parcel, and no other parcel's.
    checks: [findings]
  - id: tests
    role: test-truth-auditor
    for_each: components
    needs: []
    stage: tests
    task: Read the tests of this parcel. Where tests are shared, take only those that exercise it.
    checks: [findings]
  - id: seam
    role: seam-auditor
    for_each: boundaries
    needs: [component]
    despite_gaps: true
    stage: seams
    shows: sides
    checks: [findings]
  - id: summary
    role: audit-synthesizer
    needs: [component, tests, seam]
    despite_gaps: true
    stage: synthesis
  - id: plan
    role: audit-synthesizer
    produces: audit-action-plan
    sections: [root-causes, ranked-actions]
    stage: synthesis
    task: Group the findings by root cause, and rank the actions. Each names the findings that it closes.
  - id: review
    role: critic-reviewer
    reviews: true
    stage: synthesis
    task: Judge the audit, not the project. Do the summary and the plan follow from the reports?
escalations:
  - {trigger: parcel-too-large, from: component-auditor, to: summary, action: "Name the unread part as a gap, and say how to slice the parcel."}
  - {trigger: reports-disagree, from: summary, to: component-auditor, action: "Audit again, and settle the point in dispute."}
  - {trigger: critical-in-three-components, from: summary, to: seam-auditor, action: Look for the cause that they share.}
  - {trigger: dependency-cycle, from: seam-auditor, to: summary, action: Treat the cycle as a cross-cutting finding.}
  - {trigger: hollow-tests, from: test-truth-auditor, to: summary, action: Count this parcel as untested.}
  - {trigger: rejected, from: critic-reviewer, to: summary, action: Correct the summary and the plan.}
stop_when: [The reviewer accepts the summary and the plan.]
partial: Each parcel's report stands. The summary covers those that finished, and names the gaps.
