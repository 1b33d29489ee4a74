# What all packs share. guide/en/routing.md has the notation.
schema: roll-pack/v1

# A word is looked up as it was typed, then without its apostrophes.
spellings: {
  dont: do not, doesnt: does not, dosnt: does not, doesent: does not, didnt: did not, cant: can not,
  cannot: can not, couldnt: could not, wont: will not, wouldnt: would not, shouldnt: should not,
  isnt: is not, arent: are not, wasnt: was not, werent: were not, hasnt: has not, havent: have not,
  aint: is not, im: i am, ive: i have, weve: we have, we're: we are, i'd: i would, it's: it is, let's: let us, they'd: they would,
  wed: we would, itd: it would, whats: what is,
  theres: there is, thats: that is, wheres: where is, hows: how is, theyre: they are, wanna: want to,
  gotta: have to, pls: please, plz: please, u: you, teh: the, abt: about, repository: repo,
  repositories: repo, codebase: code base, codebases: code base, versus: vs, analyse: analyze,
  summarise: summarize, sanitise: sanitize, authorisation: authorization, unauthorised: unauthorized,
  licence: license, behaviour: behavior, colour: color, colours: colors, optimise: optimize,
  organise: organize, reorganise: reorganize, customise: customize, finalise: finalize,
  monetise: monetize, monetisation: monetization, localise: localize, dependancy: dependency,
  dependancies: dependencies, wrng: wrong, eror: error, fx: fix, ad: add
}

words:
  # What may stand before the verb without changing what is asked for.
  lead_in: >-
    please | kindly | hey | hi | ok | okay | so | now | just | also | then | and | first | next | finally | quickly
    | maybe | todo | task | go ahead and | =go | try to | help (me | us)? to? | =lets | let us
    | (can | could | would | will) (you | we | someone | somebody) | (it is | its)? time to | i think
    | (i | we | someone | somebody)? really? (=need | =needs | =want | have | ought | =plan) (you | someone)? to
    | (id | i would | we would) (like | love) you? to | we (should | must) | 请 | 帮我 | 帮忙 | 麻烦 | 先
  connector: and then | ^ then | and? after that | afterwards | as well as | ^ plus | plus (a | an | the)
    | followed by | once that is done | 然后 | 之后再 | 接着
  joiner: and also | and | plus | 并且 | 并
  # Verbs that are seldom anything else.
  order: >-
    =add | =implement | =create | =introduce | =make | =let | =allow | =enable | =give | =write | =fix | =repair
    | =debug | =investigate | =research | =compare | =evaluate | =document | =harden | =secure | =audit | =announce
    | =publish | =prepare | =polish | =provide | =expose | =integrate | =extend | =put | =draft | =rewrite | =explain
    | =describe | =remember | =notify | =generate | =send | =teach | =offer | =develop
    | (=build | =update | =review | =ship | =launch | =plan | =patch | =show | =check) (a | an | the | it | our | its)
    | 修复 | 添加 | 实现 | 更新 | 编写 | 调研 | 发布

  a: a | an | the | some | our | my | this | that | these | those | its | their | all
  be: is | are | was | were | =seems | =looks | =gets | got | =stays | =becomes | =goes | =feels | been
  not: (does | do | did | will | is | are | was | were | has | have | can | could | would) not | never
  people: >-
    user | customer | people | admin | client | member | team | visitor | owner | manager | editor | author | guest
    | subscriber | shopper | buyer | seller | merchant | student | teacher | player | operator | staff | moderator
    | tenant | folks | everyone | anyone | them | reader | employee | patient | vendor | partner
  repo: >-
    repo | code base | project | monorepo | package | crate | library | lib | gem | source tree | sdk
  system: "@repo | app | application | system | code | product | service | stack | backend | frontend | source | src
    | thing | platform | tool"
  whole: whole | entire | every | all | full | across | throughout | each
  # The parts that software is made of.
  thing: >-
    page | screen | button | form | field | modal | dialog | popup | dropdown | menu | sidebar | navbar | header
    | footer | tab | table | column | row | list | chart | graph | dashboard | widget | panel | toolbar | tooltip
    | icon | badge | banner | avatar | thumbnail | image | video | link | url | view | editor | picker | slider
    | toggle | checkbox | cursor | scroll | layout | theme | font | ui | css | endpoint | api | route | request
    | response | webhook | server | database | db | query | cache | queue | worker | job | cron | scheduler | cli
    | command | flag | option | setting | config | configuration | parser | plugin | script | pipeline | export
    | import | upload | download | attachment | file | folder | csv | pdf | json | xml | yaml | excel | login | logout
    | signup | sign (in | up | on) | sso | oauth | password | account | profile | session | role | permission
    | notification | email | sms | message | alert | reminder | comment | search | filter | sort | pagination | cart
    | basket | checkout | payment | invoice | billing | subscription | coupon | discount | refund | price | total
    | orders | booking | report | calendar | date | timestamp | timezone | timer | counter | count | sync | backup
    | log | metric | analytics | app | site | website | browser | mobile | ios | android | safari | firefox | chrome
    | windows | linux | macos | mode | shortcut | keyboard | preview | feed | tag | label | item | record | entry
    | results | data | output | input | function | handler | module | component | websocket | socket | connection
    | container | docker | process | thread | token | cookie | redirect | integration | workspace | template
    | autocomplete | autosave | undo | map | playback | draft | history | installer | daemon | bot | client | service
    | migration | index | value | balance | status | spinner | portal | textarea | title | npm | disk | memory | cpu
    | sound | audio | purchase | barcode | invite | board | card | channel | plan | trial | quota | inventory
    | product | catalog | review | rating | receipt | transaction | wallet | contact | lead | appointment | document
    | playlist | game | level | score | streak | device | camera | phone | tablet | desktop | extension | compiler
    | linter | terminal | shell | sdk | schema | model | regex | loop | string | array | carousel | test | build | ci
    | user | customer | importer | exporter | field | text | name | address | ticket | post | project | task | event
    | number | amount | seat | order | photo | story | note | chat | inbox | player | server | node | pod
  # Verbs that make a sentence a statement.
  states: >-
    @be | @not | =shows | =returns | =displays | =says | =gives | =prints | =sends | =renders | =takes | =opens
    | =comes | =come | =goes | =ends | =loads | =fires | =runs | =appears | =appear | =uses | =reads | =writes
    | =turns | =turn | =sits | =lands | =points | =treats | =picks | =saves | =puts | =produces | =creates | =starts
    | =closes | =moves | =has | =accepts | =deletes | =removes | =adds | =makes | =lets | =allows | =arrive | =arrives
    | =end up | =stay | =look | ran | went | came | will | =include | =includes | =contains | =see | =sees | =lists
    | =charges | =misses | =downloads | =finds | =covers | =lose | ended up | =kills | =fills | =differ | =differs
    | =exits | =undoes | =go | @thing =get | =land | took | gave | =only | =still | actually | always
    | @thing !(based | related | named | called) *ed | @thing !@thing !(across | plus | unless | various | needs
    | wants) *s
  # The task is about software.
  technical: ^^ !(!(... (@thing | @system)))
  question: what | how | who | where | which | why | is | are | (do | does | did | can) (we | i | you | it | people)
    | should

  # The type of a task, for free routing.
  identity: contamination | contaminated | residue | purge | rebrand
  integration: wiring | wire up | bridge | seam | integration !test

bias:
  feature: [product-strategist, ui-designer, backend-engineer, frontend-developer, test-engineer]
  integration: [backend-engineer, frontend-developer, test-engineer, refactor-engineer]
  identity: [brand-guardian, metadata-curator, ui-designer, frontend-developer]

# Work that no pack is for. When these have the most hits, the task is routed freely.
chores:
  decisive:
    - ^^ (refactor | rename | reformat | restructure | reorganize | extract | inline | dedupe | deduplicate
      | simplify)
    - ^^ (rebase | squash | cherry-pick | =commit | =push | =pull | =merge | =stash | =revert) (@a | to | from | main
      | master | branch | it | everything)
    - ^^ (bump | upgrade | update | downgrade | pin) .. (dependency | deps | version | lockfile | to 0 | to latest)
    - ^^ (optimize | speed up | benchmark | =profile | =translate | =deploy | redeploy | =restart | =format | =lint
      | =install)
      !(@be | @not | fail | page | script | button)
    - ^^ (write | add | increase | improve | raise) (more | some | the | a)? (unit | integration | e2e)? (=tests
      | test coverage | coverage | test for)
    - ^^ (=run | rerun) (the | all)? the? (test | linter | formatter | build | migration)
    - ^^ (reply to | respond to | =summarize (this | that) | =forward | =book | =call | =buy | remind me | tell me (a
      | about)) | (set up | schedule) a (call | meeting)
    - ^^ =git | ^^ (=sort | =send | =clean up) (these | my | this) | shopping list | how (do | can) i !(make | get)
      | ^^ =explain (how | what) (a | an)
  likely:
    - ^^ (=move | =delete | =remove | =split | =convert | =port | =migrate | =copy) !(@be | @not | button)
    - lunch | dinner | breakfast | coffee | pizza | recipe | poem | haiku | joke | weather | vacation | birthday
      | meeting | flight | movie | groceries | sandwich | milk | laundry | gym | hotel | restaurant | essay
      | cover letter | homework | trip | 午饭 | 天气 | 重构
