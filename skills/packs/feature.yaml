schema: roll-pack/v1
description: Scopes, specifies, builds and tests something new
roles: [orchestrator, product-strategist, spec-writer, backend-engineer, test-engineer, critic-reviewer]
optional: [ui-designer, frontend-developer, security-reviewer]
mission: feature-ship
stage: 2
outranks: [bugfix]

words:
  # After these, the word before was a name and no order, as in "create button does nothing".
  noun_sign: (button | to (cart | basket))? (@be | @not | does | fails | crashes | breaks | throws | returns | hangs)
  act: >-
    =show | =display | =send | =email | =notify | =alert | =warn | =remind | =export | =import | =sync | =save
    | =store | =track | =record | =log | =cache | =sort | =filter | =group | =paginate | =schedule | =highlight
    | =include | =attach | =embed | =render | =generate | =accept | =handle | =remember | =persist | =prompt | =ask
    | =put | =give | =offer | =surface | =stream | =post | =auto | automatically | =hide | =suggest | =detect
    | =calculate | =archive | =connect | =link | =limit | =retry | =print | =emit | =charge | =use | =keep | =turn
    | =bring | =teach | =redesign | =localize | =replace | =push | start *ing | =text | =customize | =preview
    | =search | =upload
  # Things that products gain.
  offering: >-
    dark (mode | theme) | drag and drop | offline mode | two-factor | 2fa | mfa | totp | passkey | saml | sso | scim
    | single sign-on | i18n | multi-tenant | multi-currency | self-serve | self-service | wishlist | leaderboard
    | wizard | bulk | real-time | infinite scroll | rich text | in-app | onboarding flow | referral | favorites
    | bookmarks | mentions | reactions | digest | paywall | end to end

cues:
  # A few words that only name an addition.
  pack_only: ^^ =add (a | an) new _ _? $
  decisive:
    - ^^ (=add | =implement | =introduce | =create | =develop | =integrate) !@noun_sign
    - ^^ (=build | =ship | =design | =scaffold | =prototype) (a | an | the | out | me | us | our)
    - ^^ (=support | =allow | =enable | =let | =provide | =expose | =extend | =offer) !(@noun_sign | us | me know | ticket | team | asked)
    - feature request | new (feature | capability | functionality) | user story
      | ^^ (feat | feature | enhancement | fr)
    - (would | d) be .. (nice | great | cool | handy | useful | helpful | good | awesome | neat | lovely | sweet) (if
      | to) | nice to have
    - (need | want | like | love | is no | have no | not have | have any | there) (a | an | some | any)? _? (way
      | option | ability | means) (to | for | of)
    - (should | must | to) also? be able to | ability to | make it possible
    - ^ as (a | an) .. (i | we) (want | need | would | can | should)
    - 新增 | 添加 | 增加 | 新功能 | 加一个 | 加个 | 加上 | 实现 | 做一个 | 开发一个 | 希望能 | 希望可以 | 需要支持 | 接入
    - ^^ (=show | =display | =store | =send | =notify | =remember) !(me | us | @noun_sign) ... (so | when | whenever
      | who)
  likely:
    - ^ (=add | =implement | =introduce | =create | =integrate) !@noun_sign
    - (let | allow | enable | =give) @a? _? @people !(know | down)
    - ^ (hook | wire | set | stand | spin) _? up | ^ (=wire | =hook | =plug | =connect) ... (into | to) | =epic
      | from spec | should be possible to | ^ plug in | ^ roll out | integrate with | integration with
    - make it so | ^ (=get | =teach) .. @thing to | we promised | (not | never) (sign | buy | upgrade) without
      | ^ =turn ... into
    - ^ =make .. (*able | *ible | responsive | optional | work (offline | on | with) | support | dynamic | remember
      | show)
    - ^ =give .. (a | an | its own | their own) .. @thing
    - "(@people | product | sales | marketing | finance | boss | pm) .. (want | ask | request | beg | would like
      | would love | wish | demand) (to | for | a | an | us | more | the | it)"
    - "@people (=need | =needs) (to | a | an | their)"
    - ^ (id like | id love | i wish | any chance | is it possible to | would it be possible | how about adding
      | can (we | i) (get | have))
    - ^ (can | could) (the | our | it | this) .. (also | show | have | support | get | send | include | remember)
    - there should be (a | an) | should (also | have (a | an) | support | offer | let | allow | get (a | an))
    - support for | =support $ | no support | not supported yet | (not | no) .. yet .. support
    - ^^ (a | an)? =new .. @thing
    - ^^ @act (a | an | the | all | each | every | their | our | out | @people | how | which | who) ... (@thing | when
      | whenever | so)
    - 支持 | 允许 | 让用户 | 能不能加 | 想要 | 提供 | 集成
    - ^ (=design | =spec | =build | =ship) (it | this) | get it (shipped | built)
    - "@people .. (ask | asked) about | nothing fancy | (simple | basic) ... would (do | be enough)"
  plain:
    - =feature | functionality | capability | mvp
    - so that? (@people | they | we | i | you) can
  weak:
    - =new | another | additional | extra | custom | configurable | optional
    - option | toggle | flag | setting | preference | ability
    - whenever | automatically | scheduled | recurring | weekly | daily | per @people
    - =add | =adding | =implement | =implementing | =build | =support
    - from the .. (page | screen | ui | app) | to the .. (page | screen | ui | app | api | cli)
    - ^ (when | whenever) ... ^ (@act | =text)
    - "@offering"
    - ^ (i | we)? really? (=need | =want | would like | would love) (a | an)
  fallback:
    - ^^ (@act | @order) !@noun_sign ... @thing
    - ^^ (when | whenever | once | after | if) ... ^ (@act | @order | =text)
    # A name with no verb, as in "keyboard shortcuts for the inbox".
    - ^^ !@question !(we | our | the | *ing | @people can) !(... @states) ... @thing
    - ^^ !@question ... @thing .. (should | =needs | could use | ought to | must)
    - ^^ (@people | *s) (should | must) !not
    - ^^ !@question !(... @states) ... @offering
    - 功能 | 按钮 | 页面 | 接口 | 需要
    - ^ (i | we)? really? (=need | =want | would like | would love) ... @thing
    - this sprint | roadmap | next (sprint | release | version)
  unless:
    - (no | not | without | zero) (any | a | an | add | adding | build)? (any)? new? (feature | functionality)
    - (do not | never | without) (add | build | implement | create)
    - add .. (null | nil | bounds) (check | guard) | add _? _? _? (=test | =tests)
    - 不支持 | 不要加 | 功能 (异常 | 失效)
    - (what | how) does (this | the | it)
    - do @people .. want
