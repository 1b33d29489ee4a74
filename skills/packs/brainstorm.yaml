schema: roll-pack/v1
description: Explores an open space from separate viewpoints, and tests the ideas against each other
roles: [context-analyst, user-value-analyst, mechanics-analyst, positioning-analyst, contrarian-analyst, normalizer,
  synthesizer, product-expander, judge]
optional: [scenario-expander, moat-expander]
mission: brainstorm
weight: 1.1
outranks: [feature, bugfix, docs, research, launch]

words:
  notions: =ideas | =concepts | =directions | =possibilities | =angles | =opportunities | =ways | =suggestions
    | =names | =takes | =bets | use cases
  free: wild | crazy | unusual | creative | fresh | novel | bold | radical | unconventional | different | new
    | possible | potential | interesting | fun | clever | cool
  telling: >-
    =ideas | concept | =directions | =possibilities | vision | inspiration | inspire | hackathon | pivot | creative
    | creativity | monetize | monetization | engaging | delightful | delight | stickier | gamify | differentiate
    | =angles | unusual | unconventional | =imagine | imaginative | innovative | innovate | =wild | =crazy | =radical
    | 10x | ten times | we could (do | build | make | offer | try) | could (be | become) | =opportunities | =untapped
    | whiteboard | muse | =daydream | =explore | =exploring | =retention | =virality | =exciting | =magical | =themes
    | =slogans | 方向 | 灵感 | 思路 | 玩法

cues:
  decisive:
    - brainstorm | brain storm | ideate | ideation | spitball | riff | blue sky | moonshot
      | think (big | outside | out loud | wide) | greenfield thinking
    - =ideas (for | on | about | to | around | of | please) | (some | any | few | more | me | need | want | of | 0
      | generate | product | feature | startup | @free) =ideas
    - (come | coming) up with | dream up | think up | (kick | bounce | toss | throw | bat | play) .. (around
      | about) .. (idea | concept | with) | (kick | bounce | toss | bat) .. around
    - what (else | kind of _ | kinds of _ | other _ | new _ | _)? (could | might) (we | i | this | it | our | a | the
      | you) | what (else | _)? (can | should) (we | i) (build | make | do with | do next | offer | call)
    - how (might | else could | else can) (we | i) | ^ what if | where (could | should | might | can) .. (go | take
      | head | be in) | what (would | could | might) ... look like
    - (explore | imagine | think (of | about | through) | suggest | list | map | pitch | generate | propose
      | sketch) .. @notions
    - (vague | rough | half-baked | fuzzy | loose | early) (idea | notion | concept | thought) | flesh .. out
      | (i | we) (have | had | got) (an | this) idea
    - reimagine | rethink | reinvent | no (bad | wrong) (ideas | answers) | nothing is off the table | anything goes
      | go wild
    - 头脑风暴 | 点子 | 创意 | 想法 | 脑洞 | 畅想 | 脑暴 | 想一些 | 想几个 | 哪些方向 | 可以做什么 | 能做什么
    - (think of | throw .. at me | suggest) ... (=features | =names | =things | =products | =games)
      | throw .. @notions | (fresh | creative | lateral | new) thinking
  likely:
    - "@free _? (@notions | =options | =approaches | =uses) | ^^ (some | a few | 0)? @notions (to | for | we)"
    - ^ (=imagine | =envision | =invent | =dream) | how (could | can) we (make | get | grow | improve | increase
      | turn | stand out | attract | keep)
    - what are some | think (about | through) (what | how | where) | not sure (what | where) (to | we) | next big
      | side project | open-ended | future of
    - ^ =explore | product (concept | vision) | =names for | what .. (build | do) next
    - (make | build) something | (do not know | not sure | no clue) what (to (build | make) | yet | $)
    - ^ (=jam | =noodle | =muse | =think | =play | =talk) (on | about | with | through) | thoughts on | where to take
      | go (broad | wide | big) | narrow (it)? down | help me (shape | think | figure out what)
    - (lots | plenty | bunch | list | dozen | 0) of? (=options | =names | =variations | =things | =ways)
      | (new | other | unexpected | more) (=uses | revenue | business model | markets | =products)
      | ^ (=suppose | =say we | =picture)
    - 有什么 .. (可以做 | 好玩 | 新) | 新方向
    - (get | be) creative | toying with | playing with the idea | bounce .. (thoughts | ideas)
      | need a (name | hook | theme | angle | concept)
    - what is possible | no plan for (it | them)
  plain:
    - "@telling"
  weak:
    - =idea | explore | could | might | maybe | =ways | think
  fallback:
    - =ideas | concept for | inspire | inspiration | =angles | =possibilities
      | we could (do | build | make | offer | try) | delightful | 灵感 | 玩法
    - ^^ (how | what) (else | _)? (could | might | would make)
    - ^ (=options | =things | =ways) (for | to | we)
  unless:
    - (no | any) (idea | ideas) (why | what | how | where) | what (could | might) (be | cause | go wrong)
      | come up with a (fix | patch) | flesh out the (docs | readme | test)
