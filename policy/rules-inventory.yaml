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
  - {path: src/engine/budget/mod.rs, marker: fn why_spent, classification: registered, rule_id: I5}
  - {path: src/engine/budget/reservations.rs, marker: fn take, classification: registered, rule_id: I5}
  - {path: src/engine/casting.rs, marker: fn cast, classification: registered, rule_id: I6}
  - {path: src/engine/cycle/mod.rs, marker: fn gate_holds, classification: registered, rule_id: I2}
  - {path: src/engine/cycle/mod.rs, marker: fn loose_end, classification: registered, rule_id: I4}
  - {path: src/engine/driver/agents.rs, marker: fn collect, classification: registered, rule_id: I4}
  - {path: src/engine/driver/session.rs, marker: fn run_gate, classification: registered, rule_id: I2}
  - {path: src/engine/driver/ending.rs, marker: fn see_in_git, classification: registered, rule_id: I1}
  - {path: src/engine/driver/gate.rs, marker: fn gate, classification: registered, rule_id: I2}
  - {path: src/engine/driver/land.rs, marker: fn follow_base, classification: registered, rule_id: I2}
  - {path: src/engine/driver/settle.rs, marker: fn find_edit, classification: registered, rule_id: I3}
  - {path: src/engine/step_call.rs, marker: fn recover_step_calls, classification: registered, rule_id: I4}
  - {path: src/engine/hearing.rs, marker: fn interpret, classification: registered, rule_id: I5}
  - {path: src/engine/preflight.rs, marker: the sandbox is off, classification: registered, rule_id: I6}
  - {path: src/engine/pull.rs, marker: fn publish, classification: registered, rule_id: I4}
  - {path: src/engine/pull/watch.rs, marker: fn merge_pull, classification: registered, rule_id: I2}
  - {path: src/engine/scheduler.rs, marker: why_spent, classification: registered, rule_id: I5}
  - {path: src/engine/trouble.rs, marker: fn check_breaker, classification: registered, rule_id: I5}
  - {path: src/engine/upkeep.rs, marker: fn shelve_work, classification: registered, rule_id: I3}
  - {path: src/engine/watchdog.rs, marker: fn check_for_leak, classification: registered, rule_id: I3}
  - {path: src/process/environment.rs, marker: fn inherited, classification: registered, rule_id: RL-CHILD-001}
  - {path: src/process/child.rs, marker: fn reason_to_end, classification: registered, rule_id: I5}
  - {path: src/process/keeper.rs, marker: fn keep, classification: registered, rule_id: I4}
  - {path: src/process/sandbox/linux.rs, marker: fn confined, classification: registered, rule_id: I3}
  - {path: src/process/sandbox/mod.rs, marker: struct Bounds, classification: out-of-scope, reason: It only describes what each system enforces.}
  - {path: src/process/sandbox/seatbelt.rs, marker: fn confined, classification: registered, rule_id: I3}
  - {path: src/process/stores.rs, marker: struct Stores, classification: registered, rule_id: I3}
  - {path: src/process/unread.rs, marker: fn hand_over, classification: registered, rule_id: I4}
  - {path: src/process/secrets/mod.rs, marker: fn mask_bytes, classification: registered, rule_id: RL-TEXT-001}
  - {path: src/process/secrets/judge.rs, marker: fn sounds_secret, classification: out-of-scope, reason: It only weighs names and values for the masks.}
  - {path: src/process/secrets/settings.rs, marker: fn pairs, classification: out-of-scope, reason: It only reads values for the masks.}
  - {path: src/process/secrets/shapes.rs, marker: fn private_keys, classification: out-of-scope, reason: It only recognises shapes for the masks.}
  - {path: src/process/filter.rs, marker: fn wrap, classification: registered, rule_id: RL-CHILD-001}
  - {path: src/engine/driver/gate/giants.rs, marker: fn find_giants, classification: out-of-scope, reason: It only sends stray files back.}
  - {path: src/engine/driver/gate/secrets.rs, marker: fn find_leaks, classification: registered, rule_id: RL-TEXT-001}
  - {path: src/engine/protection.rs, marker: fn find_protected, classification: registered, rule_id: RL-CHILD-001}
  - {path: src/process/tree.rs, marker: fn end_orphans, classification: registered, rule_id: I4}

  - {path: src/engine/base_test.rs, marker: fn test_cold_if_due, classification: registered, rule_id: I2}
  - {path: src/engine/briefing.rs, marker: fn builder, classification: out-of-scope, reason: It only fills in prompts.}
  - {path: src/engine/driver/gate/checks.rs, marker: fn checks, classification: out-of-scope, reason: It is one stage of the gate.}
  - {path: src/engine/driver/gate/hook.rs, marker: fn hook, classification: out-of-scope, reason: It is one stage of the gate.}
  - {path: src/engine/driver/gate/test.rs, marker: fn test, classification: out-of-scope, reason: It is one stage of the gate.}
  - {path: src/engine/driver/handover.rs, marker: fn take_over, classification: out-of-scope, reason: What it takes over lands like any other work.}
  - {path: src/engine/driver/message.rs, marker: fn write_message, classification: out-of-scope, reason: It only words the commit.}
  - {path: src/engine/driver/mod.rs, marker: struct Driver, classification: out-of-scope, reason: It performs the step that the state machine chose.}
  - {path: src/engine/driver/split.rs, marker: fn split, classification: out-of-scope, reason: It pays a designer through the builder's own bounded call.}
  - {path: src/engine/step_call/artifact.rs, marker: fn gather, classification: out-of-scope, reason: It only reads what a step handed in.}
  - {path: src/engine/step_call/document.rs, marker: fn is_the_projects, classification: out-of-scope, reason: What it keeps still goes through the gate.}
  - {path: src/engine/control.rs, marker: fn cancel, classification: out-of-scope, reason: "It records what the owner asks for, and leaves the keeping of work to the files that are registered."}
  - {path: src/engine/garbage.rs, marker: fn collect_garbage, classification: out-of-scope, reason: It removes only logs and what the pool of slots gives up.}
  - {path: src/engine/hosted.rs, marker: struct Hosted, classification: out-of-scope, reason: It starts no agent and lands nothing.}
  - {path: src/engine/lease.rs, marker: struct Lease, classification: out-of-scope, reason: "A lost claim wastes work, and cannot merge a card twice."}
  - {path: src/engine/live.rs, marker: struct Live, classification: out-of-scope, reason: Only views read it.}
  - {path: src/engine/mod.rs, marker: struct Engine, classification: out-of-scope, reason: It holds the loop's parts together.}
  - {path: src/engine/notify.rs, marker: fn notify, classification: out-of-scope, reason: Nothing depends on its result.}
  - {path: src/engine/permits.rs, marker: struct Permits, classification: out-of-scope, reason: It is a semaphore.}
  - {path: src/process/awake.rs, marker: struct Awake, classification: out-of-scope, reason: It only holds off sleep.}
  - {path: src/process/log.rs, marker: fn replay, classification: out-of-scope, reason: It stores output with the masks that it is given.}
  - {path: src/process/mod.rs, marker: The one door, classification: out-of-scope, reason: It only names its parts.}
  - {path: src/process/port.rs, marker: struct Port, classification: out-of-scope, reason: It only finds a free port.}
  - {path: src/process/pump.rs, marker: drains its pipes, classification: out-of-scope, reason: It only moves bytes.}
  - {path: src/process/stop.rs, marker: struct Stop, classification: out-of-scope, reason: It is a flag.}
  - {path: src/process/tool.rs, marker: struct Tool, classification: out-of-scope, reason: It runs only programs that Roll trusts.}
  - {path: src/process/toolchains.rs, marker: caches, classification: out-of-scope, reason: It only names cache folders.}
