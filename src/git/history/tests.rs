use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::git::Succeed;

fn oid(place: usize) -> Oid {
    format!("{place:08}{}", "a".repeat(32)).parse().unwrap()
}

fn history(messages: &[&str]) -> History {
    let mut history = History::default();
    for (place, message) in messages.iter().enumerate() {
        history.push(Logged {
            oid: oid(place),
            parents: Vec::new(),
            time: 0,
            message: (*message).to_owned(),
        });
    }
    history
}

/// `Some(true)` for a standing merge, `Some(false)` for a reverted one.
fn stands(messages: &[&str]) -> Option<bool> {
    history(messages).delivery(&"US-1".parse().unwrap(), &[]).map(|found| found.revert.is_none())
}

const MERGE: &str = "US-1: Add it (#4)\n\nRoll-Card: US-1\n";

fn revert(place: usize) -> String {
    format!("Undo\n\nThis reverts commit {}.\n", oid(place))
}

#[test]
fn only_a_real_trailer_delivers() {
    assert_eq!(stands(&[MERGE]), Some(true));
    assert_eq!(stands(&["Roll-Card: US-1"]), None);
    assert_eq!(stands(&["Notes\n\nRoll-Card: US-1\n\nis how a trailer looks"]), None);
    assert_eq!(stands(&["Other\n\nRoll-Card: US-10"]), None);
}

#[test]
fn a_revert_stands_until_it_is_reverted_or_the_card_lands_again() {
    assert_eq!(stands(&[MERGE, &revert(0)]), Some(false));
    assert_eq!(stands(&[MERGE, &revert(0), &revert(1)]), Some(true));
    assert_eq!(stands(&[MERGE, &revert(0), &revert(1), &revert(2)]), Some(false));
    assert_eq!(stands(&[MERGE, &revert(0), MERGE]), Some(true));
}

#[test]
fn a_revert_counts_however_it_was_made() {
    for revert in [
        "Revert \"US-1: Add it\" (#5)\n\nReverts acme/shop#4",
        "revert: US-1 broke the login",
        "Revert US-1 (\"the login\")",
        "Undo\n\nThis reverts commit 00000000aa (US-1: Add it, 2026-01-01).",
        "Revert \"US-1: Add it (#4)\"\n\nRoll-Card: US-1",
    ] {
        assert_eq!(stands(&[MERGE, revert]), Some(false), "{revert}");
    }
}

#[test]
fn a_subject_backs_a_done_row_only_when_it_delivers_that_card() {
    let backs = |messages: &[&str]| history(messages).mention(&"US-1".parse().unwrap()).is_some();
    for good in ["US-1: add", "feat(US-1): add", "完成US-1", "Merge branch 'me/US-1-add-login'"] {
        assert!(backs(&[good]), "{good}");
    }
    for bad in
        ["US-10: add", "US-1b", "US-1-2", "BUS-1", "docs: US-1", "chore(x): US-1", "Revert US-1"]
    {
        assert!(!backs(&[bad]), "{bad}");
    }
    assert!(!backs(&["US-2: follow up US-1\n\nRoll-Card: US-2"]));
    assert!(!backs(&["US-1: add", &revert(0)]));
}

#[test]
fn a_cache_with_any_byte_changed_or_missing_is_not_used() {
    let evidence = format!("US-2: 完成\tit\n\nRoll-Card: US-2\nRoll-Evidence: US-2 {}", oid(9));
    let history = history(&[MERGE, &revert(0), &evidence, ""]);
    let text = cache::encode(&history).unwrap();
    assert_same(&cache::decode(&text).unwrap(), &history);
    for (at, c) in text.char_indices() {
        let other = if c == '1' { '2' } else { '1' };
        let changed = format!("{}{other}{}", &text[..at], &text[at + c.len_utf8()..]);
        assert!(cache::decode(&changed).is_none() && cache::decode(&text[..at]).is_none(), "{at}");
    }
}

#[track_caller]
fn assert_same(one: &History, other: &History) {
    assert_eq!(one.commits, other.commits);
    assert_eq!((&one.namings, &one.reverts), (&other.namings, &other.reverts));
}

fn scratch_repo(folder: &std::path::Path) -> Repo {
    std::fs::write(folder.join("file"), "").unwrap();
    let settings =
        [("user.name", "Owner"), ("user.email", "o@example.com"), ("commit.gpgSign", "false")];
    Repo::create(folder, "main", &settings, "Start").unwrap()
}

fn read(repo: &Repo, tip: &Oid) -> History {
    let mut history = History::default();
    history.update(repo, tip).unwrap();
    history
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Each new tip is on any earlier commit, so the base is extended, merged and rewritten.
    #[test]
    fn the_cache_never_changes_an_answer(steps in prop::collection::vec(any::<[u8; 4]>(), 12)) {
        let folder = tempfile::tempdir().unwrap();
        let repo = scratch_repo(folder.path());
        let mut commits = vec![repo.find_ref("HEAD").unwrap().unwrap()];
        let (tree, mut kept) = (repo.tree_of(&commits[0]).unwrap(), History::default());
        for (number, [first, second, kind, card]) in steps.into_iter().enumerate() {
            let any = |pick: u8| &commits[usize::from(pick) % commits.len()];
            let mut parents = vec![if first < 160 { commits.last().unwrap() } else { any(first) }];
            parents.extend(Some(any(second)).filter(|other| second < 110 && *other != parents[0]));
            let message = match (kind % 4, card % 3) {
                (0, _) => format!("Undo {number}\n\nThis reverts commit {}.\n", any(card)),
                (1, card) => format!("revert: US-{card}, {number}\n"),
                (_, card) => format!("US-{card}: Add {number}\n\nRoll-Card: US-{card}\n"),
            };
            let tip = repo.record(&tree, &parents, &message).unwrap();
            let cached = read(&repo, &tip);
            kept.update(&repo, &tip).unwrap();
            std::fs::remove_file(cache::path(&repo)).unwrap();
            let fresh = read(&repo, &tip);
            assert_same(&cached, &fresh);
            assert_same(&kept, &fresh);
            commits.push(tip);
        }
    }
}

#[test]
fn deepening_a_shallow_clone_shows_what_was_cut_off() {
    let folder = tempfile::tempdir().unwrap();
    let repo = scratch_repo(folder.path());
    let start = repo.find_ref("HEAD").unwrap().unwrap();
    let tree = repo.tree_of(&start).unwrap();
    let tip =
        repo.record(&tree, &[&repo.record(&tree, &[&start], MERGE).unwrap()], "Later").unwrap();
    let is_done = || read(&repo, &tip).delivery(&"US-1".parse().unwrap(), &[]).is_some();
    std::fs::write(repo.common_dir().join("shallow"), format!("{tip}\n")).unwrap();
    assert!(!is_done());
    std::fs::remove_file(repo.common_dir().join("shallow")).unwrap();
    assert!(is_done());
}

#[test]
fn the_last_release_is_the_newest_tag_that_looks_like_a_version() {
    let folder = tempfile::tempdir().unwrap();
    let repo = scratch_repo(folder.path());
    let start = repo.find_ref("HEAD").unwrap().unwrap();
    let tip = repo.record(&repo.tree_of(&start).unwrap(), &[&start], MERGE).unwrap();
    repo.git()
        .args(["tag", "--no-sign", "-m", "First", "v1.0.0", start.as_str()])
        .succeed()
        .unwrap();
    repo.set_ref("refs/tags/before-rebase", &tip).unwrap();
    let history = read(&repo, &tip);
    let release = history.find_release(&repo).unwrap().unwrap();
    assert_eq!((release.tag.as_str(), release.later), ("v1.0.0", HashSet::from_iter([&tip])));
}
