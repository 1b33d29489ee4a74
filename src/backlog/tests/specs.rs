use super::*;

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
        "## US-10 B\n**AC:**\n- [ ] Ten\n## US-1 A, after US-10\n### AC\n- [ ] One\n",
    );
    for (card, criterion) in [("US-1", "One"), ("US-10", "Ten"), ("US-2", "c")] {
        assert_eq!(criteria(&project.brief(card).unwrap()), [criterion]);
    }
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
