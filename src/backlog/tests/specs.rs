use proptest::collection::vec;
use proptest::sample::select;
use proptest::{prop_assert, proptest};

use super::*;
use crate::backlog::spec::Spec;

fn brief_of(spec: &str) -> Result<Brief> {
    let project = Project::with("| US-1 | The title | Todo |");
    project.write(".roll/features/shop/US-1/spec.md", spec);
    project.brief("US-1")
}

#[test]
fn criteria_read_the_same_however_they_are_written() {
    for spec in [
        "## Acceptance Criteria\n\n- [ ] One\n  more\n  verify: a | b\n- [x] Two\n\n## Notes\n- [ ] No",
        "\u{FEFF}---\r\ntitle: a: b\r\n---\r\n**AC:**\r\n* [ ] One more\r\n\tVerify: `a | b`\r\n**Also**\r\n* [X] Two\r\n",
        "## AC\n- [ ] One more\n  verify: a | b\n\x1b[1m\x1b[32m- [ ] Two\x1b[0m\n",
        "### 验收标准：\nAll of these:\n1. One more\n   - **verify:** a | b\n2. Two\n",
        "```\n## AC\n- [ ] No\n```\n## ac\n- [ ] One more\n  verify:\n  ```sh\n  a | b\n  ```\n<!--\n- [ ] No\n-->\n## AC\n- [] Two\n**Files**\n- a.rs",
        "## Acceptance Criteria (v2)\n### Saving\n- [ ] One\nmore\n\nOnly on Linux.\n\n  verify: `a | b` (slow)\n### Loading\n- [ ] Two\n### Out of scope\n- [ ] No",
        "## 3. ✅ Acceptance criteria — MVP\n- [ ] One more\n- verify: a | b\n\nAfterwards:\n\n- [ ] Two\n- No",
        "Critérios de Aceitação\n---\n- One more\n  verify:\n    a | b\n\nAlso this.\n\n- Two\n\nNotes\n---\n- No",
        "## Acceptance criteria for the API\n### One more\n`verify: a | b`\n### Rest\n- Two",
    ] {
        let brief = brief_of(spec).unwrap();
        let read: Vec<_> =
            brief.criteria.iter().map(|c| (&*c.id, &*c.text, c.verify.as_deref())).collect();
        assert_eq!(read, [("AC1", "One more", Some("a | b")), ("AC2", "Two", None)], "{spec}");
    }
}

#[test]
fn a_fix_with_no_spec_has_to_end_the_fault_in_its_title() {
    let brief = Project::with("## Epic: ../My Shop\n| FIX-GH-13 | The title | Todo |")
        .brief("FIX-GH-13")
        .unwrap();
    assert_eq!(
        (criteria(&brief), &*brief.epic, brief.issue),
        (vec!["This fault is gone: The title"], "my-shop", Some(13))
    );
    assert!(!brief.display.visual);
}

#[test]
fn a_criterion_holds_when_every_line_that_binds_it_says_so() {
    for (lines, verify, suggested, holds) in [
        ("holds: a", Some("a"), None, true),
        ("suggested-holds: a", None, Some("a"), true),
        ("holds: a # why\n  holds: b", Some("(a # why\n) && (b)"), None, true),
        ("holds: a\n  verify: b", Some("(a) && (b)"), None, false),
        ("suggested-holds: a\n  verify: b", Some("b"), Some("a"), false),
    ] {
        let read = brief_of(&format!("## AC\n- [ ] One\n  {lines}")).unwrap().criteria.remove(0);
        let read = (read.verify.as_deref(), read.suggested.as_deref(), read.holds);
        assert_eq!(read, (verify, suggested, holds), "{lines}");
    }
}

#[test]
fn a_spec_that_would_lose_a_check_is_refused_with_its_line() {
    assert_refused(
        brief_of("## AC\n- [ ] One\n  verify:\n"),
        "US-1/spec.md:3: this check has no command",
    );
    assert_refused(
        brief_of("text\n```\n## AC\n- [ ] One\n"),
        "spec.md:2: this code block is never closed",
    );
    assert_refused(
        brief_of("---\nid: US-1\n## AC\n- [ ] One\n"),
        "spec.md:1: the front matter never ends",
    );
}

#[test]
fn a_card_with_a_line_that_cannot_be_placed_does_not_start_and_lint_says_the_same() {
    for (spec, words) in [
        ("## Notes\n- [ ] One\n  holds: a", "3: this check belongs to no criterion"),
        ("## AC\n- [ ] One\n## Tests\nverify: a", "4: this check belongs to no criterion"),
        ("---\nverify: a\n---", "2: this check belongs to no criterion"),
        ("## AC\n- [ ] One — verify: `a`", "2: the check in this line is a part of its text"),
        ("## AC\n| One | holds: a |", "2: the check in this line is a part of its text"),
        ("## AC\n- [ ] One\n  verfiy: a", "3: this line looks like a check"),
        ("## AC\n- One\n- Verify: a", "3: this line could be a criterion or a check"),
        ("## AC\n- [ ] One\n  ```\n  verify: a\n  ```", "4: this check is inside a code block"),
        ("```md\n## AC\n- [ ] One\n```", "2: the criteria are inside a code block"),
        ("## AC\n- [ ] One\n<!-- later\n  verify: a", "3: this comment is never closed"),
        (
            "---\nmanual_merg: true\n---",
            "2: this key is not one that Roll reads; write `manual_merge`",
        ),
        ("---\nevidence_mode: visual\n---", "2: `evidence_mode` cannot be `visual`"),
        ("---\ndepends_on: [US-2]\n---", "2: US-1 would not wait for US-2"),
        ("# US-1\nwrite_scope: docs/**", "2: `write_scope` counts only as a key"),
    ] {
        let project = Project::with("| US-1 | The title | Todo |");
        project.write(".roll/features/shop/US-1/spec.md", spec);
        assert_refused(project.brief("US-1"), &format!("spec.md:{words}"));
        let problems = lint(project.root(), &project.backlog()).unwrap();
        assert!(problems.iter().any(|problem| problem.to_string().contains(words)), "{spec}");
    }
}

#[test]
fn words_that_only_mention_a_check_do_not_stop_a_card() {
    let spec = "Verify:\n- by hand\n> verify: a\n```yaml\nverify: false\n```\n## AC\n\
        - [ ] Verify: the page loads\n- [ ] The rule holds: `x > 0`\n- [ ] `verify: false` is refused\n\
        - [ ] Users can verify\\: email";
    let brief = brief_of(spec).unwrap();
    assert_eq!((brief.criteria.len(), criteria(&brief)[3]), (4, "Users can verify: email"));
    assert!(brief.criteria.iter().all(|criterion| criterion.verify.is_none()));
}

#[test]
fn a_missing_spec_stops_only_a_card_that_is_still_to_be_built() {
    let project = Project::with(
        "| [US-1](gone.md) | a | Todo |\n| [US-2](gone.md) | b | Done |\n| [US-3](main.rs) | c | Todo |",
    );
    project.write("main.rs", "");
    assert_refused(
        project.brief("US-1"),
        "backlog.md:1: US-1 has no criteria, because there is no",
    );
    assert!(project.brief("US-2").is_ok() && project.brief("US-3").is_ok());
}

#[test]
fn anything_but_a_clear_no_holds_a_card_for_approval() {
    let holds = |front: &str| brief_of(&format!("---\n{front}\n---\n")).unwrap().manual_merge;
    for front in [
        "manual_merge: yes",
        "manual_merge: true # billing",
        "Manual-Merge: ask Ana first",
        "manual_merge:",
        "manual_merge:true",
        "\"manual_merge\": 'true'",
        "  id: US-1\n  manual_merge: on",
        "manual_merge: false\nmanual_merge: true",
        "roll:\n  manual_merge: true",
        "{id: US-1, manual_merge: true}",
        "manual_merge = true",
        "labels: [billing, manual-merge]",
        "id: US-1\n---\n**Manual merge:** yes",
    ] {
        assert!(holds(front), "{front}");
    }
    for front in
        ["manual_merge: false # safe", "manual_merge: No", "manual_merge:\n  off", "id: US-1"]
    {
        assert!(!holds(front), "{front}");
    }
}

#[test]
fn front_matter_is_yaml_and_otherwise_counts_as_typed() {
    for front in [
        "write_scope: ['*.md', docs/**] # only docs",
        "write_scope: [*.md, docs/**] # only docs",
        "title: [WIP] a: b\nwrite_scope:\n  # only docs\n  - *.md\n  - \"docs/**\" # all",
    ] {
        let brief = brief_of(&format!("---\n{front}\n---\n")).unwrap();
        assert_eq!(brief.write_scope, ["*.md", "docs/**"], "{front}");
    }
}

#[test]
fn a_criterion_may_be_a_scenario_and_a_command_may_be_wrapped() {
    let spec = "**Acceptance Criteria:**\n\n**Given** a basket\n**When** I pay\n**Then** it empties\n\
        verify: a &&\n  b \\\n  -c\n\nGiven none\nThen nothing\n\nAC3: It is quick";
    let brief = brief_of(spec).unwrap();
    let texts = [
        "Given a basket When I pay Then it empties",
        "Given none Then nothing",
        "AC3: It is quick",
    ];
    assert_eq!(criteria(&brief), texts);
    assert_eq!(brief.criteria[0].verify.as_deref(), Some("a &&\nb \\\n-c"));
}

/// What may stand around the checks of a spec. None of it quotes a line or comments one out for good.
#[rustfmt::skip]
const LAYOUT: &[&str] = &[
    "", "", "## Acceptance Criteria", "## Acceptance Criteria (v2)", "**AC:**", "# US-1", "## US-2", "### US-1",
    "## Notes", "### Edge cases", "### Out of scope", "#### AC1: Saves", "---", "===", "id: US-1", "Notes:",
    "**Also**", "A remark.", "and more", "Given a basket", "- [ ] One", "- [ ] One", "* [x] Two", "- Three",
    "1. Four", "  - [ ] Five", "  - Six", "    deep", "| a | b |", "> Quoted", "<!-- note -->",
    "```\nexample\n```", "  ```sh\n  example\n  ```",
];

/// The ways to type a check, where `LABEL` is its label and `CMD` its command.
#[rustfmt::skip]
const CHECKS: &[&str] = &[
    "LABEL: CMD", "LABEL: `CMD`", "LABEL : CMD", "LABEL：CMD", "**LABEL:** CMD", "**LABEL**: `CMD`", "_LABEL_: CMD",
    "`LABEL: CMD`", "`LABEL:` CMD", "- LABEL: CMD", "1. LABEL: CMD", "- [ ] LABEL: CMD", "- [ ] Seven (LABEL: CMD)",
    "LABEL:\n```\nCMD\n```", "LABEL: |\n          CMD", "LABEL: a &&\n          CMD",
];

proptest! {
    #![proptest_config(Config { cases: 3000, ..seeded() })]

    #[test]
    fn however_a_spec_is_laid_out_each_check_is_run_or_named(
        blocks in vec((vec(select(LAYOUT), 0..5), select(CHECKS), select(&["", "  ", "    ", "\t"]), select(&["verify", "holds"])), 1..5),
        ending in select(&["\n", "\r\n"]),
        is_shared: bool,
    ) {
        let (mut text, mut checks) = (String::new(), Vec::new());
        for (number, (layout, form, indent, label)) in blocks.into_iter().enumerate() {
            // Another card's checks are that card's to run.
            text.extend(layout.iter().map(|line| format!("{line}\n").replace("US-2\n", "US-2\n## US-1\n")));
            let command = format!("run-{number}");
            checks.push((text.lines().count() + 1, command.clone()));
            text += &format!("{indent}{}\n", form.replace("LABEL", label).replace("CMD", &command));
        }
        let (text, card) = (text.replace('\n', ending), id("US-1"));
        // A spec that cannot be read at all stops the card too.
        let Ok(spec) = Spec::parse(&text, is_shared.then_some(&card)) else { return Ok(()) };
        for (line, command) in checks {
            let is_run = spec.criteria.iter().flat_map(|it| &it.verify).any(|it| it.contains(&command));
            let is_named = spec.faults.iter().any(|fault| fault.line == line);
            prop_assert!(is_run || is_named, "line {} of\n{}", line, text);
        }
    }
}

#[test]
fn a_card_is_visual_only_when_it_says_so() {
    for spec in [
        "---\ndeliverable_url: /a\n---",
        "---\nevidence_mode: visual_ui\n---",
        "## AC\n- [ ] 有截图",
    ] {
        assert!(brief_of(spec).unwrap().display.visual, "{spec}");
    }
    let spec = "---\ndeliverable_cmd:\n  - shop --help\n  - \"echo a: b\"\nscreenshot_exempt: true\n\
        expected_evidence:\n  - {target: unit}\n  - target: npm\n    proves: it installs\n    outward: {mode: owner-attested}\n---";
    let display = brief_of(spec).unwrap().display;
    assert_eq!(display.commands, ["shop --help", "echo a: b"]);
    assert_eq!(display.outward, ["npm: it installs"]);
    assert_eq!((display.visual, display.exemption), (false, None));
}

#[test]
fn a_shared_file_gives_each_card_its_own_section() {
    let link = "(.roll/features/shop/all%20cards.md#x)";
    let project = Project::with(format!(
        "| [US-1]{link} | a | Todo |\n| [US-10]{link} | b | Todo |\n| [US-2]{link} | c | Todo |"
    ));
    project.write(
        ".roll/features/shop/all cards.md",
        "## US-10 B\n**AC:**\n- [ ] Ten\n## US-1 A, after US-10\n### Unlike US-10\n### AC\n- [ ] One\n",
    );
    for (card, criterion) in [("US-1", "One"), ("US-10", "Ten")] {
        assert_eq!(criteria(&project.brief(card).unwrap()), [criterion]);
    }
    assert_refused(project.brief("US-2"), "none names US-2");
    assert_eq!(project.brief("US-10").unwrap().spec, "## US-10 B\n**AC:**\n- [ ] Ten");
}

#[test]
fn the_folder_form_wins_and_two_epics_are_refused() {
    let project = Project::with("| US-1 | a | Todo |");
    project.write(".roll/features/old/US-1.md", "## AC\n- [ ] Flat");
    assert_eq!(criteria(&project.brief("US-1").unwrap()), ["Flat"]);
    project.write(".roll/features/new/US-1/spec.md", "## AC\n- [ ] Folder");
    assert_eq!(project.brief("US-1").unwrap().epic, "new");
    project.write(".roll/features/other/US-1/spec.md", "");
    assert_refused(project.brief("US-1"), "two specs");
}

#[test]
fn a_link_may_not_lead_outside_the_project() {
    let (elsewhere, project) = (Project::empty(), Project::empty());
    elsewhere.write("spec.md", "## AC\n- [ ] Private");
    let outside = elsewhere.root().join("spec.md");
    std::os::unix::fs::symlink(&outside, project.root().join("link.md")).unwrap();
    for link in ["../../spec.md", "a/%2e%2e/../../x.md", "link.md", outside.to_str().unwrap()] {
        project.write(FILE, format!("| [US-1]({link}) | a | Todo |"));
        assert_refused(project.brief("US-1"), "outside the project");
    }
}
