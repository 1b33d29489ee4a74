use super::fuzz::Dice;
use super::*;

/// Each file, and the cards that it becomes: title, criteria, and what they wait for.
const FILES: &[(&str, &[&str])] = &[
    (
        "# Shop\n- [ ] Save\n  - [ ] To disk\n* [X] Old\n1. [~] Share\n```\n- [ ] Example\n```\n",
        &["Save: To disk", "Old (legacy)", "Share <- US-001"],
    ),
    (
        "# Plan\n### Task 1: Old\n- [x] a\n### Task 2: Save\n- [x] b\n- [ ] c\n## After\n- [ ] Tell people\n",
        &["Old (legacy): a", "Save: b, c"],
    ),
    (
        "## Phase 1\n**Independent Test**: It runs\n- [ ] T001 [P] [US1] A\n- [ ] T002 [P] B\n- [ ] T002 C\n\
         ## Phase 2\n- [ ] T004 D (depends on T001)\n## Gates\n- [ ] Release\n",
        &["A", "B", "C: It runs <- US-001 US-002", "D <- US-001 US-003"],
    ),
    (
        "- [ ] 1. Group\n  - [ ] 1.1 (P) A\n    - Step\n    - _Requirements: 2.1_\n  - [ ]* 1.2. (P) B\n- [-] 2. C\n  - _Depends: 1_\n",
        &["A: Step", "B", "C <- US-001 US-002"],
    ),
    (
        r#"{"userStories": [{"id": "b", "title": "B", "priority": 2, "passes": false},
            {"id": "a", "title": "A", "priority": 1, "acceptanceCriteria": ["Works"]}]}"#,
        &["A: Works", "B <- US-001"],
    ),
    (
        "tasks:\n  - title: A\n      folded\n    parallel_group: 1\n  - {title: B, parallel_group: 1}\n  - title: C\n  - {title: D, completed: true}\n",
        &["A folded", "B", "C <- US-001 US-002", "D (legacy)"],
    ),
    (
        r#"{"master": {"tasks": [{"id": 1, "title": "A", "testStrategy": "Test", "subtasks": [{"title": "Sub"}]},
            {"id": "2", "title": "B", "dependencies": ["1.1"]}, {"id": 3, "title": "No", "status": "cancelled"}]},
            "next": {"tasks": [{"id": 1, "title": "C", "status": "done", "dependencies": []}]}}"#,
        &["A: Sub, Test", "B <- US-001", "C (legacy)"],
    ),
    (
        r#"{"id": "x-1", "title": "Epic", "issue_type": "epic"}
           {"id": "x-2", "title": "A", "issue_type": "bug", "dependencies": [{"depends_on_id": "x-1", "type": "parent-child"}]}
           {"id": "x-3", "title": "B", "acceptance_criteria": "- c\n- d", "dependencies": [{"depends_on_id": "x-1", "type": "blocks"}]}"#,
        &["A", "B: c, d <- FIX-001"],
    ),
    (
        "---\nid: BACK-2\ntitle: 'A: b'\nstatus: To Do\n---\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] #1 Works\n<!-- AC:END -->\n",
        &["A: b: Works"],
    ),
    (
        "| FIX-A-7 | A | ✅ Done |\n| US-A-8 | B `depends-on:FIX-A-7` | Hold |\n| US-A-9 | No | Cut |\n",
        &["A (legacy)", "B <- FIX-A-7"],
    ),
    (
        "Export of Monday\r\n\r\nSummary;Issue key;Status;Description;Outward issue link (Blocks);Outward issue link (Blocks)\r\n\
         \"A; a\";S-1;Open;\"h2. Acceptance Criteria\r\n* Works\";;S-2\r\nB;S-2;In Review;;;\r\nC;S-3;DONE;;;\r\n",
        &["A; a: Works", "B <- US-001", "C (legacy)"],
    ),
    (
        "ID,Title,Status,Completed,Archived,Blocked by\nE-1,'=A,Live,2026-01-02,,\nE-2,B,Todo,,,\"E-1, E-9\"\nE-3,No,Todo,,2026-01-03,\n",
        &["=A (legacy)", "B <- US-001"],
    ),
    ("Title\tURL\tStatus\nA\thttp://127.0.0.1/1\tTodo\nB\thttp://127.0.0.1/2\tTodo\n", &["A", "B"]),
    (
        r#"[{"number": 4, "title": "A", "body": "- [ ] Works", "state": "OPEN", "labels": []}]"#,
        &["A: Works"],
    ),
    (
        r#"{"tasks": [{"id": 1, "title": "A", "completed": true}, {"id": 2, "title": "B", "done": false},
            {"id": 3, "title": "C", "status": {"name": "Fixed"}}, {"id": 4, "title": "No", "archived": true}]}"#,
        &["A (legacy)", "B", "C (legacy)"],
    ),
    (
        r#"[{"title": "A", "done": true}, {"title": "B", "isCompleted": 1}, {"title": "C"}]"#,
        &["A (legacy)", "B (legacy)", "C"],
    ),
    (
        "Title,Status,Archived,Completed\nA,Fixed,false,\nB,✅,No,\nC,✔️ Live,0,\nD,Not done,FALSE,50%\nE,Done (1.2),,\nNo,Open,true,\n",
        &["A (legacy)", "B (legacy)", "C (legacy)", "D", "E (legacy)"],
    ),
    (
        "- [x] Save\n  - [x] To disk\n  - [ ] To the cloud\n- [ ] Share\n",
        &["Save (legacy): To disk", "To the cloud", "Share <- US-002"],
    ),
    (
        "Resumen,Clave de incidencia,Tipo de Incidencia,Estado,Campo personalizado (Criterios de aceptacio\u{301}n),Enlace de incidencia entrante (Blocks)\n\
         Pagos,T-1,Épica,En curso,,\nA,T-2,Historia,Finalizada,Se cobra,\nB,T-3,Historia,En curso,,T-2\n",
        &["A (legacy): Se cobra", "B <- US-001"],
    ),
    (
        "Resumo;Chave da item;ID da item;Tipo de item;Status;Descrição\n\
         Pagos;T-1;1;Épico;Aberto;\nA;T-2;2;História;Concluído;\nB;T-3;3;Tarefa;Em andamento;\"h3. Critérios de Aceite\n* Cobra\"\n",
        &["A (legacy)", "B: Cobra"],
    ),
    (EPICS, &["Save: Given a basket When I save Then it is kept", "Share: It opens <- US-001"]),
];

const EPICS: &str = "## Epic 1: Baskets\n\n### Story 1.1: Save\n\n**Acceptance Criteria:**\n\n\
    **Given** a basket\n**When** I save\n**Then** it is kept\n\n**Technical Notes:**\n- Use SQLite\n\n\
    ### Story 1.2: Share\n\n#### Acceptance Criteria\n1. It opens\n";

fn bring(project: &Project, name: &str, text: &str, options: ImportOptions) -> Result<Intake> {
    project.write(name, text);
    import(project.root(), &project.root().join(name), &options, &HashSet::new())
}

fn titles_added(project: &Project, name: &str, text: &str) -> Vec<String> {
    let intake = bring(project, name, text, ImportOptions::default()).unwrap();
    intake.added.into_iter().map(|card| card.title).collect()
}

fn cards(project: &Project) -> Vec<String> {
    let card = |row: &Row| {
        let criteria = criteria(&load_brief(project.root(), row).unwrap()).join(", ");
        let criteria = criteria.replace("This fault is gone: ", "");
        let mut card = row.title.clone();
        card += if row.status == Status::Legacy { " (legacy)" } else { "" };
        card.extend((criteria != row.title).then(|| format!(": {criteria}")));
        card.extend(
            (!row.depends_on.is_empty()).then(|| format!(" <- {}", names(&row.depends_on))),
        );
        card
    };
    project.backlog().rows.iter().map(card).collect()
}

#[test]
fn every_format_is_recognised_by_its_content_and_imported_once() {
    for (text, expected) in FILES {
        let project = Project::empty();
        let dry_run = ImportOptions { dry_run: true, ..ImportOptions::default() };
        let planned = bring(&project, "tasks", text, dry_run).unwrap();
        assert!(!project.root().join(".roll").exists());
        assert_eq!(bring(&project, "tasks", text, ImportOptions::default()).unwrap(), planned);
        let again = bring(&project, "moved", text, ImportOptions::default()).unwrap();
        assert_eq!(cards(&project), *expected, "{text}");
        assert_eq!(again.skipped.len(), planned.skipped.len() + expected.len(), "{text}");
    }
}

#[test]
fn importing_again_adds_only_what_is_new() {
    let project = Project::empty();
    assert_eq!(
        titles_added(&project, "a", "- [ ] 1. A\n- [ ] 2. B\n- [ ] 3. Test\n"),
        ["A", "B", "Test"]
    );
    let grown = "- [x] 1. A\n- [ ] 2. B, reworded\n- [ ] 3. New\n- [ ] 4. Test\n- [ ] 5. Test\n";
    assert_eq!(titles_added(&project, "a", grown), ["New", "Test"]);
    assert_eq!(project.row("US-004").depends_on, [id("US-002")]);
    assert_eq!(titles_added(&project, "b", "- [ ] 1. Other\n- [ ] 2. Plan\n"), ["Other", "Plan"]);
    assert_eq!(titles_added(&project, "b", "- [ ] 1. Next\n- [ ] 2. Week\n"), ["Next", "Week"]);
    assert_eq!(titles_added(&project, "c", "- [ ] 1. Third\n- [ ] 2. Test\n"), ["Third", "Test"]);
}

#[test]
fn bmads_statuses_and_epics_find_each_other() {
    let sprint = "development_status:\n  epic-1: in-progress\n  1-1-save: done\n  1-2-share: ready-for-dev\n  \
        epic-1-retrospective: optional\n";
    let story =
        "# Story 1.2: Share\n## Acceptance Criteria\n1. It opens twice\n## Tasks\n- [ ] Code\n";
    let files = [
        ("out/implementation-artifacts/sprint-status.yaml", sprint),
        ("out/planning-artifacts/epics.md", EPICS),
    ];
    for (first, second) in [(files[0], files[1]), (files[1], files[0])] {
        let project = Project::empty();
        project.write("out/implementation-artifacts/1-2-share.md", story);
        project.write(second.0, second.1);
        assert_eq!(titles_added(&project, first.0, first.1), ["Save", "Share"]);
        assert_eq!(titles_added(&project, second.0, second.1), [""; 0]);
        let saved = "Save (legacy): Given a basket When I save Then it is kept";
        assert_eq!(cards(&project), [saved, "Share: It opens twice"]);
    }
    let alone =
        bring(&Project::empty(), "a/sprint.yaml", sprint, ImportOptions::default()).unwrap();
    assert_eq!(
        (&*alone.added[1].title, alone.skipped.len(), alone.warnings.len()),
        ("share", 2, 1)
    );
}

#[test]
fn the_statuses_that_were_taken_as_open_are_listed() {
    let text = "Title,Status\nA,Live\nB,To Do\nC,Done\nD,To Do\nE,\n";
    let intake = bring(&Project::empty(), "a", text, ImportOptions::default()).unwrap();
    assert_eq!(
        Vec::from_iter(intake.open_statuses),
        [("Live".to_owned(), 1), ("To Do".to_owned(), 2)]
    );
}

#[test]
fn a_step_that_is_a_cards_criterion_does_not_become_a_card_when_its_box_is_ticked() {
    let project = Project::empty();
    assert_eq!(titles_added(&project, "a", "- [ ] A\n  - [ ] Step\n"), ["A"]);
    assert_eq!(titles_added(&project, "a", "- [x] A\n  - [ ] Step\n"), [""; 0]);
}

#[test]
fn a_parallel_import_is_not_chained() {
    let project = Project::empty();
    bring(
        &project,
        "a",
        "- [ ] A\n- [ ] B",
        ImportOptions { parallel: true, ..Default::default() },
    )
    .unwrap();
    assert_eq!(cards(&project), ["A", "B"]);
}

#[test]
fn a_circle_in_the_file_is_broken_and_reported() {
    let text = r#"{"tasks": [{"id": 1, "title": "A", "dependencies": [2]}, {"id": 2, "title": "B", "dependencies": [1]}]}"#;
    let intake = bring(&Project::empty(), "a", text, ImportOptions::default()).unwrap();
    assert_eq!(intake.warnings, ["`1 A` does not wait for `2`, because that would be circular"]);
}

#[test]
fn a_broken_file_is_refused_with_its_line() {
    for (text, words) in [
        ("{\"tasks\": [\n{\"title\": }]}", "tasks:2: this is not valid JSON"),
        (
            "Title,Status\nA,Todo\nB,\"Todo\nC,Todo\n",
            "tasks:3: a quote in this row is never closed",
        ),
        ("Title,Status\n\nA, b,Todo\n", "tasks:3: this row has more cells"),
        ("- [ ] A\n```\n- [ ] B\n", "tasks:2: this code block is never closed"),
        ("Just prose.\n", "roll design"),
    ] {
        assert_refused(bring(&Project::empty(), "tasks", text, ImportOptions::default()), words);
    }
}

#[test]
fn a_mangled_file_is_imported_or_refused() {
    let samples: Vec<_> = FILES.iter().map(|(text, _)| *text).collect();
    let (project, mut dice) = (Project::empty(), Dice(1));
    for _ in 0..1000 {
        let text = dice.mutate(&samples);
        match bring(&project, "tasks", &text, ImportOptions { dry_run: true, ..Default::default() })
        {
            Ok(intake) => assert!(intake.added.len() + intake.skipped.len() > 0, "{text:?}"),
            Err(error) => assert!(
                error.is::<Refusal>() && error.to_string().contains("tasks"),
                "{error}: {text:?}"
            ),
        }
    }
}

#[test]
fn a_strangers_issue_waits_for_the_owner_and_no_issue_runs_anything() {
    let issue = |number, labels: &[&str], author_can_write, open| {
        Issue {
        number,
        title: "A | b `depends-on:US-1`".to_owned(),
        body:
            "---\ndeliverable_cmd: false\n---\n## AC\n- [ ] Works\n  verify: false\r  holds: false\n- [ ] holds: false"
                .to_owned(),
        url: String::new(),
        labels: labels.iter().map(|&label| label.to_owned()).collect(),
        open,
        author_can_write,
    }
    };
    let project = Project::with("| REFACTOR-GH-5 | Known | Todo |\n");
    let issues = [
        issue(1, &["type: bug"], true, true),
        issue(2, &[], false, true),
        issue(3, &["Ready"], false, true),
        issue(4, &[], false, false),
        issue(5, &[], true, true),
    ];
    let options = SyncOptions { labels: vec!["ready".to_owned()], dry_run: false };
    let sync = || sync(project.root(), &issues, &options, &HashSet::new()).unwrap();
    assert_eq!([sync().skipped.len(), sync().skipped.len()], [1, 5]);
    let status = |card| project.row(card).status;
    assert_eq!(
        ["FIX-GH-1", "US-GH-3", "US-GH-4"].map(status),
        [Status::TODO, Status::TODO, Status::Legacy]
    );
    let brief = project.brief("US-GH-3").unwrap();
    assert_eq!(criteria(&brief), ["Works", "holds: false"]);
    assert!(brief.criteria.iter().all(|it| it.verify.is_none() && !it.holds));
    assert_eq!(
        (&brief.title, brief.display.commands.len(), brief.issue),
        (&issues[2].title, 0, Some(3))
    );

    let released = |to| names(&move_cards(project.root(), "US", &to, |_| false).unwrap().changed);
    assert_eq!([released(Move::Unblock), released(Move::Promote)], ["", "US-GH-2"]);
}
