use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::calibration::{Sample, advice, records, wilson};
use super::conflict::Pass;
use super::cue::Lexicon;
use super::*;
use crate::mission::{Confidence, RunState};

static PACKS: LazyLock<Packs> = LazyLock::new(|| Packs::load(None).unwrap());

fn climb(task: &str, bonus: &Bonus) -> Choice {
    ladder::climb(&ladder::rank(&PACKS, &[], bonus, task)).0
}

fn mission_of(task: &str) -> String {
    climb(task, &Bonus::new()).mission.unwrap_or_else(|| "none".to_owned())
}

fn finds(cue: &str, task: &str) -> bool {
    PACKS.lexicon.parse(cue).unwrap().is_in(&PACKS.lexicon.read(task))
}

/// Fails unless nine in ten of a set's tasks get their mission, at the level of a mission.
fn holds_the_rate(set: &str) {
    let tasks = set.lines().filter(|line| !line.starts_with('#'));
    let tasks: Vec<_> = tasks.map(|line| line.split_once('\t').unwrap()).collect();
    let miss = |&(wanted, task): &(&str, &str)| {
        let Choice { level, mission, .. } = climb(task, &Bonus::new());
        let got = mission.as_deref().unwrap_or("none");
        (got != wanted || level == Level::Pack).then(|| format!("{task}: {got}, not {wanted}"))
    };
    let misses: Vec<_> = tasks.iter().filter_map(miss).collect();
    assert!(tasks.len() > 50 && misses.len() * 10 <= tasks.len(), "{misses:#?}");
}

#[test]
fn nine_in_ten_of_the_development_tasks_get_their_mission() {
    holds_the_rate(include_str!("../../../tests/roll/missions/tasks/development.tsv"));
}

#[test]
fn nine_in_ten_of_the_held_out_tasks_get_their_mission() {
    holds_the_rate(include_str!("../../../tests/roll/missions/tasks/held-out.tsv"));
}

#[test]
fn the_ten_packs_load_cleanly_and_name_only_roles_that_exist() {
    assert_eq!((PACKS.all().len(), PACKS.warnings.as_slice()), (10, [].as_slice()));
    let teams = PACKS.all().iter().flat_map(|pack| pack.roles.iter().chain(&pack.optional));
    for role in teams.chain(PACKS.bias.values().flatten()) {
        assert!(crate::builtin::roles().any(|(name, _)| name == role), "{role}");
    }
}

#[test]
fn a_cue_matches_whole_words_with_their_inflections_and_slips() {
    for task in ["Fixes it", "fixing", "FIXED", "hot-fix"] {
        assert!(finds("fix", task), "{task}");
    }
    for (cue, task) in [("stop", "stopped"), ("retry", "retries"), ("freeze", "freezing")] {
        assert!(finds(cue, task), "{task}");
    }
    for task in ["implment", "impelment", "impllement"] {
        assert!(finds("implement", task), "{task}");
    }
    for (cue, task) in
        [("fix", "prefix"), ("fix", "fixture"), ("=add", "added"), ("trial", "trail")]
    {
        assert!(!finds(cue, task), "{task}");
    }
    assert!(finds("does not", "it doesn’t") && finds("崩溃", "app崩溃了"));
}

#[test]
fn each_sign_of_the_notation_means_what_the_guide_says() {
    for (cue, yes, no) in [
        ("(red | dark blue) car", "a dark blue car", "a blue car"),
        ("big? (red)? car $", "red car", "red car park"),
        ("a _ c", "a b c", "a c"),
        ("a .. z", "a 1 2 3 4 z", "a 1 2 3 4 5 z"),
        ("^ add", "Fine. Could you please add it", "we add it"),
        ("^^ add", "please add it", "Fine. Add it"),
        ("integration !test", "integration", "integration tests"),
        ("*error", "a TypeError", "terror"),
        ("vuln*", "vulns", "invulnerable"),
        ("50# 0", "503 12ms", "5030 12ms"),
        ("@people", "two customers", "custom"),
    ] {
        assert!(finds(cue, yes) && !finds(cue, no), "{cue}");
    }
    for bad in ["", "(a", "a)", "a | | b", "@nothing", "a !", "+", &"(".repeat(5000)] {
        assert!(Lexicon::default().parse(bad).is_err(), "{bad}");
    }
}

#[test]
fn the_subject_wins_over_the_verb_and_a_denial_is_no_cue() {
    for (task, mission) in [
        ("fix the typo in the README", "docs-release"),
        ("fix the XSS", "security-hardening"),
        ("add an audit log", "feature-ship"),
        ("no new features, the importer drops rows", "bugfix"),
        ("our docker swarm deploy fails", "bugfix"),
        ("refactor the checkout page", "none"),
    ] {
        assert_eq!(mission_of(task), mission, "{task}");
    }
}

#[test]
fn a_guess_says_so_and_is_less_sure_than_any_route_that_a_cue_settles() {
    let tasks = include_str!("../../../tests/roll/missions/tasks/development.tsv").lines();
    let routes = tasks.filter_map(|line| Some(climb(line.split_once('\t')?.1, &Bonus::new())));
    let (guesses, sure): (Vec<_>, Vec<_>) =
        routes.filter(|route| route.level != Level::Free).partition(|route| route.guess);
    assert!(!guesses.is_empty() && guesses.iter().all(|route| route.confidence <= 0.4));
    assert!(sure.iter().all(|route| route.confidence >= 0.5));
}

#[test]
fn a_composite_task_is_cut_at_its_requests_and_put_in_order() {
    let parts = |task| {
        let Composite { confidence, parts } = split::decompose(&PACKS, task)?;
        let parts: Vec<_> =
            parts.iter().map(|part| format!("{}: {}", part.pack, part.task)).collect();
        Some((confidence, parts.join(" / ")))
    };
    assert_eq!(
        parts("update the README and fix the crash on save, it is urgent").unwrap(),
        (
            Confidence::Medium,
            "bugfix: fix the crash on save, it is urgent / docs: update the README".into()
        )
    );
    assert_eq!(
        parts("add CSV export and then write the release notes").unwrap(),
        (Confidence::High, "feature: add CSV export / docs: write the release notes".into())
    );
    let three = parts("research competitors, add team billing, announce it").unwrap();
    assert_eq!((three.0, three.1.matches(" / ").count()), (Confidence::High, 2));
    for one in
        ["fix the XSS", "fix the crash and add a regression test", "I save and then it crashes"]
    {
        assert_eq!(parts(one), None, "{one}");
    }
}

#[test]
fn each_conflict_pass_finds_its_own_kind() {
    let (lead, critic) = (("orchestrator", "core"), ("critic-reviewer", "core"));
    let [back, front, speed, test] =
        ["backend-engineer", "frontend-developer", "performance-engineer", "test-engineer"]
            .map(|name| (name, "engineering"));
    let (error, warning) = (ConflictLevel::Error, ConflictLevel::Warning);
    let found = |chain: &[(&str, &str)]| -> Vec<_> {
        conflict::find(chain).iter().map(|found| (found.pass, found.severity)).collect()
    };
    assert_eq!(found(&[lead, back, test, critic]), []);
    assert_eq!(found(&[lead, critic]), []);
    assert_eq!(found(&[lead, ("ux-researcher", "research"), critic]), [(Pass::Hard, error)]);
    assert_eq!(found(&[test, back, critic]), [(Pass::Sequence, warning)]);
    assert_eq!(found(&[back, test, lead, front, critic]), [(Pass::Sequence, warning)]);
    assert_eq!(found(&[lead, back, front, speed, test, critic]), [(Pass::Redundancy, warning)]);
    let coverage = ("coverage-auditor", "treatment");
    assert_eq!(
        found(&[back, back, test, coverage, lead, critic]).last(),
        Some(&(Pass::Redundancy, warning))
    );
    assert_eq!(found(&[back, front]), [(Pass::Coverage, warning), (Pass::Coverage, error)]);
    assert_eq!(
        found(&[("ui-designer", "design"), back, front, test, critic]),
        [(Pass::Coverage, warning)]
    );
}

fn sample(suggested: &str, taken: &str, confidence: f64) -> Sample {
    let (suggested_pack, pack) = (Some(suggested.into()), Some(taken.into()));
    Sample {
        run: "1".parse().unwrap(),
        route: RouteCard { suggested_pack, pack, confidence, ..RouteCard::default() },
        escalations: 0,
        rejected_verdicts: 0,
        corrections: 0,
        status: RunState::Completed,
    }
}

#[test]
fn a_pack_earns_nothing_before_five_runs_and_never_more_than_two() {
    let good = sample("docs", "docs", 0.9);
    let record = |samples: &[Sample]| records(samples).remove(0);
    let few = record(&vec![good.clone(); 4]);
    assert_eq!((few.clean, few.bonus, few.completion_rate), (None, 0.0, Some(1.0)));
    assert_eq!(record(&vec![good.clone(); 9]).bonus, 2.0);

    let mut mixed = vec![good; 6];
    (mixed[0].corrections, mixed[1].status, mixed[2].status) =
        (1, RunState::Failed, RunState::Running);
    let mixed = record(&mixed);
    assert_eq!((mixed.finished, mixed.bonus, mixed.clean.unwrap().rate), (5, 1.5, 0.6));

    let interval = wilson(8, 10);
    assert!((interval.low - 0.4902).abs() < 1e-4 && (interval.high - 0.9433).abs() < 1e-4);
}

#[test]
fn a_good_record_makes_a_pack_surer_and_gives_it_no_task_of_another() {
    let bonus = Bonus::from([("feature".to_owned(), 2.0)]);
    assert_eq!(climb("add a new export command", &bonus).confidence, 0.85);
    assert_eq!(climb("something completely novel", &bonus).level, Level::Free);
    assert_eq!(climb("add CSRF protection", &bonus).pack.unwrap(), "security");
}

#[test]
fn advice_needs_three_runs() {
    let overridden = sample("bugfix", "docs", 0.9);
    assert_eq!(advice(&vec![overridden.clone(); 2]), [""; 0]);
    assert!(advice(&vec![overridden; 3])[0].contains("Raise the cut-off"));
    let has_fault = Sample { escalations: 2, ..sample("feature", "feature", 0.5) };
    let said = advice(&vec![has_fault; 3]);
    assert!(said[0].contains("Lower the cut-off") && said[1].contains("feature pack averages"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_cue_is_refused_or_matches_inside_the_task(cue in "[ab0 ()|!?*=#^$._@修]{0,12}", task in "[ab1修İ' .]{0,12}") {
        let words = PACKS.lexicon.read(&task);
        for span in PACKS.lexicon.parse(&cue).iter().flat_map(|cue| cue.find(&words)) {
            prop_assert!(span.start < span.end && span.end <= words.len());
        }
    }

    #[test]
    fn splitting_loses_no_word_but_the_connectors(
        task in "((fix the crash|add a page|write docs|don't|修复 é|please|zebra)( and then | and |, |\\. | )){1,6}zebra",
    ) {
        if let Some(Composite { parts, .. }) = split::decompose(&PACKS, &task) {
            let kept: String = parts.iter().map(|part| part.task.as_str()).collect();
            for word in ["crash", "page", "docs", "don't", "é", "please", "zebra"] {
                prop_assert_eq!(kept.matches(word).count(), task.matches(word).count());
            }
        }
    }
}
