schema: roll-pack/v1
description: Answers an open question about users, rivals or a choice of technology
roles: [product-strategist, ux-researcher, competitive-analyst, feedback-synthesizer, critic-reviewer]
optional: [trend-researcher, user-interview-synthesizer]
mission: research-launch
stage: 1
outranks: [feature, bugfix, docs, launch]

words:
  candidate: >-
    library | framework | tool | vendor | provider | database | service | platform | option | approach | alternative
    | solution | stack | engine | language | model | product | orm | queue | host | license | technology | candidate
    | offering | one | sdk | cms | strategy
  rival: competitor | competition | competitive | competing | rival | incumbent
    | other (product | tool | app | company | vendor | project | team)
  telling: >-
    vs | compare | comparison | evaluate | evaluation | recommend | =recommendation | decide | decision | hypothesis
    | adopt | adoption | =market | trend | =pricing | look into | find out | read up | dig into | =choose | =choosing
    | =pick | go with | out there | anyone else | =selling | report back | realistic | realistically | enough for
    | any use | right for | =suitable | suited | =cheaper | =cost | roi | =vendors | =providers | =alternatives
    | =contenders | hearing about | =hype | =industry | =demand | =appetite | see how | learn (how | what | about)
    | =evidence | =worth | =tradeoffs | =benchmark | =survey | =study

cues:
  decisive:
    - ^ (=research | =evaluate | =survey | =weigh) | (do | some | market | user | needs | need) research | feasibility
      | ^ =spike (on | to | a)? | (a | research) spike
    - should (we | i) !(not | be (seeing | worried | aware) | worry | know)
      | whether (we | to | or not | it | @people | there) | (decide | choose | pick | deciding | torn) (between
      | which | whether | on)
    - (is | be | it | was) .. worth (it | *ing | the) | worthwhile | (does | would) it make sense
      | (a good | a bad) idea | go no go | build (or | vs) buy
    - pros and cons | tradeoffs (of | between) | trade-offs (of | between) | cost benefit | business case
      | decision (memo | doc | brief)
    - (find out | figure out | investigate | look into | determine | check | know | assess | explore | validate | see
      | understand | study) (if | whether | which | what it would)
    - (which | what) .. @candidate .. (should | best | fit | suit | right | better | to use | use | would | do we)
      | (best | right) .. @candidate (for | to)
    - "@rival | who else (does | do | has | sells | offers | makes | is (doing | selling | building))
      | how (do | does | are) (other | others) | how (other | others) | state of the art | prior art | landscape"
    - (is there | any | gauge | validate | size) .. (market | demand | appetite)
      | market (size | analysis | fit | opportunity) | (would | will) .. (pay | buy) | willing to pay
    - 调研 | 竞品 | 选型 | 可行性 | 是否值得 | 要不要 | 该不该 | 值不值 | 哪个更 | 研究一下 | 市场
    - ^ (=choose | =pick | =select | decide on) .. @candidate | (tell me | advise | know | say) which
      | what it would (cost | take)
    - ^^ is !(this | it | the | our | my) _ _? (production | prod | ready | mature | stable | any good | still | right
      | worth | good | better)
    - (a | the | make a) decision (on | about | between) | size up
  likely:
    - research | ^ =compare | comparison of | compare .. (and | with | to | against) | ^^ .. vs | stack up | shortlist
      | bake-off
    - (look into | investigate | explore | assess | study | review | scope out | look at | find) .. (=options
      | =alternatives | =vendors | =providers | =approaches | =libraries | =frameworks | using | adopting | switching
      | moving | migrating)
    - alternative (to | for) | what are (our | the) options | recommend (one | a | an | which)
      | recommendation (on | for) | (make | give | with | and) .. a recommendation
    - viable | viability | feasible | mature enough | a good fit | better off | what would it (take | cost)
      | how (hard | much work) would | (is | are) .. (better | cheaper) (than | for)
    - (thinking | think) (about | of) (switching | moving | migrating | adopting | using | replacing)
      | considering *ing | before (we | i) (commit | decide | invest | build)
    - (talk to | interview | survey) .. @people | what (do)? .. @people (think | want | need | use)
      | why .. (churn | leave | cancel) | 对比 | 评估 | 比较
    - ^^ _ _? or _ _? (for | as) | (best | right | cheapest) (way | approach) (to | for)
      | what (is | are) .. (people | others | everyone | teams) using | make the case | for or against
    - (does | would | will) (anyone | anybody) (need | want | use | buy) | before we spend
      | ^ (=investigate | look into | =explore | =consider) *ing | what .. means for | find out (what | how | who)
    - ^^ what would ... (save | cost | gain | buy | take | involve | mean)
      | (understand | know | learn) .. (=options | =alternatives | =tradeoffs) | before (we | i) (pick | choose)
      | (sensible | good | right | wise) choice
    - (tell | let) (me | us) .. what you think | not convinced | (thinks | says | suggests) we should | dig in
  plain:
    - "@telling"
  weak:
    - option | alternative | vendor | provider | analysis | study | memo
    - switch | migrate | move (from | to) | or
  fallback:
    - "@technical ... @telling"
    - ^^ (would | will | could) .. (be (enough | better | faster | cheaper) | work for | scale)
    - ^^ @question ... (anyone else | out there | for us | to us) | (do | would) @people .. want
    - ^^ (is | are | would | does | which) !(this | it | the | our | my) ... (@thing | us | we | our)
  unless:
    - vs code | (expected | actual) vs | race condition
    - what should (we | i) (build | make | call | name | do next | work on) | should (we | i) (build | make | do) next
    - how much of (this | it | the | our)
    - not find out
