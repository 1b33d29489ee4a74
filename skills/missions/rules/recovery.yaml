# Where a step's trouble goes when the mission has no escalation of its own for it.
# The last rule of each list takes any other trigger. `producer` is whoever made the reviewed work.
blocked:
  - {trigger: missing-info, to: product-strategist, remedy: revise}
  - {trigger: unclear-requirements, to: product-strategist, remedy: revise}
  - {trigger: scope-contradiction, to: product-strategist, remedy: revise}
  - {trigger: technical-infeasibility, to: backend-engineer, remedy: revise}
  - {trigger: architecture-mismatch, to: orchestrator, remedy: split}
  - {trigger: dependency-unavailable, to: orchestrator, remedy: reroute}
  - {trigger: blocked-upstream, to: orchestrator, remedy: reroute}
  - {trigger: owner-ambiguity, to: orchestrator, remedy: reroute}
  - {trigger: blocked, to: orchestrator, remedy: reroute}
rejected:
  - {trigger: quality-bar-miss, to: producer, remedy: retry}
  - {trigger: incomplete-evidence, to: producer, remedy: retry}
  - {trigger: wrong-artifact-type, to: producer, remedy: revise}
  - {trigger: role-mismatch, to: orchestrator, remedy: reroute}
  - {trigger: chain-problem, to: orchestrator, remedy: reroute}
  - {trigger: rejected, to: producer, remedy: retry}
