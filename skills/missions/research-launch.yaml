schema: roll-mission/v1
description: Frames a question, studies the field and writes up the answer
pack: research
limits: {turns: 20, usd: 3}
steps:
  - id: frame
    role: product-strategist
    produces: strategy-brief
    task: State the question, and what answer would change the decision.
  - id: research
    role: competitive-analyst
    produces: research-findings
  - id: write
    role: docs-architect
    produces: docs-update
    task: Write the findings up for those who must decide. The write-up is the artifact, so change no file.
  - id: review
    role: critic-reviewer
    produces: review-verdict
escalations:
  - {trigger: inconclusive, from: competitive-analyst, to: product-strategist, action: Narrow the question.}
  - {trigger: premise-refuted, from: competitive-analyst, to: product-strategist, action: Frame it again from what was found.}
  - {trigger: launch-blocked, from: critic-reviewer, to: product-strategist, action: Decide whether to wait or to change the plan.}
stop_when:
  - The reviewer accepts.
partial: The findings that were finished stand by themselves. The decision is still open.
