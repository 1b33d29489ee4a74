use proptest::prelude::*;

use super::*;
use crate::files::Encoding;

fn set(project: &Project, card: &str, status: Status) -> Vec<CardId> {
    set_status(project.root(), |row| (row.id == id(card)).then(|| status.clone())).unwrap()
}

#[test]
fn marking_a_card_on_line_one_changes_only_its_status_in_any_encoding() {
    for encoding in [Encoding::Utf8, Encoding::Utf8WithBom, Encoding::Utf16Le, Encoding::Utf16Be] {
        for newline in ["\n", "\r\n"] {
            let text =
                format!("| US-1 | 文档 |  📋 Todo   |{newline}| US-2 | b | 📋 Todo |{newline}");
            let project = Project::with(encoding.encode(&text));
            assert_eq!(set(&project, "US-1", Status::Done), [id("US-1")]);
            let expected = encoding.encode(&text.replacen("📋 Todo", "✅ Done", 1));
            assert_eq!(fs::read(project.root().join(FILE)).unwrap(), expected);
            assert_eq!(set(&project, "US-1", Status::Done), []);
            assert_eq!(fs::read_dir(project.root().join(".roll")).unwrap().count(), 1);
        }
    }
}

#[test]
fn what_the_owner_saves_during_an_edit_is_kept() {
    let project = Project::with("| US-1 | a | Todo |\n");
    let mut typed = Some("| US-2 | new | Todo |\n| US-1 | a, reworded | Todo |\n");
    let change = |row: &Row| {
        typed.take().into_iter().for_each(|text| project.write(FILE, text));
        (row.id == id("US-1")).then_some(Status::Done)
    };
    set_status(project.root(), change).unwrap();
    assert_eq!(project.text(), "| US-2 | new | Todo |\n| US-1 | a, reworded | ✅ Done |\n");
}

#[test]
fn a_note_and_a_reopening_outlast_a_block() {
    let project = Project::with("| US-1 | a | 📋 Todo [reopened 1a2b3c4d] → US-2 |");
    let before = project.text();
    set(&project, "US-1", Status::Blocked(String::new()));
    assert_eq!(project.row("US-1").status, Status::Blocked(String::new()));
    set(&project, "US-1", Status::TODO);
    assert_eq!(project.text(), before);
    set(&project, "US-1", Status::Done);
    assert_eq!(project.text(), "| US-1 | a | ✅ Done → US-2 |");
}

#[test]
fn a_pattern_never_changes_a_finished_card() {
    let project = Project::with(
        "| US-A-1 | a | Done |\n| US-A-2 | b | Todo |\n| US-A-3 | c | Todo |\n| US-AB-4 | d | Todo |\n| US-A-5 | e | Cut |\n\
         | US-B-6 | f | WIP |",
    );
    let apply =
        |pattern, to| move_cards(project.root(), pattern, &to, |card| *card == id("US-A-3"));
    let blocked = apply("us-a", Move::Block("why".to_owned())).unwrap();
    assert_eq!(
        [names(&blocked.changed), names(&blocked.finished)],
        ["US-A-2", "US-A-1 US-A-3 US-A-5"]
    );
    let released = apply("US", Move::Unblock).unwrap();
    assert_eq!(
        [names(&released.changed), names(&released.unchanged)],
        ["US-A-2", "US-AB-4 US-B-6"]
    );
    assert_eq!(names(&apply("US-B-6", Move::Unblock).unwrap().changed), "US-B-6");
    for pattern in ["US-A-9", "U", "", "文"] {
        assert_refused(apply(pattern, Move::Promote), "no card matches");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_edit_changes_only_its_cell_whatever_the_reason(reason in AWKWARD, status_first: bool) {
        let (before, after) = if status_first {
            ("Status | ID | Title\r\n-|-|-\r\n", " | US-1 | a\r\nTodo | US-2 | b <!-- c -->")
        } else {
            ("| US-1 | a |", "|\n| US-2 | b | Todo |\n")
        };
        let project = Project::with(format!("{before}Todo{after}"));
        set(&project, "US-1", Status::Blocked(reason.clone()));
        let (text, backlog) = (project.text(), project.backlog());
        prop_assert!(text.starts_with(before) && text.ends_with(after));
        prop_assert_eq!(&backlog.rows[0].status, &Status::Blocked(crate::text::one_line(&reason)));
        prop_assert!(backlog.rows[0].depends_on.is_empty() && !backlog.rows[0].manual_merge);
        prop_assert_eq!((backlog.rows.len(), backlog.problems.len()), (2, 0));
    }
}

#[test]
fn a_row_saved_with_its_colours_is_read_and_edited() {
    let project = Project::with("\x1b[32m| US-1 | a | Todo |\x1b[0m\n");
    set_status(project.root(), |_| Some(Status::Done)).unwrap();
    assert_eq!(project.text(), "\x1b[32m| US-1 | a | ✅ Done |\x1b[0m\n");
}
