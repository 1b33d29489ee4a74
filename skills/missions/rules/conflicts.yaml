# What the router checks in a chain of roles.

# The families whose roles make something. A chain needs one of them.
builders: &builders [engineering, design, product, treatment]

# A role comes after at least one role of the families that it needs. A `late` one checks finished
# work, and belongs in the second half of a chain.
order:
  - {role: critic-reviewer, needs: *builders, late: true}
  - {role: test-engineer, needs: [engineering, design], late: true}
  - {role: coverage-auditor, needs: [engineering], late: true}
  - {role: release-engineer, needs: [engineering, treatment], late: true}
  - {role: deployment-verifier, needs: [engineering, treatment], late: true}
  - {role: launch-strategist, needs: [engineering, design, product]}
  - {role: launch-copywriter, needs: [engineering, design, product]}
  - {role: content-strategist, needs: [engineering, design, product]}

# Pairs of roles that cover much the same ground.
overlaps:
  - [coverage-auditor, test-engineer]
  - [repo-researcher, docs-architect]
  - [launch-strategist, launch-copywriter]
  - [competitive-analyst, trend-researcher]
