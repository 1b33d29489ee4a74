use proptest::prelude::*;

use super::*;
use crate::text::one_line;

fn keyed(key: &str, depends_on: &[&str]) -> NewCard {
    let depends_on = depends_on.iter().map(|&name| name.to_owned()).collect();
    NewCard { key: key.to_owned(), depends_on, ..story(key) }
}

#[test]
fn a_new_id_is_above_every_row_folder_and_commit() {
    let project = Project::with("| US-004 | a | Todo |\n| US-AUTH-050 | b | Todo |\n");
    project.write(".roll/features/a/FIX-007b/spec.md", "");
    let cards =
        [CardKind::Story, CardKind::Fix, CardKind::Refactor].map(|kind| NewCard::new(kind, "c"));
    let ids = add(project.root(), &cards, &HashSet::from([id("REFACTOR-011")])).unwrap();
    assert_eq!(names(&ids), "US-005 FIX-008 REFACTOR-012");
    assert_refused(project.add(&[NewCard { id: Some(id("FIX-007b")), ..story("d") }]), "is taken");
}

#[test]
fn cards_added_at_the_same_time_each_get_their_own_id() {
    let project = &Project::empty();
    std::thread::scope(|scope| {
        for number in 0..12 {
            scope.spawn(move || project.add(&[story(&format!("a | {number}"))]).unwrap());
        }
    });
    assert_eq!((project.backlog().index.len(), project.backlog().problems.len()), (12, 0));
}

#[test]
fn a_row_joins_its_table_in_that_tables_own_shape() {
    let table = "## Epic: My Shop\r\nStatus | ID | Title | Est\r\n-|-|-|-\r\nDone | US-001 | a | 3";
    let project = Project::with(format!("{table}\r\n\r\nNotes"));
    project
        .add(&[NewCard { epic: Some("my shop".to_owned()), ..keyed("b", &["us-001"]) }])
        .unwrap();
    let row =
        "| 📋 Todo | [US-002](.roll/features/my-shop/US-002/spec.md) | b `depends-on:US-001` |  |";
    assert_eq!(project.text(), format!("{table}\r\n{row}\r\n\r\nNotes"));
}

#[test]
fn a_plan_is_added_whole_or_not_at_all() {
    let project = Project::with(HEADER);
    assert_refused(project.add(&[keyed("a", &["b"]), keyed("b", &["a"])]), "circular");
    assert_refused(
        project.add(&[keyed("a", &[]), keyed("b", &["US-404"])]),
        "`US-404`, which is not a card",
    );
    assert_refused(project.add(&[keyed("a", &[]), keyed("a", &[])]), "two cards have the key");
    assert_refused(project.add(&[story("a"), story(" \n")]), "no title");
    let plan = [keyed("share", &["save"]), keyed("save", &[])];
    let previewed = preview(project.root(), &plan, &HashSet::new()).unwrap();
    assert!(project.text() == HEADER && !project.root().join(".roll/features").exists());
    assert_eq!(project.add(&plan).unwrap(), previewed);
    assert_eq!(project.row("US-001").depends_on, [id("US-002")]);
}

#[test]
fn a_card_is_split_once_and_its_parts_checks_are_only_suggested() {
    let project = Project::with("| FIX-001 | Big `manual-merge` | Todo |\n");
    let check = Some(owners("true"));
    let part = NewCard {
        criteria: vec![NewCriterion { text: "Works".to_owned(), check }],
        ..keyed("a", &["FIX-001"])
    };
    let split = |whole| {
        split(
            project.root(),
            &id(whole),
            std::slice::from_ref(&part),
            Default::default(),
            &HashSet::new(),
        )
    };
    assert_eq!(
        [split("FIX-001").unwrap(), split("FIX-001").unwrap()],
        [[id("FIX-002")], [id("FIX-002")]]
    );
    let (row, brief) = (project.row("FIX-002"), project.brief("FIX-002").unwrap());
    assert_eq!(
        (row.split_from, row.manual_merge, row.depends_on),
        (Some(id("FIX-001")), true, vec![])
    );
    assert_eq!(
        (&brief.criteria[0].verify, brief.criteria[0].suggested.as_deref()),
        (&None, Some("true"))
    );
    assert_refused(split("FIX-002"), "not split again");
}

#[test]
fn a_split_hands_down_the_owners_checks_and_captures() {
    let project = Project::with("| US-009 | Later `depends-on:US-010` | Todo |\n");
    let checked = |text: &str| NewCriterion {
        text: text.to_owned(),
        check: Some(Check { holds: text == "shared", ..owners(&format!("run {text}")) }),
    };
    let mut whole =
        NewCard { criteria: vec![checked("saved"), checked("shared")], ..keyed("whole", &[]) };
    whole.display.commands = vec!["shop --help | head".to_owned()];
    let whole = &add(project.root(), &[whole], &HashSet::new()).unwrap()[0];
    let split = |parts: &[NewCard]| {
        split(project.root(), whole, parts, Default::default(), &HashSet::new())
    };

    assert_refused(split(&[keyed("a", &["US-009"])]), "which waits for US-010");
    split(&[
        NewCard { criteria: vec![NewCriterion::unchecked("Saved.")], ..keyed("a", &[]) },
        keyed("b", &[]),
    ])
    .unwrap();

    let [first, last] = ["US-011", "US-012"].map(|card| project.brief(card).unwrap());
    assert_eq!(
        [&first, &last].map(|part| part.criteria[0].verify.as_deref()),
        [Some("run saved"), Some("run shared")]
    );
    assert_eq!([&first, &last].map(|part| part.criteria[0].holds), [false, true]);
    assert_eq!(last.display.commands, ["shop --help | head"]);
    assert_eq!(project.row("US-012").depends_on, [id("US-011")]);
}

#[test]
fn a_sentence_says_what_kind_of_card_it_is() {
    use CardKind::*;
    for (kind, sentences) in [
        (
            Fix,
            [
                "Saving crashes on an empty basket",
                "Login doesn’t work",
                "登录时报错",
                "Support page crashes",
            ],
        ),
        (
            Refactor,
            [
                "Refactor the error handling",
                "Clean-up of the parser",
                "重构错误处理",
                "Remove dead code",
            ],
        ),
        (Story, ["Add an error page", "Debug mode with a prefix", "支持导出失败记录", "🚀"]),
    ] {
        assert_eq!(sentences.map(classify), [kind; 4], "{sentences:?}");
    }
}

#[test]
fn a_promoted_idea_becomes_one_card_that_the_loop_picks() {
    let project = Project::with("| IDEA-001 | Saving crashes | Todo |\n");
    project.write(".roll/features/shop/IDEA-001/spec.md", "## AC\n- [ ] It saves\n  holds: true");
    let promote = |card| promote_idea(project.root(), &id(card), &HashSet::new());
    assert_eq!(
        names(&[promote("IDEA-001").unwrap(), promote("IDEA-001").unwrap()]),
        "FIX-001 FIX-001"
    );
    let brief = project.brief("FIX-001").unwrap();
    assert_eq!((&*brief.epic, brief.criteria[0].verify.as_deref()), ("shop", Some("true")));
    assert!(brief.criteria[0].holds);
    assert_eq!(project.row("IDEA-001").status, Status::Cut);
    assert_refused(promote("FIX-001"), "not an open idea");
}

#[test]
fn a_write_scope_outlasts_a_split_and_a_promotion() {
    let project = Project::with("| US-001 | a | Todo |\n| IDEA-001 | b | Todo |\n");
    for card in ["US-001", "IDEA-001"] {
        let spec = "---\nwrite_scope: [docs/**]\n---\n";
        project.write(&format!(".roll/features/shop/{card}/spec.md"), spec);
    }
    let (root, used, parts) = (project.root(), HashSet::new(), [story("c"), story("d")]);
    let mut made = split(root, &id("US-001"), &parts, SplitOptions::default(), &used).unwrap();
    made.push(promote_idea(root, &id("IDEA-001"), &used).unwrap());
    assert_eq!(made.len(), 3);
    for card in made {
        assert_eq!(project.brief(card.as_str()).unwrap().write_scope, ["docs/**"], "{card}");
    }
}

#[test]
fn a_command_to_capture_reads_back_from_the_front_matter() {
    let commands =
        ["ls -l", "echo a: b", "a  # b", "[ -f a ]", "echo \"it's\" \\", "a\nb", "a\u{7F}", "true"];
    let mut card = story("a");
    card.display.commands = commands.map(str::to_owned).into();
    let project = Project::empty();
    project.add(&[card]).unwrap();
    assert_eq!(project.brief("US-001").unwrap().display.commands, commands);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_title_reads_back_and_is_never_a_tag(title in AWKWARD, is_tagged: bool) {
        prop_assume!(!one_line(&title).is_empty());
        let project = Project::with("| US-007 | a | Todo |");
        let depends_on = if is_tagged { "US-007" } else { "" };
        let card = NewCard { title: title.clone(), ..keyed("b", &Vec::from_iter(depends_on.split_whitespace())) };
        project.add(&[card]).unwrap();
        let row = project.row("US-008");
        prop_assert_eq!((row.title, names(&row.depends_on)), (one_line(&title), depends_on.to_owned()));
        prop_assert_eq!((row.manual_merge, row.split_from, row.imported, row.fault), (false, None, None, None));
    }

    #[test]
    fn only_a_check_becomes_a_command(text in AWKWARD, description in AWKWARD, command in AWKWARD) {
        let command = crate::text::plain(&command).trim().to_owned();
        prop_assume!(!one_line(&text).is_empty() && !command.is_empty());
        let checked = NewCriterion { text: "Checked".to_owned(), check: Some(owners(&command)) };
        let project = Project::empty();
        let card = NewCard { description, criteria: vec![NewCriterion::unchecked(&text), checked], ..story(&text) };
        project.add(&[card]).unwrap();
        let brief = project.brief("US-001").unwrap();
        let read: Vec<_> = brief.criteria.into_iter().map(|c| (c.text, c.verify, c.suggested)).collect();
        prop_assert_eq!(read, [(one_line(&text), None, None), ("Checked".to_owned(), Some(command), None)]);
        prop_assert!(brief.display.commands.is_empty());
    }
}
