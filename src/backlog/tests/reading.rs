use super::*;

fn parse(text: &str) -> Backlog {
    table::parse(text).backlog
}

fn described(cell: &str) -> Row {
    parse(&format!("| US-9 | {cell} | Todo |")).rows[0].clone()
}

#[test]
fn a_table_reads_the_same_however_it_is_laid_out() {
    for text in [
        "| US-1 | Save | ✅ Done |\n| US-2 | Share `depends-on:US-1` | 📋 Todo |",
        "| US-1 | Save | ✅ Done |\r| US-2 | Share `depends-on:US-1` | 📋 Todo |\r",
        "ID | Title | Status\n---|---|---\nUS-1 | Save | done\n\nus-2 | Share Depends On: us-1 | TO DO\n",
        "| Status | Story | ID |\n|:-:|--|--|\n| **Done** | Save  | `US-1` |\n|todo|Share (depends_on : US-1)|**US-2**|",
        "| ID | Title | Status | Est |\n|-|-|-|-|\n| US-1 | Save | ✅ | 3 |\n| US-2 | Share [depends-on:US-1] | 📋 | 5 |",
        "| ID | Title | Depends on | Status |\n|-|-|-|-|\n| US-1 | Save | — | Done |\n| US-2 | Share | US-1 | Todo |",
        "  | US-1 | Save <!-- depends-on:US-7 --> | P1 | Done | <!-- a | b -->\n| US-2 | Share | depends-on：US-1 | Todo",
    ] {
        let backlog = parse(text);
        let rows = backlog
            .rows
            .iter()
            .map(|r| format!("{} {} {} [{}]", r.id, r.title, r.status, names(&r.depends_on)));
        assert_eq!(
            rows.collect::<Vec<_>>(),
            ["US-1 Save ✅ Done []", "US-2 Share 📋 Todo [US-1]"],
            "{text}"
        );
        assert_eq!(backlog.problems, [], "{text}");
    }
}

#[test]
fn only_the_start_of_a_status_cell_decides() {
    let blocked = |reason: &str| Status::Blocked(reason.to_owned());
    for (cell, status) in [
        ("✔️ Done", Status::Done),
        ("✅ Done → US-2", Status::Done),
        ("done [Legacy]", Status::Legacy),
        ("🚧 WIP", Status::InProgress),
        ("in_progress", Status::InProgress),
        ("🗑", Status::Cut),
        ("⏳ 待复评", Status::TODO),
        ("📋 Todo [reopened 1a2b3c4d]", Status::Todo { overrules: Some("1a2b3c4d".to_owned()) }),
        ("⏳ Hold", blocked("")),
        ("🚫 Blocked (by hand)", blocked("by hand")),
        ("🔒 Blocked [until US-2 is ✅ Done]", blocked("until US-2 is ✅ Done")),
        ("Deferred: later", Status::Deferred("later".to_owned())),
    ] {
        assert_eq!(Status::read(cell).0, status, "{cell}");
    }
    for cell in ["Not done", "Cutover", "✅ Todo", "~~Todo~~", "?", ""] {
        assert_eq!(Status::read(cell).0, Status::Unknown(cell.to_owned()));
    }
}

#[test]
fn tags_leave_the_title_and_prose_stays_in_it() {
    for (cell, title, depends_on, manual_merge) in [
        ("A `depends-on:US-1, FIX-2b` `est_min:5` b", "A b", "US-1 FIX-2b", false),
        ("A depends-on:US-1 depends-on:US-2,US-1", "A", "US-1 US-2", false),
        ("A `depends-on:none`", "A", "", false),
        ("Honour `depends-on:` tags", "Honour `depends-on:` tags", "", false),
        ("It depends on: the weather", "It depends on: the weather", "", false),
        ("Avoid a manual merge", "Avoid a manual merge", "", false),
        ("A [roll:manual-merge]", "A", "", true),
        ("A MANUAL_MERGE", "A", "", true),
        ("Run autofix nightly", "Run autofix nightly", "", true),
        ("Pipe `a | b` \\| c", "Pipe `a | b` | c", "", false),
        ("Red \x1b[31mtext", "Red text", "", false),
    ] {
        let row = parse(&format!("{HEADER}| US-9 | {cell} | Todo |")).rows[0].clone();
        let read = (&*row.title, &*names(&row.depends_on), row.manual_merge, row.fault);
        assert_eq!(read, (title, depends_on, manual_merge, None));
    }
}

#[test]
fn a_dependency_that_cannot_be_read_holds_its_card_back() {
    for cell in [
        "A `depends-on:TBD`",
        "A depends-on:US-1,BUG-2",
        "A depends-on:US-1,2",
        "A `depends-on:US-1..4`",
    ] {
        assert!(described(cell).fault.is_some_and(|why| why.contains("not a card ID")), "{cell}");
    }
}

#[test]
fn examples_are_not_cards() {
    let backlog = parse(
        "````\n```\n| US-1 | a | Todo |\n````\n<!--\n| US-2 | b | Todo |\n-->\n<!-- | US-3 | c | Todo | -->\n\
         | US-4 | Parse <!-- too | Todo |\n| US-5 | e | Todo |\n\n| Status | Meaning |\n|-|-|\n| Todo | Ready |\n",
    );
    assert_eq!(backlog.rows.iter().map(|row| row.line).collect::<Vec<_>>(), [9, 10]);
    assert_eq!(backlog.problems, []);
}

#[test]
fn a_row_is_never_dropped_in_silence() {
    let backlog = parse(&format!(
        "{HEADER}| BUG-1 | a | Todo |\n| US-2 | b |\n| US-3 | c | Soon |\n| US-4 | d | Todo |\n| us-4 | e | Done |\n\
         | ~~US-5~~ | f | Todo |\n｜ US-7 ｜ h ｜ Todo ｜\n```\n| US-6 | g | Todo |\n"
    ));
    assert_eq!(backlog.problems.iter().map(|p| p.line).collect::<Vec<_>>(), [3, 4, 5, 7, 8, 9, 10]);
    assert_eq!(backlog.rows.iter().filter(|row| row.fault.is_some()).count(), 4);
    assert_eq!(
        backlog.problems[3].to_string(),
        ".roll/backlog.md:7: US-4 is used twice, on lines 6 and 7; give one of them another ID"
    );
    assert_refused(backlog.require(&id("US-2")), "backlog.md:4: the row of US-2 cannot be read");
}

#[test]
fn a_missing_or_huge_backlog_is_refused() {
    assert_refused(Backlog::load(Project::empty().root()), "roll init");
    let project = Project::with("");
    let file = fs::File::options().write(true).open(project.root().join(FILE)).unwrap();
    file.set_len(SIZE_LIMIT + 1).unwrap();
    assert_refused(Backlog::load(project.root()), "64 MiB");
}

#[test]
fn lint_names_what_would_hold_a_card_back() {
    let project = Project::with(
        "| US-1 | a depends-on:US-2 | Todo |\n| US-2 | b depends-on:US-1 | Todo |\n| US-3 | c depends-on:US-1 | Todo |\n\
         | US-4 | d depends-on:US-8,US-5 | Todo |\n| US-5 | e depends-on:US-9 | Cut |\n| [US-6](gone.md) | f | Todo |\n",
    );
    for card in ["US-1", "US-2", "US-4"] {
        project.write(&format!(".roll/features/a/{card}/spec.md"), "## AC\n- [ ] It works\n");
    }
    project.write(".roll/features/a/US-3/spec.md", "---\nscreenshot_exempt: true\n---\n");
    let backlog = project.backlog();
    let found = lint(project.root(), &backlog).unwrap();
    assert_eq!(
        found.iter().map(|problem| &problem.what).collect::<Vec<_>>(),
        [
            "US-1 has a circular dependency: it waits for US-2, which leads back to it",
            "US-2 has a circular dependency: it waits for US-1, which leads back to it",
            "US-4 depends on US-8, which is not in the backlog",
            "US-4 depends on US-5, which is cut",
            "US-6 has no criteria, because there is no spec at `gone.md`",
            "US-3 has no criteria, so its title is the only one",
            "`screenshot_exempt` cannot be `true`",
        ]
    );
    assert_eq!(validate(project.root(), &backlog, &id("US-3")).unwrap(), found[5..]);
}

#[test]
fn a_very_long_circle_is_found() {
    let edges: Vec<_> = (0..100_000).map(|node| vec![(node + 1) % 99_999]).collect();
    assert_eq!(graph::circles(&edges).iter().flatten().count(), 99_999);
}

#[test]
fn an_agent_tag_names_a_builder_and_prose_about_agents_does_not() {
    for (cell, title, agent) in [
        ("A `agent:judge`", "A", Some("judge")),
        ("A [Agent: gpt-6.1] B", "A B", Some("gpt-6.1")),
        ("A agent:judge", "A", Some("judge")),
        ("Fix the agent: it crashes", "Fix the agent: it crashes", None),
        ("Send User-Agent:Roll", "Send User-Agent:Roll", None),
        ("Add the `agent:` tag", "Add the `agent:` tag", None),
    ] {
        let row = described(cell);
        assert_eq!((&*row.title, row.agent.as_deref(), row.fault), (title, agent, None));
    }
    let fault = described("A `agent:one` `agent:two`").fault;
    assert!(fault.is_some_and(|fault| fault.contains("more than one builder")));
}
