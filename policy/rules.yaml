# This project's own rules. Each names the code that enforces it, the tests that prove it and the
# page that explains it. `cargo test rules` fails when a marker is no longer in its file.
version: 2

gates:
  # soft: a page that is older than its code is reported. hard: it fails the test.
  doc_drift: soft

rules:
  - id: I1
    kind: invariant
    statement: Done is a fact in git.
    statement_zh: 完成是 git 中的事实。
    owner_domain: board
    severity: block
    enforcement:
      - {path: src/git/history.rs, marker: fn delivery}
      - {path: src/board/mod.rs, marker: fn judge}
      - {path: src/engine/landing/confirm.rs, marker: fn see_in_git}
      - {path: src/mission/runs/complete.rs, marker: fn find_delivery}
    verification:
      - {path: tests/roll/loop/delivery.rs, marker: a_done_row_that_git_does_not_back_is_drift}
      - {path: tests/roll/loop/delivery.rs, marker: a_reverted_card_is_drift_and_is_not_built_again}
      - {path: tests/roll/loop/delivery.rs, marker: an_agent_that_only_marks_its_card_done_delivers_nothing}
      - {path: tests/roll/missions/unattended.rs, marker: a_step_waits_with_its_card_and_fails_with_it}
    docs:
      - {path: guide/en/loop.md, marker: "## Done, exactly"}

  - id: I2
    kind: invariant
    statement: Roll witnesses, and agents do not attest. What lands is a tree that passed.
    statement_zh: 由 Roll 见证，而不是由智能体自证。合入的是通过了检查的那棵树。
    owner_domain: engine
    severity: block
    enforcement:
      - {path: src/engine/gate/mod.rs, marker: const STAGES}
      - {path: src/engine/hosted/session.rs, marker: fn run_gate}
      - {path: src/engine/cycle/mod.rs, marker: fn gate_holds}
      - {path: src/engine/landing/step.rs, marker: fn next_step}
      - {path: src/engine/landing/speculation.rs, marker: fn stands_for}
      - {path: src/forge/follow.rs, marker: fn merge}
      - {path: src/evidence/proof.rs, marker: fn prove}
      - {path: src/engine/base_test.rs, marker: fn test_cold}
    verification:
      - {path: tests/roll/loop/parallel.rs, marker: every_tree_that_lands_was_tested_and_no_agent_is_paid_for_a_moved_base}
      - {path: tests/roll/loop/queue.rs, marker: a_commit_of_the_owners_meanwhile_has_every_queued_card_gated_again}
      - {path: tests/roll/evidence/proof/slots.rs, marker: a_card_does_not_pass_on_a_file_that_the_last_cards_test_made}
      - {path: tests/roll/loop/delivery.rs, marker: only_a_well_formed_accept_merges}
    docs:
      - {path: guide/en/proof.md, marker: "## Checks and proofs"}

  - id: I3
    kind: invariant
    statement: The owner's work is never lost, and neither is an agent's.
    statement_zh: 你的工作绝不丢失，智能体的工作也一样。
    owner_domain: git
    severity: block
    enforcement:
      - {path: src/git/checkout.rs, marker: fn fast_forward}
      - {path: src/git/scratch.rs, marker: fn lend}
      - {path: src/process/sandbox/linux.rs, marker: fn confined}
      - {path: src/process/sandbox/seatbelt.rs, marker: fn confined}
      - {path: src/process/stores.rs, marker: struct CredentialStores}
      - {path: src/engine/work_refs.rs, marker: fn shelve_work}
      - {path: src/engine/landing/settle.rs, marker: fn find_edit}
      - {path: src/engine/agents/leak_check.rs, marker: fn check_for_leak}
    verification:
      - {path: tests/roll/loop/delivery.rs, marker: the_owners_uncommitted_work_is_untouched}
      - {path: tests/roll/loop/unattended/confinement.rs, marker: a_stray_agent_cannot_touch_the_checkout_and_a_reviewer_cannot_touch_the_work}
      - {path: tests/roll/loop/unattended/control.rs, marker: a_lost_ledger_loses_no_work}
    docs:
      - {path: guide/en/safety.md, marker: "## Your work and the agent's"}

  - id: I4
    kind: invariant
    statement: Kill it anywhere. The next run carries on, and repeats no merge, pull request or paid step.
    statement_zh: 随时可以杀掉。下一次运行会接着做，不重复合并、拉取请求或已付费的步骤。
    owner_domain: engine
    severity: block
    enforcement:
      - {path: src/engine/cycle/mod.rs, marker: fn loose_end}
      - {path: src/engine/driver/roles.rs, marker: fn collect}
      - {path: src/engine/recovery.rs, marker: fn recover}
      - {path: src/engine/landing/pull.rs, marker: fn publish}
      - {path: src/process/keeper.rs, marker: fn keep}
      - {path: src/process/unread.rs, marker: fn hand_over}
      - {path: src/process/tree.rs, marker: fn end_orphans}
    verification:
      - {path: tests/roll/loop/crash.rs, marker: a_kill_at_each_kind_of_effect_is_recovered_from_on_the_local_forge}
      - {path: tests/roll/loop/crash.rs, marker: a_kill_around_a_write_to_github_leaves_one_pull_request_and_one_merge}
      - {path: tests/roll/loop/delivery.rs, marker: after_a_kill_the_finished_build_is_not_paid_for_again}
    docs:
      - {path: guide/en/safety.md, marker: "## Recovery"}

  - id: I5
    kind: invariant
    statement: Attempts, revisions, time and money are bounded. A broken set-up is not charged to the cards.
    statement_zh: 尝试、修订、时间和花费都有上限。环境故障不算在卡片头上。
    owner_domain: engine
    severity: block
    enforcement:
      - {path: src/engine/agents/budget/mod.rs, marker: fn why_spent}
      - {path: src/engine/agents/budget/reservations.rs, marker: fn take}
      - {path: src/engine/scheduler/mod.rs, marker: why_budget_is_spent}
      - {path: src/engine/breaker.rs, marker: fn check_failures}
      - {path: src/engine/agents/classify.rs, marker: fn classify}
      - {path: src/process/child.rs, marker: fn reason_to_end}
    verification:
      - {path: tests/roll/loop/unattended/limits.rs, marker: no_cycle_starts_once_the_runs_budget_is_spent_and_the_next_run_starts_afresh}
      - {path: tests/roll/loop/unattended/limits.rs, marker: a_red_base_pauses_the_loop_with_a_diagnosis_and_charges_no_card}
      - {path: tests/roll/loop/casting/spending.rs, marker: an_agent_that_never_stops_is_ended_with_its_work_and_its_spend_kept}
    docs:
      - {path: guide/en/safety.md, marker: "## Limits"}

  - id: I6
    kind: invariant
    statement: Unknown is `?`, never 0 and never green. No agent is swapped in silence.
    statement_zh: 未知就是 `?`，不是 0，也不是绿色。智能体不会被悄悄替换。
    owner_domain: ledger
    severity: block
    enforcement:
      - {path: src/ledger/mod.rs, marker: fn usd}
      - {path: src/engine/agents/casting.rs, marker: fn cast}
      - {path: src/engine/preflight.rs, marker: the sandbox is off}
    verification:
      - {path: tests/roll/loop/unattended/limits.rs, marker: a_call_of_unknown_cost_counts_only_under_the_owners_budget_and_stays_unknown}
      - {path: tests/roll/forge/github.rs, marker: silence_from_ci_is_not_green_unless_the_project_has_none}
      - {path: tests/roll/loop/casting.rs, marker: a_fixed_agent_that_is_logged_out_pauses_the_loop_and_is_not_replaced}
    docs:
      - {path: guide/en/agents.md, marker: "## Cost"}

  - id: I7
    kind: invariant
    statement: Nothing starts by itself. There is no timer, service or telemetry.
    statement_zh: 没有任何东西会自行启动。没有定时器、服务或遥测。
    owner_domain: cli
    severity: block
    enforcement:
      - {path: src/cli/loop/go.rs, marker: fn run}
      - {path: templates/init/github-workflow.yml, marker: workflow_dispatch}
    verification:
      - {path: tests/roll/codebase/rules.rs, marker: only_loop_go_starts_work_and_nothing_outlives_it}
      - {path: tests/roll/project/init.rs, marker: the_workflow_is_started_by_hand_and_said_to_be_untried}
    docs:
      - {path: README.md, marker: Nothing starts by itself}

  - id: RL-CHILD-001
    kind: redline
    statement: Only `process` starts a child, and no child gets a forge token.
    statement_zh: 只有 `process` 模块启动子进程，子进程拿不到托管平台的令牌。
    owner_domain: process
    severity: block
    enforcement:
      - {path: clippy.toml, marker: "std::process::Command::new"}
      - {path: src/process/environment.rs, marker: fn inherited}
      - {path: src/process/filter.rs, marker: fn wrap}
      - {path: src/engine/landing/approval.rs, marker: fn find_protected}
    verification:
      - {path: tests/roll/forge/github.rs, marker: the_token_reaches_no_child_no_output_and_no_page}
    docs:
      - {path: guide/en/safety.md, marker: "## Confinement"}

  - id: RL-TEXT-001
    kind: redline
    statement: What users and agents write stays text, and secrets are masked before anything is stored.
    statement_zh: 用户和智能体写的内容始终只是文本，密钥在存储之前就被遮蔽。
    owner_domain: text
    severity: block
    enforcement:
      - {path: src/text.rs, marker: fn plain}
      - {path: src/templates.rs, marker: fn escape_html}
      - {path: src/process/secrets/mod.rs, marker: fn mask_bytes}
      - {path: src/engine/gate/secrets.rs, marker: fn find_leaks}
    verification:
      - {path: tests/roll/evidence/attest/awkward.rs, marker: no_text_forges_a_trailer_becomes_markup_or_steers_the_terminal}
      - {path: tests/roll/evidence/attest/awkward.rs, marker: secrets_are_in_no_object_log_page_or_ledger}
    docs:
      - {path: guide/en/evidence.md, marker: masked}

  - id: RL-STORE-001
    kind: redline
    statement: What a release stored opens, whole, in every later one.
    statement_zh: 某个版本存下的内容，之后的每个版本都能完整打开。
    owner_domain: ledger
    severity: block
    enforcement:
      - {path: src/ledger/mod.rs, marker: user_version}
      - {path: src/git/names.rs, marker: They are a stored format}
    verification:
      - {path: tests/roll/stored.rs, marker: every_stored_project_opens_and_goes_on}
    docs:
      - {path: CONTRIBUTING.md, marker: What users have stored}

  - id: RL-LAYER-001
    kind: redline
    statement: A module uses only those below it.
    statement_zh: 模块只使用排在它下面的模块。
    owner_domain: crate
    severity: block
    enforcement:
      - {path: src/main.rs, marker: each uses only those below it}
    verification:
      - {path: tests/roll/codebase/layers.rs, marker: no_module_uses_one_above_it}
    docs:
      - {path: guide/en/architecture.md, marker: "## Modules"}

# The pages that are expected to change with some code.
doc_surfaces:
  - {id: loop, paths: [src/engine/**], docs: [guide/en/loop.md, guide/en/safety.md]}
  - {id: missions, paths: [src/mission/**], docs: [guide/en/missions.md, guide/en/routing.md, guide/en/audits.md, guide/en/hosted.md]}
  - {id: evidence, paths: [src/evidence/**], docs: [guide/en/evidence.md, guide/en/proof.md]}
  - {id: forges, paths: [src/forge/**], docs: [guide/en/forges.md]}
  - {id: agents, paths: [src/agent/**], docs: [guide/en/agents.md]}
  - {id: backlog, paths: [src/backlog/**], docs: [guide/en/backlog.md]}
  - {id: settings, paths: [src/config/**], docs: [guide/en/configuration.md, guide/en/agents.md]}
  - {id: chinese, paths: [guide/en/**], docs: [guide/zh/**]}
