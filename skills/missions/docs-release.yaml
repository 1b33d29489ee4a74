schema: roll-mission/v1
description: Writes or updates documentation, and checks it against the code
pack: docs
limits: {turns: 15, usd: 2}
steps:
  - id: docs
    role: docs-architect
    produces: docs-update
    task: Write the pages, and check each statement against the code.
    delivers: true
  - id: review
    role: critic-reviewer
    produces: review-verdict
escalations:
  - {trigger: no-source, from: docs-architect, to: product-strategist, action: Say what the product is meant to do.}
  - {trigger: contradicts-code, from: critic-reviewer, to: docs-architect, action: Correct the pages from the code.}
stop_when:
  - The reviewer accepts.
  - The code is still changing. End as partial, and come back when it has settled.
partial: The pages that were merged stand. The others are still to write.
