schema: roll-pack/v1
description: Takes a whole repository through the checks that come before publishing it
roles: [repo-researcher, security-reviewer, coverage-auditor, docs-architect, metadata-curator, release-engineer,
  deployment-verifier, critic-reviewer]
optional: [brand-guardian, repo-translator, dependency-auditor]
mission: treatment
weight: 1.2
stage: 4
outranks: [feature, bugfix, docs, security, launch, research, deep-audit]

words:
  registry: npm | pypi | crates.io | rubygems | maven central | nuget | homebrew | app store | play store
    | marketplace | github
  debut: >-
    open source | open-sourcing | opensource | oss | (go | goes | going | make .. | flip ..) public
    | public (release | launch) | publish | publication | release | ship | launch | prime time
    | hand .. (over | off | to) | handover | handoff | 1.0 | v1 | @registry | the public | the world | show hn
    | announce
  groom: polish | tidy | clean .. up | cleanup | spruce | spring clean | groom | finalize | button up | shape up
    | whip | dress up | smarten | once-over
  telling: >-
    =polish | =polished | =polishing | housekeeping | hygiene | =badges | license | metadata | packaging | open source
    | productionize | =publishing | =publish | =publication | =presentable | =professional | once-over | spotless
    | =tidy | =debut | =unveil | =announce | =public | =contributors | =maintainers | finishing touches | loose ends
    | up to date and | dot the | last mile | look like | make a good impression | 1.0 | v1 | 仓库 | 开源

cues:
  decisive:
    - treatment | shipcheck | ship check | (repo | project | package) (hygiene | polish | housekeeping | makeover
      | cleanup)
    - (ready | fit | prep | prepare | readiness | good enough | in (shape | order)) .. (for | to | before) .. @debut
    - (prep | prepare | ready) .. @repo .. (for | to) .. @debut
    - (release | publish | ship | launch | oss | open source) (ready | readiness | worthy) | publishable | shippable
      | releasable | presentable | shipshape
    - pre (release | publish | launch | ship | flight) .. (check | checklist | pass | polish | cleanup | review
      | sweep) | (release | publish | ship) checklist
    - "@groom ... (before | ahead of | for | so) ... @debut"
    - "@groom up? @a? _? @repo"
    - (final | last | finishing) (pass | polish | touch | check | sweep | once-over | look)
      | (look | looks) .. (professional | respectable | legit | decent | polished | serious | trustworthy | credible
      | maintained | abandoned | amateur)
    - (about to | going to | we are | =were | i am | before (we | i) | ^) (open source | open-sourcing | go public
      | make .. public) | before (open-sourcing | publishing | going public)
    - 开源 (前 | 之前 | 准备) | 准备 .. (开源 | 发布) | (发布 | 上线) (前 | 之前) | 整理 .. 仓库 | 仓库 .. 整理 | 打磨
    - =give .. @repo .. (once-over | polish | facelift | makeover | scrub) | (into | in) a? (state | shape) ... @debut
    - (license | badge | metadata) ... (readme | changelog | docs | ci) ... (ci | license | badge | metadata | topics
      | packaging | security | readme)
    - (release | publish | ship | share) (it | this) (properly | publicly | officially)
  likely:
    - (license | badge | metadata | ci) ... (readme | license | badge | metadata | changelog | docs | ci) ... (readme
      | license | badge | metadata | ci | topics | packaging | security)
    - (publish | put | push | release) .. (to | on) @registry | first (public | stable) release
      | up to (our | the)? (standard | scratch | snuff | par) | in (good)? shape
    - (issue | pr | pull request) template | code of conduct | license file
      | (repo | package) (metadata | topics | description)
    - (show | share | showcase) .. @repo .. (to | with) | portfolio | embarrassed | embarrassing
      | (ready | fit) for (contributors | strangers | outsiders | others)
    - (ready | fit) for .. (people | users | the world | public | eyes) | out the door
      | proper (project | package | library | repo) | up to .. (bar | standard) | donate .. @repo
      | ^ =polish (it | this | everything) | 开源
    - first impression | good impression
  plain:
    - "@telling"
    - before (we | i) (publish | release | ship | announce | share | tag | show | launch)
  weak:
    - "@repo"
    - ci | everything | checklist | tidy | clean up
  fallback:
    - (@repo | everything | this) ... @telling | @telling ... (@repo | everything)
    - before (1.0 | v1 | launch | release)
    - ^ (=make | =get | =bring | =clean | =tidy | =prepare | =finish | =wrap) .. @repo
