schema: roll-mission/v1
description: Hardens a project in waves, with one owner for each file, until no serious finding is open
pack: swarm
input: swarm-manifest
limits: {turns: 40, usd: 6}
steps:
  - &wave
    id: health-a
    stage: health-a
    when: health-a
    role: swarm-backend-agent
    for_each: domains
    task: Audit your files afresh for bugs and security holes, and fix the gravest first.
    delivers: true
    shows: findings
    checks: [findings]
  - &gate
    id: health-a-gate
    stage: health-a
    when: health-a
    role: swarm-coordinator
    before: [build]
    shows: findings
    loop: {until: nothing-high, max: 4, to: [health-a], then: final}

  - <<: *wave
    id: health-b-survey
    stage: health-b
    when: health-b
    task: Change nothing yet. Report the guards, limits and recovery that would prevent future faults.
    delivers: false
  - &approval
    id: health-b-plan
    stage: health-b
    when: health-b
    role: swarm-coordinator
    produces: swarm-plan
    sections: [findings-summary, proposed-work]
    task: Set out the surveys' findings for the owner, who approves them before anything is changed.
    shows: findings
    gate: [approval]
  - <<: *wave
    id: health-b
    stage: health-b
    when: health-b
    task: Make the preventive changes that the owner approved, the gravest first.
  - <<: *gate
    id: health-b-gate
    stage: health-b
    when: health-b
    loop: {until: nothing-high, max: 2, to: [health-b], then: final}

  - <<: *wave
    id: health-c
    stage: health-c
    when: health-c
    task: Audit error messages, feedback, loading states and accessibility afresh, and fix the gravest first.
  - <<: *gate
    id: health-c-gate
    stage: health-c
    when: health-c
    loop: {until: nothing-high, max: 3, to: [health-c], then: final}

  - <<: *wave
    id: feature-survey
    stage: feature
    when: feature
    task: Change nothing yet. Report as findings what users of this project would miss.
    delivers: false
  - {<<: *approval, id: feature-plan, stage: feature, when: feature}
  - <<: *wave
    id: feature
    stage: feature
    when: feature
    task: Close the gaps that the owner approved, the gravest first.
  - <<: *gate
    id: feature-gate
    stage: feature
    when: feature
    loop: {until: nothing-critical, max: 5, to: [feature], then: final}

  - <<: *wave
    id: treatment
    stage: treatment
    when: treatment
    task: Make your files fit to release. Check their documentation, metadata and packaging.
  - <<: *gate
    id: treatment-gate
    stage: treatment
    when: treatment
    gate: [approval]
    loop: {until: nothing-high, max: 2, to: [treatment], then: final}

  - {id: final, role: swarm-synthesizer, shows: findings, checks: [advice]}
  - id: review
    role: critic-reviewer
    task: Does the final report follow from the waves' findings and gates?
    reviews: true
    loop: {until: swept, max: 3, to: [final]}
escalations:
  - {trigger: re-scope, from: feature-plan, to: feature-survey, action: Survey again within what the owner wants.}
  - {trigger: no-gaps, from: feature-plan, to: swarm-synthesizer, action: Report that the stage found nothing to do.}
stop_when: [The last stage is clear or a stage has had its last wave., The build gate fails.]
partial: The finished stages stand, with their merged fixes, the open findings and the state of the build.
