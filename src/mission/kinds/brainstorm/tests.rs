use super::graph::Graph;
use super::render;
use super::request::{BrainstormRequest, EvidenceMode};
use crate::lang::Message;

const MECHANICS: (&str, &str) = ("mechanics-analyst", "mechanics-map");
const CHALLENGES: (&str, &str) = ("contrarian-analyst", "challenge-set");
const REBUTTALS: (&str, &str) = ("normalizer", "rebuttal-set");
const SYNTHESIS: (&str, &str) = ("synthesizer", "synthesis-report");

/// Three atoms, of which the first is retracted and the second narrowed.
fn disputed() -> Graph {
    let mut graph =
        Graph { request: BrainstormRequest::about("Lending tools"), ..Graph::default() };
    graph.request.breadth = 1;
    for ((role, produces), artifact) in [
        (
            MECHANICS,
            "## Loops\n- Ask, lend\n  - return\n- Rate\n## Dependencies\n- [constraint] A shed",
        ),
        (CHALLENGES, "## Challenges\n- [ME-1, premature] Who asks?\n- [me-2, Out of scope] All?"),
        (
            REBUTTALS,
            r#"{"rebuttals": ["[C1, retract] Nobody", {"on": "C2", "answer": "narrow", "text": "Rate drills"}]}"#,
        ),
    ] {
        assert_eq!(graph.take(role, produces, artifact), [""; 0]);
    }
    graph
}

#[test]
fn an_artifact_that_breaks_a_rule_is_told_which() {
    let judge = ("judge", "judge-report");
    for ((role, produces), artifact, problem) in [
        (MECHANICS, "## Loops\n- [wedge] Start small", "is a claim of wedge"),
        (MECHANICS, "## Loops\n- Beat the Competitors", "it says \"competitor\""),
        (MECHANICS, "## Loops\n- [speculative, high] Maybe", "one of the tags low"),
        (("market-scout", "scout-finding"), "## Statements\n- [grounded, low] One", "3 to 12"),
        (CHALLENGES, "## Challenges\n- [ME-9, premature] No", "ME-9, which is no atom"),
        (CHALLENGES, "## Challenges\n- [ME-3, premature, context-analyst] No", "may not challenge"),
        (CHALLENGES, "## Challenges\n- [ME-3, silly] No", "one of the tags out_of_scope"),
        (CHALLENGES, "## Challenges\n- [ME-3, premature] We should wait", "\"we should\""),
        (REBUTTALS, "## Rebuttals\n- [C7, defend] Yes", "names no challenge"),
        (SYNTHESIS, "## Advancing directions\n- [ME-1, ME-2] Go", "ME-1, which was retracted"),
        (SYNTHESIS, "## Advancing directions\n- [ME-2, ME-2] Go", "two or more atoms"),
        (SYNTHESIS, "## Advancing directions\n- [ME-2, ME-3] A\n- [ME-2, ME-3] B", "exactly 1"),
        (judge, "## Disposition\n- [revise_expand] More", "the directions to revise"),
    ] {
        let problems = Message::join(disputed().take(role, produces, artifact), "\n");
        assert!(problems.contains(problem), "{artifact}: {problems}");
    }
}

#[test]
fn the_topic_lifts_a_ban_and_strict_evidence_wants_grounds() {
    let mut graph =
        Graph { request: BrainstormRequest::about("Pricing a shed"), ..Graph::default() };
    assert_eq!(graph.take(MECHANICS.0, MECHANICS.1, "## Loops\n- Pricing repeats"), [""; 0]);
    graph.request.evidence_mode = EvidenceMode::Strict;
    let claims = "## Loops\n- Bare\n- [mixed, low] Half\n- [grounded, high] Seen";
    assert_eq!(graph.take(MECHANICS.0, MECHANICS.1, claims).len(), 2);
    assert_eq!(graph.atoms.len(), 2);
}

#[test]
fn a_rendered_claim_cites_its_atom_and_reads_as_the_dispute_left_it() {
    insta::assert_snapshot!(render::documents(&disputed()), @r"
    ## System Sketch (mechanics-analyst)

    ### Loops

    - Narrowed: Rate drills [ME-2]

    ### Dependencies

    - A shed [ME-3]

    ## Cross-Exam Transcript

    Challenges: 2. Answers: defend 0, narrow 1, retract 1, unresolved 0, none 0.

    ### Challenges

    - C1, contrarian-analyst on [ME-1], premature: Who asks?
      - retract: Nobody
    - C2, contrarian-analyst on [ME-2], out_of_scope: All?
      - narrow: Rate drills
    ");
}
