schema: roll-pack/v1
description: Works out what readers lack, and writes it
roles: [support-triage-lead, feedback-synthesizer, docs-architect, metadata-curator, critic-reviewer]
optional: [repo-translator, brand-guardian, release-engineer, deployment-verifier]
mission: docs-release
stage: 4
outranks: [feature, bugfix, security]

words:
  page: >-
    =docs | =doc | documentation | readme | guide | tutorial | handbook | manual !(test | step | process | entry)
    | wiki | faq | runbook | playbook | how-to (page | article | guide) | howto | walkthrough | quickstart
    | quick start | getting started | cookbook | man page | manpage | (api | cli | config | command) reference
    | reference (page | section) | docstring | jsdoc | javadoc | rustdoc | godoc | doc comment | contributing
    | glossary | cheat sheet | help (center | centre | article) | knowledge base | adr | explainer
    | (install | installation | setup | upgrade | usage | build) (instructions | steps | notes | section)
    | (usage | code) example
  edit: >-
    write | rewrite | update | add | create | draft | improve | fix | refresh | revise | expand | finish | publish
    | generate | correct | proofread | clean up | tidy | polish | overhaul | reorganize | restructure | prepare
    | put together | need | want | translate | sync | bring
  stale: >-
    outdated | out of date | stale | old | wrong | missing | incomplete | unclear | confusing | thin | sparse | empty
    | obsolete | lies | behind | typo | a mess | still (say | mention | describe | show | refer | list | talk)
    | @not .. (mention | cover | explain | match | say | describe)
  telling: >-
    =explain | =explains | =explained | =explaining | =explanation | =describe | =description | instructions | typo
    | wording | diagram | openapi | swagger | write-up | writeup | breaking changes | deprecation | =newcomers
    | =beginners | =readers | to read | =reference | =examples | =snippets | =prose | =paragraph | =chapter | article
    | =overview | =primer | =intro | =introduction | =howto | =written | =notes | =screenshots | =tldr | code comments
    | inline comments | =comment the | =annotate | what changed | =highlights
    | new (hire | dev | developer | contributor | joiner) | =onboard | 说明 | 介绍

cues:
  decisive:
    - release notes | changelog | change log | patch notes | (migration | upgrade) guide
      | what is new (page | post | in | section)
    - "@edit .. @page"
    - "@page ... @stale"
    - ^ =document !(@be | @not | upload | viewer | preview | editor) | undocumented | (@be | not | poorly) documented
      | =documenting | no @page
    - (typo | spelling | grammar | wording | link | example | section | screenshot) ... (in | of | to | on) .. @page
    - write .. down | write up (how | the steps | what changed | instructions)
      | (page | section | article | something) .. (explaining | describing | that explains)
    - 文档 | 发布说明 | 更新日志 | 使用说明 | 教程 | 手册 | 指南 | 变更记录 | 发版说明
    - not (written down | explained) | (add | write) .. (troubleshooting | usage | installation | faq
      | examples) section
    - ^ =write .. (how-to | up) | breaking changes ... (page | list | post)
  likely:
    - "@page"
    - ^ (=explain | =describe | =clarify | spell out) ... (for | to | somewhere | so) .. (@people | newcomer
      | contributor | hire | dev | developer | beginner)
    - (summarize | summary of | list | tell .. | write up | announce) .. (what .. changed | changes | what is new
      | what .. shipped)
    - (nobody | no one | newcomer | new (hire | dev | developer | contributor | people | user)) .. (know | understand
      | (figure | work) out | ask) .. how
    - keep asking (how | what | where) | ^ =write (how | about | instructions) | proofread | docusaurus | mkdocs
      | sphinx | readthedocs
    - (cut | tag | prepare | publish | ship | do) .. (=release | v0 | version 0) | architecture (diagram | overview)
      | 注释
    - =notes (for | on | about) .. (release | version | v0 | 0) | =write .. (for | so) .. (@people | contributor
      | developer) | (page | entry | section) (for | on) (each | every) .. (command | option | endpoint | function
      | flag)
    - ^ =write (a | an | the | some | up | out | them | it | about) !(_? _? (test | script | function | parser
      | migration | tool | cli | program | poem | query | wrapper | plugin | service | class | endpoint | module
      | cover | story | email | song))
    - how-to for | (no | zero | more | needs | lacks) =examples | (nobody | no one) (knows | understands)
      | breaking changes | told nobody | (写 | 补 | 更新) ... (说明 | 介绍)
    - (@people | partner | developer | anyone) (can | to | could) (read | follow)
      | (can not | could not) (find out | figure out | work out | tell) how
  plain:
    - "@telling"
  weak:
    - =write | =draft | example | markdown | md | page
    - =release | version | v0 | v1 | v2 | v3
  fallback:
    - "@technical ... (^ (=explain | =describe | =write | =comment | =annotate) | explained | =reference
      | instructions | for (newcomer | beginner))"
  unless:
    - google (docs | doc) | (per | according to | following | followed | as in | as described in | unlike) the @page
    - (no | without) (docs | documentation) (change | needed) | (upload | export | 上传 | 导出) 文档
    - =docs _ (md | txt) | (docs | documentation) site? (build | deploy)
