# What each voice of a brainstorm is shown, may claim and may not say, and how it is rendered.
#
# prefix      starts the ids of its atoms
# sees        the parts of the request that it is shown
# sections    the sections whose items become atoms, with the kind of an item that names none
# challenges  the voices whose atoms it may challenge
# banned      phrases from another's territory; one of them refuses the artifact
# format      the rendered document: its headings with their kinds, and words that do not suit it
- role: context-analyst
  prefix: CX
  sees: [topic, constraints, search_axes]
  kinds: [definition, category, lineage, boundary, adjacency]
  sections: {terms: definition, category-map: category, lineage-claims: lineage, boundary-claims: boundary}
  challenges: [positioning-analyst]
  banned: [pricing, revenue, monetize, market share, go-to-market, users want, pain point, tech stack]
  format:
    title: Boundary Memo
    parts:
      - [Classification, definition, category]
      - [Neighbours, adjacency]
      - [Lineage, lineage]
      - [Exclusions, boundary]
    banned: [game-changing, revolutionary, exciting]

- role: user-value-analyst
  prefix: UV
  sees: [topic, objective, audience, constraints]
  kinds: [need, desire, friction, willingness, avoidance]
  sections: {jobs: need, frictions: friction, unmet-desires: desire, willingness-signals: willingness}
  challenges: [context-analyst]
  banned: [architecture, data model, tech stack, market share, moat, go-to-market, taxonomy]
  format:
    title: Field Notes
    parts:
      - [Situations, need, friction]
      - [What people reach for, desire]
      - [What they avoid, avoidance]
      - [Readiness, willingness]
    banned: [synergy, value proposition, delight]

- role: mechanics-analyst
  prefix: ME
  sees: [topic, objective, constraints]
  kinds: [mechanism, dependency, constraint, failure_mode, loop]
  sections: {loops: loop, dependencies: dependency, failure-points: failure_mode, irreducible-mechanisms: mechanism}
  challenges: [user-value-analyst, positioning-analyst]
  banned: [users want, willing to pay, pricing, market share, go-to-market, branding, competitor]
  format:
    title: System Sketch
    parts:
      - [Loops, loop]
      - [Dependencies, dependency, constraint]
      - [Break points, failure_mode]
      - [Irreducibles, mechanism]
    banned: [seamless, effortless, magical]

- role: positioning-analyst
  prefix: PO
  sees: [topic, objective, audience, constraints]
  kinds: [positioning, wedge, substitute, timing, category_frame]
  sections: {substitutes: substitute, wedge-candidates: wedge, category-frame: category_frame}
  challenges: [mechanics-analyst]
  banned: [database, schema, data model, algorithm, endpoint, microservice, tech stack]
  format:
    title: Claim Brief
    parts:
      - [Territory, category_frame, positioning, wedge]
      - [Occupants, substitute]
      - [Timing, timing]
    disputed: Claims not yet allowed
    banned: [best-in-class, world-class, disruptive]

- role: contrarian-analyst
  challenges: [context-analyst, user-value-analyst, mechanics-analyst, positioning-analyst, scout]
  banned: [we should, I propose, I suggest, I recommend, instead we could, a better idea]
  format:
    title: Cross-Exam Transcript
    banned: [great point, with all due respect]

# Every scout. Its atoms are numbered after its role, as in `MARKET-2`.
- role: scout
  sees: [topic, objective, audience, constraints, search_axes]
  kinds: [claim, opportunity, risk, tension, unknown]
  sections: {statements: claim}
  format:
    title: Survey
    parts:
      - [Claims, claim]
      - [Opportunities, opportunity]
      - [Risks and tensions, risk, tension]
      - [Unknowns, unknown]
