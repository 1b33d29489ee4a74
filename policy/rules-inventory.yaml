# The code in which a promise is easiest to break. Every file in a coverage set is either tied to a
# rule of rules.yaml or set aside with a reason, so a new one cannot come in unconsidered.
version: 1

coverage_sets:
  - id: loop
    purpose: It spends the owner's money and moves the base.
    roots: [src/engine]
    include: ["**/*.rs"]
    exclude: ["**/tests.rs"]
    allow_overlap_with: []
  - id: children
    purpose: It runs code that an agent wrote.
    roots: [src/process]
    include: ["**/*.rs"]
    exclude: ["**/tests.rs"]
    allow_overlap_with: []

candidates:
  - {path: src/engine/agents/budget/mod.rs, marker: fn why_spent, classification: registered, rule_id: I5}
  - {path: src/engine/agents/budget/reservations.rs, marker: fn take, classification: registered, rule_id: I5}
  - {path: src/engine/agents/casting.rs, marker: fn cast, classification: registered, rule_id: I6}
  - {path: src/engine/agents/reserve.rs, marker: struct Reserve, classification: out-of-scope, reason: It only holds cards back.}
  - {path: src/engine/agents/resuming.rs, marker: fn find_resumable, classification: out-of-scope, reason: It only chooses the session of a call that is bounded like any other.}
  - {path: src/engine/cycle/mod.rs, marker: fn gate_holds, classification: registered, rule_id: I2}
  - {path: src/engine/cycle/mod.rs, marker: fn loose_end, classification: registered, rule_id: I4}
  - {path: src/engine/driver/roles.rs, marker: fn collect, classification: registered, rule_id: I4}
  - {path: src/engine/hosted/session.rs, marker: fn run_gate, classification: registered, rule_id: I2}
  - {path: src/engine/landing/confirm.rs, marker: fn see_in_git, classification: registered, rule_id: I1}
  - {path: src/engine/gate/mod.rs, marker: const STAGES, classification: registered, rule_id: I2}
  - {path: src/engine/landing/step.rs, marker: fn next_step, classification: registered, rule_id: I2}
  - {path: src/engine/landing/settle.rs, marker: fn find_edit, classification: registered, rule_id: I3}
  - {path: src/engine/recovery.rs, marker: fn recover, classification: registered, rule_id: I4}
  - {path: src/engine/agents/classify.rs, marker: fn classify, classification: registered, rule_id: I5}
  - {path: src/engine/preflight.rs, marker: the sandbox is off, classification: registered, rule_id: I6}
  - {path: src/engine/landing/pull.rs, marker: fn publish, classification: registered, rule_id: I4}
  - {path: src/engine/landing/speculation.rs, marker: fn stands_for, classification: registered, rule_id: I2}
  - {path: src/engine/scheduler/mod.rs, marker: why_budget_is_spent, classification: registered, rule_id: I5}
  - {path: src/engine/breaker.rs, marker: fn check_failures, classification: registered, rule_id: I5}
  - {path: src/engine/work_refs.rs, marker: fn shelve_work, classification: registered, rule_id: I3}
  - {path: src/engine/agents/leak_check.rs, marker: fn check_for_leak, classification: registered, rule_id: I3}
  - {path: src/process/environment.rs, marker: fn inherited, classification: registered, rule_id: RL-CHILD-001}
  - {path: src/process/child.rs, marker: fn reason_to_end, classification: registered, rule_id: I5}
  - {path: src/process/keeper.rs, marker: fn keep, classification: registered, rule_id: I4}
  - {path: src/process/keepers.rs, marker: struct Keepers, classification: out-of-scope, reason: It only starts keepers sooner.}
  - {path: src/process/peer.rs, marker: struct Peer, classification: out-of-scope, reason: "It runs inside a child, whose confinement and keeper cover it."}
  - {path: src/process/sandbox/linux.rs, marker: fn confined, classification: registered, rule_id: I3}
  - {path: src/process/sandbox/mod.rs, marker: struct Bounds, classification: out-of-scope, reason: It only describes what each system enforces.}
  - {path: src/process/sandbox/seatbelt.rs, marker: fn confined, classification: registered, rule_id: I3}
  - {path: src/process/stores.rs, marker: struct CredentialStores, classification: registered, rule_id: I3}
  - {path: src/process/unread.rs, marker: fn hand_over, classification: registered, rule_id: I4}
  - {path: src/process/secrets/mod.rs, marker: fn mask_bytes, classification: registered, rule_id: RL-TEXT-001}
  - {path: src/process/secrets/judge.rs, marker: fn sounds_secret, classification: out-of-scope, reason: It only weighs names and values for the masks.}
  - {path: src/process/secrets/settings.rs, marker: fn pairs, classification: out-of-scope, reason: It only reads values for the masks.}
  - {path: src/process/secrets/shapes.rs, marker: fn private_keys, classification: out-of-scope, reason: It only recognises shapes for the masks.}
  - {path: src/process/filter.rs, marker: fn wrap, classification: registered, rule_id: RL-CHILD-001}
  - {path: src/engine/gate/large_files.rs, marker: fn find_too_large, classification: out-of-scope, reason: It only sends stray files back.}
  - {path: src/engine/gate/secrets.rs, marker: fn find_leaks, classification: registered, rule_id: RL-TEXT-001}
  - {path: src/engine/landing/approval.rs, marker: fn find_protected, classification: registered, rule_id: RL-CHILD-001}
  - {path: src/process/tree.rs, marker: fn end_orphans, classification: registered, rule_id: I4}

  - {path: src/engine/base_test.rs, marker: fn test_cold, classification: registered, rule_id: I2}
  - {path: src/engine/briefing.rs, marker: fn builder, classification: out-of-scope, reason: It only fills in prompts.}
  - {path: src/engine/gate/checks.rs, marker: fn run, classification: out-of-scope, reason: It is one stage of the gate.}
  - {path: src/engine/gate/hook.rs, marker: fn pre_commit, classification: out-of-scope, reason: It is one stage of the gate.}
  - {path: src/engine/gate/test.rs, marker: fn run, classification: out-of-scope, reason: It is one stage of the gate.}
  - {path: src/engine/landing/handover.rs, marker: fn take_over, classification: out-of-scope, reason: What it takes over lands like any other work.}
  - {path: src/engine/landing/commit.rs, marker: fn write_message, classification: out-of-scope, reason: It only words the commit.}
  - {path: src/engine/driver/mod.rs, marker: struct Driver, classification: out-of-scope, reason: It performs the step that the state machine chose.}
  - {path: src/engine/driver/split.rs, marker: fn split, classification: out-of-scope, reason: It pays a designer through the builder's own bounded call.}
  - {path: src/engine/step_call/artifact.rs, marker: fn gather, classification: out-of-scope, reason: It only reads what a step handed in.}
  - {path: src/engine/step_call/document.rs, marker: fn is_the_projects, classification: out-of-scope, reason: What it keeps still goes through the gate.}
  - {path: src/engine/control.rs, marker: fn cancel, classification: out-of-scope, reason: "It records what the owner asks for, and leaves the keeping of work to the files that are registered."}
  - {path: src/engine/garbage.rs, marker: fn collect_garbage, classification: out-of-scope, reason: It removes only logs and what the pool of slots gives up.}
  - {path: src/engine/hosted/mod.rs, marker: struct HostedCycle, classification: out-of-scope, reason: It starts no agent and lands nothing.}
  - {path: src/engine/landing/lease.rs, marker: struct Lease, classification: out-of-scope, reason: "A lost claim wastes work, and cannot merge a card twice."}
  - {path: src/engine/live.rs, marker: struct Live, classification: out-of-scope, reason: Only views read it.}
  - {path: src/engine/mod.rs, marker: struct Engine, classification: out-of-scope, reason: It holds the loop's parts together.}
  - {path: src/engine/talk.rs, marker: fn find_undoable, classification: out-of-scope, reason: "It records what the owner asks for, and the loop does the work."}
  - {path: src/engine/remarks.rs, marker: fn pass_on, classification: out-of-scope, reason: "It writes only quoted words and status cells."}
  - {path: src/engine/undo.rs, marker: fn reverse, classification: out-of-scope, reason: "Its revert goes through the gate like any other work."}
  - {path: src/engine/cycle/feedback.rs, marker: fn from_owner, classification: out-of-scope, reason: "It only words what a builder is told."}
  - {path: src/engine/driver/question.rs, marker: fn ask_owner, classification: out-of-scope, reason: "It leaves the cycle open with its work."}
  - {path: src/engine/landing/commands.rs, marker: fn carry_out, classification: out-of-scope, reason: "What it approves still has to pass the gate and CI."}
  - {path: src/engine/cycle/apply.rs, marker: fn apply, classification: out-of-scope, reason: "It only keeps the facts that the next step is chosen from."}
  - {path: src/engine/scheduler/cards.rs, marker: fn start_cards, classification: out-of-scope, reason: "It starts what the board and the limits allow."}
  - {path: src/engine/scheduler/requests.rs, marker: fn take_news, classification: out-of-scope, reason: "It only wakes or stops a card."}
  - {path: src/engine/scheduler/steps.rs, marker: fn start_steps, classification: out-of-scope, reason: "It starts what the mission and the limits allow."}
  - {path: src/engine/scheduler/listener.rs, marker: struct Listener, classification: out-of-scope, reason: "It only passes on what it finds."}
  - {path: src/engine/scheduler/stay.rs, marker: struct Watch, classification: out-of-scope, reason: "It only decides when to look again."}
  - {path: src/engine/notify.rs, marker: fn send, classification: out-of-scope, reason: Nothing depends on its result.}
  - {path: src/engine/permits.rs, marker: struct Permits, classification: out-of-scope, reason: It is a semaphore.}
  - {path: src/engine/agents/mod.rs, marker: fn call, classification: out-of-scope, reason: "It joins the budget, the call and its classification, which have rules of their own."}
  - {path: src/engine/base_branch.rs, marker: struct BaseBranch, classification: out-of-scope, reason: It only reads the base.}
  - {path: src/engine/cycles.rs, marker: fn drop_cycle, classification: out-of-scope, reason: It keeps work through the work refs.}
  - {path: src/engine/gate/candidate.rs, marker: struct Candidate, classification: out-of-scope, reason: It is what the stages are given.}
  - {path: src/engine/gate/captures.rs, marker: fn take, classification: out-of-scope, reason: It is one stage of the gate.}
  - {path: src/engine/gate/contract.rs, marker: fn scope, classification: out-of-scope, reason: It is one stage of the gate.}
  - {path: src/engine/gate/setup.rs, marker: fn run, classification: out-of-scope, reason: It is one stage of the gate.}
  - {path: src/engine/landing/mod.rs, marker: struct Lander, classification: out-of-scope, reason: It performs the step that landing chose.}
  - {path: src/engine/landing/order.rs, marker: struct QueueOrder, classification: out-of-scope, reason: A wrong forecast wastes a gate and lands nothing.}
  - {path: src/engine/landing/queue.rs, marker: struct MergeQueue, classification: out-of-scope, reason: It only shares the order among threads.}
  - {path: src/engine/open_cycle.rs, marker: struct OpenCycle, classification: out-of-scope, reason: It records what the steps did.}
  - {path: src/engine/red_run.rs, marker: struct RedRun, classification: out-of-scope, reason: It only words a failure.}
  - {path: src/engine/runtime.rs, marker: struct Runtime, classification: out-of-scope, reason: It holds what the parts share.}
  - {path: src/engine/scheduler/pick.rs, marker: fn pick, classification: out-of-scope, reason: It only orders the cards.}
  - {path: src/engine/scheduler/session.rs, marker: fn run, classification: out-of-scope, reason: It calls recovery and the breaker.}
  - {path: src/engine/step_call.rs, marker: fn send, classification: out-of-scope, reason: It pays an agent through the one bounded call.}
  - {path: src/process/awake.rs, marker: struct Awake, classification: out-of-scope, reason: It only holds off sleep.}
  - {path: src/process/log.rs, marker: fn replay, classification: out-of-scope, reason: It stores output with the masks that it is given.}
  - {path: src/process/mod.rs, marker: The one door, classification: out-of-scope, reason: It only names its parts.}
  - {path: src/process/port.rs, marker: struct Port, classification: out-of-scope, reason: It only finds a free port.}
  - {path: src/process/pump.rs, marker: drains its pipes, classification: out-of-scope, reason: It only moves bytes.}
  - {path: src/process/stop.rs, marker: struct Stop, classification: out-of-scope, reason: It is a flag.}
  - {path: src/process/tool.rs, marker: struct Tool, classification: out-of-scope, reason: It runs only programs that Roll trusts.}
  - {path: src/process/toolchains.rs, marker: caches, classification: out-of-scope, reason: It only names cache folders.}
  - {path: src/engine/epic_review.rs, marker: fn list_due, classification: out-of-scope, reason: It holds no card back.}
  - {path: src/engine/landing/body.rs, marker: fn fill, classification: out-of-scope, reason: It only words a commit.}
