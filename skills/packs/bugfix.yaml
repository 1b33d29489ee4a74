schema: roll-pack/v1
description: Finds the cause of a fault, fixes it and proves the fix
roles: [repo-researcher, backend-engineer, test-engineer, critic-reviewer]
optional: [frontend-developer, performance-engineer]
mission: bugfix
stage: 2
outranks: [feature]

words:
  fault: >-
    bug | crash | regression | glitch | defect | segfault | panic | deadlock | livelock | traceback | stack trace
    | stacktrace | exception | race condition | data race | memory leak | infinite loop | off by (one | 0 | a)
    | null pointer | npe | oom | out of memory | core dump | stack overflow | hotfix | bugfix | outage
  status: 40# | 41# | 42# | 50#
  # Signs of a fault that also have harmless meanings.
  symptom: >-
    stutter | lag | loop | kill | differ | fills up | pile up | grows | climbs | creeps | runaway | clash | collide
    | conflict | refuse | reject | drift | skew | =dead | zombie | orphaned | dangling | phantom | ghost | spurious
    | stray | =blank | =nothing | =zero | backwards | sideways | =twice | =double | rather than
    | no (sound | output | response | results | data | audio) | just sits | goes back | =worked | 转圈 | 不去 | 不到 | 不动

cues:
  decisive:
    - ^ (=fix | =repair | =resolve | =squash) .. @fault
    - ^^ (=fix | =debug | =troubleshoot | =diagnose | =unbreak | bug | bugfix | hotfix | regression)
    - used to (work | be | load | run | show | pass) | (worked | was working | was fine | works) (fine)? (before
      | yesterday | last | until)
    - (stopped | no longer | quit) (work | *ing) | root cause | steps to reproduce | repro | git bisect
    - "*error | *exception | traceback | panicked at | segmentation fault | sigsegv | sigabrt | uncaught | unhandled"
    - enoent | econnrefused | econnreset | eacces | etimedout | epipe | eaddrinuse | is not a function
      | is not defined | of (undefined | null) | nil pointer | out of (bounds | range) | has no attribute | nonetype
      | object object
    - nothing happens | does nothing | do nothing | (has | have) no effect
    - 修复 | 报错 | 崩溃 | 闪退 | 修一下 | 白屏 | 死锁 | 内存泄漏 | 排查
  likely:
    - "@fault"
    - =fix | =repair | =debug | =troubleshoot | sort (it | this | that) out | track down | get to the bottom
    - broken | broke | =breaks | =breaking !change | busted | borked | buggy | messed up | screwed up | corrupt
      | corrupted | garbled | mangled | mojibake | malformed | wonky | janky | acting up | misbehave | haywire
      | on fire
    - fail | flaky | flake | =failure !mode | @be red | (went | turned) red | @be down | went down
    - hang | hung | freeze | froze | frozen | stuck | stall | unresponsive | =spins | =spinning | times out
      | timing out | timed out | locks up | =dies | =died | =dying | blows up | blew up | falls over | chokes
      | explodes | bombs out | barfs | gets killed
    - =throws | =throwing | =threw | =raises | =errors out | erroring | (get | got | see | give | show | with) (a | an
      | this)? _? error
    - (return | get | got | give | throw | respond with | with | a | http | status | error) (a | an)? @status | 404s
      | 500s | 502s | 503s | 401s | 403s
    - wrong | incorrect | incorrectly | wrongly | inaccurate | mismatch | inconsistent | out of (sync | order)
      | @be (off | backwards | reversed | inverted | swapped | upside down | negative | stale)
    - disappear | vanish | (go | went | gone | @be) missing | @be (lost | gone | dropped | ignored | skipped | wiped
      | overwritten | reset | cleared) | =loses | =losing | =ignores | =swallows | =overwrites | =wipes | =skips
      | =forgets | =resets | =reverts | =drops | =eats | =eating
    - overlap | =overflows | overflowing | misaligned | cut off | clipped | truncated | =truncates | flicker | =jumps
      | squished | blurry | off screen | offscreen | stretched | unreadable | invisible
      | (hidden | sits | stuck | appears | renders) (behind | under)
    - (blank | white | empty | black) (page | screen) | (@be | comes back | comes out | returns | shows
      | renders) (blank | empty | null | undefined | nan | zero | nothing)
    - twice | duplicated | double (charge | count | submit | book | send)
      | (show | create | get | see | produce | send) duplicate
    - "@not _? (work | load | open | start | show | save | render | respond | update | fire | appear | display
      | compile | build | run | connect | send | sent | arrive | refresh | close | match | finish | complete | return
      | trigger | apply | persist | scroll | play | boot | parse | sync | add up | go through | come | stop | clear
      | install | respect | honor | log in | login | sign in | pick up | receive | recover | exit)"
    - not (working | loading | showing | saving | updating | firing | responding | rendering) | no longer
      | not ... anymore | not ... any more | unable to
    - (=keeps | kept | !^ =keep) on? !(asking | requesting | wanting | hearing | thinking | opening) *ing
    - expected ... (but | got | actual | instead) | (should | supposed to | meant to) ... but
      | even (though | after | when | if)
    - (since | after) .. (deploy | upgrade | update | release | merge | bump | migration | refactor | yesterday
      | commit)
    - ^ why (is | are | does | do | did | would | will | am | can) !we | (out | understand | see | idea | know
      | investigate | into) why
    - (@be | so | too | very | really | painfully | got) _? (slow | slower | sluggish | laggy)
      | takes (forever | ages | 0) | (=leaks | =leaking) (memory | connection | file | handle | goroutine | thread)
      | =spikes | =pegs | 100 cpu | (cpu | memory | disk) .. (at 100 | maxed | full) | you lose | 0 byte
    - (logged | kicked | signed | locked) out | (logs | kicks | signs) (me | us | @people) out
    - 失败 | 异常 | 错误 | 不对 | 不正确 | 无法 | 不能 | 不了 | 不生效 | 没反应 | 没有反应 | 卡死 | 卡住 | 卡顿 | 乱码 | 丢失 | 不显示 | 打不开 | 出错 | 有问题 | 挂了
      | 超时 | 错位 | 失效 | 重复 | 不一致 | 不工作 | 坏了 | 不上 | 不出来 | 变慢
    - (something | somethings) is? (off | up | wrong | fishy) | (work | pass | fine) .. (locally | on my machine
      | in dev) | but not (on | in | for | when)
    - (come | comes | came) back (after | when | on) | reappear | greyed out | grayed out | unclickable
      | connection (refused | reset | closed) | permission denied | not found
    - (stop | prevent | keep) .. from *ing | 0 instead of 0 | (hours | minutes | days | a day | an hour) (late | early
      | behind | ahead | off) | (too | one too) (many | few | early | late)
    - no matter (what | how | which) | regardless of | (covers | covering | blocks | hides | hiding) the
    - (does | did | will) not (change | do anything | take effect | react | reset | show up | go away)
  plain:
    - error | problem | issue with | timeout | undefined | nan | @status
    - suddenly | all of a sudden | randomly | intermittent | intermittently | sporadically | occasionally | sometimes
      | every (other | second) time | half the time | for some reason | silently | unexpected | unexpectedly
    - weird | strange | odd | funny | bogus | garbage | nonsense | mysterious
    - (rs | py | js | ts | tsx | jsx | go | java | rb | php | cpp | kt | swift | cs) line? 0 | exit (code | status) 0
    - (work | fine | pass) ... but | only (on | in | when | happens) | instead of
    - "@symptom"
  weak:
    - when (i | you | we | @people | the | a | it | *ing) | after (i | you | we | *ing) | if (i | you)
    - in (prod | production | staging | ci) | on (safari | firefox | chrome | windows | ios | android | mobile | linux
      | macos | iphone | ipad)
    - still | again | always | forever | but | missing | empty | duplicate | stale | slow
    - reported | complain | investigate | reproduce | happen
    - "@not"
  fallback:
    # A statement about software is a report. A `!` inside a `!` looks ahead.
    - ^^ !@question !(@order !(button | @states)) !(i | we | there | check | make sure) !(... (^ @order | should
      | must)) !(!(... @thing)) ... @states
    - ^^ (i | we | you) (=get | got | =see | am (getting | seeing) | are (getting | seeing) | clicked | tried
      | noticed) ... @thing
    - ^^ (=getting | =seeing | =stop | =prevent | =correct | =investigate | when | after | since) ... @thing
    - "@technical ... @symptom"
    - ^^ (i | we)? (can | could) not
    - ^^ (i | we | someone | somebody) *ed ... and ... (@states | got)
    - =worked in | just sits | goes back | 转圈 | 进不去
    - ^^ (if | when) (you | i | we) ... (you | it | i) | ^^ (*ing) ... @thing
    - 没了 | 不见 | 没有 | 为空 | 总是 | 一直 | 却
    - ^^ (problem | issue | trouble | error) (with | in | on | when | *ing)
  unless:
    - (not | no | without) (a | any)? (bug | fix | fixing) | =do not (fix | change | touch | break) | without breaking
    - crash course | bug (tracker | report form | bounty) | error (message | handling | page | code | tracking
      | reporting)
    - what (could | can | might) go wrong
    - what is missing | stuck (on | for) (ideas | growth | a name) | do not know (what | where)
    - (so | that) nothing (is | gets) _ | do not stop (until | till) | should be fixed | dead (code | or) _?
      | zero (examples | docs)
    - without (*ing | timing out) | nothing (fancy | special | major)
