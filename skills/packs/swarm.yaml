schema: roll-pack/v1
description: Audits and repairs a whole repository in waves, with one owner for each file
roles: [swarm-coordinator, swarm-backend-agent, swarm-bridge-agent, swarm-tests-agent, swarm-infra-agent,
  swarm-frontend-agent, swarm-synthesizer, critic-reviewer]
mission: dogfood-swarm
weight: 1.3
outranks: [feature, bugfix, docs, security, treatment, deep-audit, research]

words:
  mend: =fix | =fixing | =fixes | repair | remediate | remediation | squash | resolve | iron out | stamp out
    | clean (up | out) | patch | knock out | improve | harden | kill | get rid of
  seek: find | hunt | audit | look for | scan | sweep | review | test | comb | flush out | shake out
    | go (through | over)
  flaws: =bugs | =issues | =problems | =defects | rough edge | papercut | paper cut | =findings | =warts | =flaws
  many: multiple | several | many | parallel | bunch of | team of | fleet of | army of | lots of | pack of | squad of
    | 0 | few | multi | bunch
  telling: >-
    in parallel | at once | iteratively | iterate | overnight | the night | all night | keep going | rough edge
    | papercut | sweep | =rounds | =passes | =waves | =repeat | everywhere | every (part | corner | area | layer)
    | all (fronts | areas) | =agents | =autonomously | =unattended | massive | =exhaustively | =stabilize | =overhaul
    | across the board | =relentlessly | 并行 | 迭代

cues:
  decisive:
    - swarm | dogfood | dog food
    - "@many _? (agent | subagent) | =agents .. (in parallel | loose | at once)
      | (throw | unleash | send | spawn | fan out) .. (=agents | =subagents) | (one | an) agent (per | for each)"
    - bug (bash | hunt | sweep | blitz) | (health | stabilization | quality) (pass | sweep) | fixathon | shakedown
      | multi-pass | convergence
    - "@mend (everything | (whatever | anything) !it | what (you | they | it) find)
      | @mend (all | every | any) .. (@flaws | bug | issue | problem) .. (find | across | hit | throughout
      | in the @system | in this)"
    - "@seek (and | then | and then)? @mend .. (@flaws | everything | @whole)
      | (audit | find | review | test) (and | then)? (fix | repair) (loop | cycle | repeat | round | pass)"
    - "@seek ... (@whole | everything | everywhere) ... (and | then) @mend"
    - (keep | repeat | iterate | loop | again | over and over | @mend) ... until .. (healthy | done | dry
      | you run out | clean | green | nothing | no more | no (critical | high | bugs | issues) | solid | stable
      | converge | left)
    - (in | 0 | several | multiple | repeated | successive | few) (=waves | =rounds | =passes)
      | (wave | round | pass) (after | by) (wave | round | pass) | (=waves | =rounds) of
    - "@seek .. @whole .. @system .. @mend | @mend (all | every) the? @flaws
      | (=auditing | =finding | =testing) and =fixing"
    - 蜂群 | 多个 (智能体 | 代理 | agent) | 多智能体 | 多轮 | (所有 | 全部) .. (问题 | bug) .. 修 | 修复所有 | 全面修复
    - "@seek down? (and | then) @mend .. @flaws | @mend .. @flaws .. everywhere"
    - find .. @flaws and fix | (an | one) agent (on | to) (each | every) | =bugs ... (entire | whole) @system
      | (full of | lots of | tons of | riddled with | as many | dozens of) .. =bugs | do not stop (until | till)
      | (review | audit | test) and fix (cycle | loop | round)
    - "@mend (each | every) (thing | one | problem | issue) (you | they | that)"
  likely:
    - (production | prod) (quality | grade | ready) | rock solid | bulletproof | battle test
      | (stabilize | overhaul) (the | this | our) (whole | entire)? @system
    - (use | try | exercise | drive) .. (like | as) (a | an) _? (user | customer) | as you go | along the way
      | whatever (you | they) find
    - "@mend ... (across | throughout | all over) .. @system | (full | whole | entire) .. @system .. (sweep | pass)"
    - (split | divide) .. @system .. (between | among | across) | as many (passes | rounds) as
    - (whole | entire) @system ... (and | then) @mend
  plain:
    - "@telling"
  weak:
    - "@whole .. @system"
    - "@flaws"
    - (backend | frontend | tests | infra) .. (backend | frontend | tests | infra)
  fallback:
    - "@telling ... (@mend | better) | (@mend | better) ... @telling"
    - ^ (=improve | =fix | =overhaul | =stabilize) .. (@repo | everything)
  unless:
    - docker swarm | swarm (mode | cluster | node) | user agent
