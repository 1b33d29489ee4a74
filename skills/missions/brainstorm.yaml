schema: roll-mission/v1
description: Explores a topic from separate sides, disputes the claims, and develops what survives
pack: brainstorm
input: brainstorm-request
limits: {turns: 40, usd: 6}
steps:
  - &analyst
    id: context
    role: context-analyst
    needs: []
    when: analysts
    shows: atoms
    checks: [atoms]
  - {<<: *analyst, id: user-value, role: user-value-analyst}
  - {<<: *analyst, id: mechanics, role: mechanics-analyst}
  - {<<: *analyst, id: positioning, role: positioning-analyst}
  - {id: scout, role: context-scout, for_each: scouts, needs: [], shows: atoms, checks: [atoms]}
  - id: atoms
    role: normalizer
    needs: [context, user-value, mechanics, positioning, scout]
    shows: atoms
    checks: [atoms]
  - {id: challenges, role: contrarian-analyst, shows: atoms, checks: [atoms]}
  - id: rebuttals
    role: normalizer
    produces: rebuttal-set
    sections: [rebuttals]
    task: This is the second pass. Answer every challenge.
    shows: atoms
    checks: [atoms]
  - {id: synthesis, role: synthesizer, shows: atoms, checks: [atoms]}
  - {id: expand, role: product-expander, shows: atoms, checks: [atoms]}
  - {id: scenarios, role: scenario-expander, when: depth-2, shows: atoms}
  - {id: moat, role: moat-expander, when: depth-3, shows: atoms}
  - id: judge
    role: judge
    shows: atoms
    checks: [atoms]
    loop: {until: judged, max: 4, to: [expand]}
escalations:
  - {trigger: context-out-of-bounds, from: normalizer, to: context-analyst, action: Keep to your own kinds of claim.}
  - {trigger: user-value-out-of-bounds, from: normalizer, to: user-value-analyst, action: Keep to your own kinds of claim.}
  - {trigger: mechanics-out-of-bounds, from: normalizer, to: mechanics-analyst, action: Keep to your own kinds of claim.}
  - {trigger: positioning-out-of-bounds, from: normalizer, to: positioning-analyst, action: Keep to your own kinds of claim.}
  - {trigger: illegal-challenge, from: rebuttals, to: contrarian-analyst, action: Challenge the atoms and propose nothing.}
stop_when: [The judge accepts or rejects. It must do one of them after three revisions.]
partial: The finished artifacts stand, each claim with its source, and only those are rendered.
