schema: roll-pack/v1
description: Reads every component, its tests and its seams, and ranks what it finds
roles: [component-auditor, test-truth-auditor, seam-auditor, audit-synthesizer, critic-reviewer]
optional: [security-reviewer, dependency-auditor]
mission: deep-audit
weight: 1.2
outranks: [feature, bugfix, docs, research]

words:
  inspect: >-
    audit | review | inspect | examine | assess | assessment | analyze | analysis | evaluate | critique | grade | vet
    | scrutinize | =read | =scan | (go | comb | read | look | walk | dig | pick) (through | over) | look at
    | deep dive | tear .. apart | pick .. apart | take stock of | roast | rate | score | rank | check | judge | survey
    | check the quality of | x-ray
  deeply: deep | =thorough | thoroughly | full | complete | comprehensive | in-depth | exhaustive | systematic
    | honest | brutal | rigorous | independent | hard
  unit: module | component | file | package | crate | layer | subsystem | service | line | part | directory | folder
  rot: >-
    tech debt | technical debt | dead code | code smell | coupling | cruft | rot | spaghetti | hotspot
    | weak (spot | point | link) | skeletons | landmine | fragile | brittle | circular (dependency | import)
    | unused code | duplication | anti-pattern | risky | riskiest | scary
  telling: >-
    architecture | boundaries | seams | findings | top to bottom | =quality | =foundation | =foundations | =sound
    | =soundness | lurking | bite | =risks | =weaknesses | =liabilities | =maintainable | =unmaintainable | monolith
    | =legacy | =contractors | =outsourced | =inherited | =assessment | =appraisal | =verdict | =diagnosis
    | health check | hard look | close look | fresh eyes | =correctness | =complexity | =cohesion | =layering
    | =coverage | test suite | map out | =problems | =smells | =mess | =shaky | =trustworthy | vibe coded | no changes
    | tell me what | what you find | 架构 | 隐患 | 审查

cues:
  decisive:
    - "@deeply _? _? (audit | review | inspection | assessment | analysis)
      | (code | code base | repo | architecture | quality) (audit | assessment) | architecture review"
    - "@inspect .. @whole .. (@system | @unit) | @inspect (of)? (everything | all of)"
    - (audit | assess | inspect | examine | critique | review | analyze | evaluate | vet) (of)? (the | this | our | my
      | their) _? (@repo | architecture)
    - (module by module | component by component | file by file | line by line | package by package | piece by piece)
      | due diligence
    - (state | health | quality | condition | shape | maintainability) of (the | this | our | my) .. (@system
      | architecture | test suite)
    - how (bad | good | healthy | solid | maintainable | messy | sound | fragile | robust) (is | are)
      | (what | which) (state | shape) .. in
    - (where | what | which | how much | find | identify | map | list | look for | inventory | catalog | tell me
      | show me | surface) ... @rot
    - =tests .. (actually | really | even) (test | prove | catch | cover | check | mean | verify)
      | =tests (mean | prove | catch) anything | (trust | hollow | meaningless | ceremonial) .. =tests
      | =tests .. any good
    - 审计 | 全面 (审查 | 检查 | 评估) | 代码审查 | 代码质量 | 技术债 | 深度 (审查 | 分析) | 逐个模块 | 架构评审
  likely:
    - audit
    - (inherited | inherit | took over | taking over | acquired | acquiring | been handed) .. @system
    - code quality | code health | maintainability | bodies are? buried | second opinion
      | (what is | everything | what is really) wrong with (the | this | our) @system
    - (=do not | without) (change | fix | touch | modify) (anything | any code | the code) | (report | findings) only
      | (just | only) (a)? report | read-only (review | pass)
    - (ranked | prioritized | rank the) .. (findings | list | report | problems | risks | issues | plan)
    - "@system .. any good | (worried | worry | concerned) about | (senior | staff | outside) (engineer | dev
      | reviewer) | (complain | criticize) ... @repo"
    - (hard | close | good | critical | long) look | health check (of | on) .. @system
      | (which | what) (=parts | =areas | =modules) of
    - ^ =roast | how much of .. (is | are) | (check | review | read) (it | them) all
      | (are | is) (the | our) (=tests | test suite | coverage) | (list | tell me | report) everything | do not fix
      | (ai | llm) (generated | written)
    - 过一遍 | 整个 .. (代码 | 项目) ... (问题 | 检查 | 看看)
    - (independent | outside | honest | your) (opinion | view | take | verdict) (on | of) ... @system
      | how well .. (@system | tests) | =tests (cover | test | check) what
  plain:
    - "@rot"
    - "@inspect @a? _? @system"
    - "@telling"
  weak:
    - "@whole .. (@system | @unit)"
    - review | report | legacy | structure | risk | @deeply
  fallback:
    - (@repo | code | system | monolith | architecture) ... (@telling | @rot)
      | (@telling | @rot | @inspect) ... (@repo | code | monolith | suite | all of it | in here)
    - ^^ (what | how | is | where | which | why | tell me | show me) ... (this | our | my | the) (@repo | code $)
  unless:
    - audit (log | trail | table | event | history | record) | (security | npm | cargo | pip | yarn) (audit | review)
      | 审计日志 | 安全审计
    - review .. (pr | pull request | diff | commit)
    - (to | a) foundation
