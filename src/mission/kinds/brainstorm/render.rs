//! Writes a brainstorm out as Markdown.
//!
//! Both layers are drawn from the graph and from nothing else, so every claim carries the id of
//! its atom and the tallies cannot differ from the transcript. The steps are shown the truth,
//! and never the documents.

use super::graph::{ANSWERS, Atom, Challenge, Direction, Graph};
use super::voice::{CONTRARIAN, Voice};

fn part(heading: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: String = lines.into_iter().map(|line| format!("- {line}\n")).collect();
    if lines.is_empty() { lines } else { format!("{heading}\n\n{lines}\n") }
}

/// What is left of a claim after the dispute.
fn standing(graph: &Graph, atom: &Atom) -> String {
    let answered = |answer| graph.answered(&atom.id, answer);
    match (answered("retract"), answered("narrow"), answered("unresolved")) {
        (Some(_), ..) => format!("Retracted: {}", atom.text),
        (None, Some(Challenge { note: Some(note), .. }), None) => format!("Narrowed: {note}"),
        (None, _, Some(_)) => format!("In dispute: {}", atom.text),
        (None, ..) => atom.text.clone(),
    }
}

fn atoms(graph: &Graph) -> String {
    let line = |atom: &Atom| {
        let tags = [Some(atom.id.as_str()), Some(atom.claim_kind), atom.grade, atom.confidence];
        let tags: Vec<_> = tags.into_iter().flatten().collect();
        format!("[{}] {}", tags.join(", "), standing(graph, atom))
    };
    part("## Atoms", graph.atoms.iter().map(line))
}

fn exchange(challenge: &Challenge) -> String {
    let Challenge { id, atom, challenger, kind, text, answer, note } = challenge;
    let answer = answer.zip(note.as_ref()).map(|(answer, note)| format!("\n  - {answer}: {note}"));
    format!("{id}, {challenger} on [{atom}], {kind}: {text}{}", answer.unwrap_or_default())
}

fn disputes(graph: &Graph) -> String {
    part("## Challenges", graph.challenges.iter().map(exchange))
}

fn directions(graph: &Graph) -> String {
    let line = |direction: &Direction| {
        let Direction { id, text, atoms, .. } = direction;
        let rating = [direction.incubating.then_some("incubating"), direction.readiness];
        let rating: Vec<_> = rating.into_iter().chain([direction.action]).flatten().collect();
        let below = direction.concept.iter().cloned().chain([rating.join(", ")]);
        let below = below.filter(|it| !it.is_empty()).map(|it| format!("\n  - {it}"));
        format!("{id}: {text} [{}]{}", atoms.join(", "), below.collect::<String>())
    };
    part("## Directions", graph.directions.iter().map(line))
}

pub fn truth(graph: &Graph) -> String {
    let judgement = graph.judgement.iter().map(|it| format!("{}: {}", it.disposition, it.reasons));
    [atoms(graph), disputes(graph), directions(graph), part("## Judgement", judgement)].concat()
}

/// A document for each voice that has finished, and the transcript.
pub fn documents(graph: &Graph) -> String {
    let cite = |atom: &Atom| format!("{} [{}]", standing(graph, atom), atom.id);
    let ended = |atom: &Atom, answer| graph.answered(&atom.id, answer).is_some();
    let mut page = String::new();
    for own in graph.atoms.chunk_by(|a, b| a.source_role == b.source_role) {
        let role = &own[0].source_role;
        let Some(Voice { format, .. }) = Voice::of(role) else { continue };
        let is_apart = |atom: &&Atom| {
            ended(atom, "retract") || format.disputed.is_some() && ended(atom, "unresolved")
        };
        page += &format!("## {} ({role})\n\n", format.title);
        for (heading, kinds) in format.parts.iter().filter_map(|part| part.split_first()) {
            let fits = |atom: &&Atom| !is_apart(atom) && kinds.iter().any(|k| k == atom.claim_kind);
            page += &part(&format!("### {heading}"), own.iter().filter(fits).map(cite));
        }
        if let Some(heading) = &format.disputed {
            page += &part(&format!("### {heading}"), own.iter().filter(is_apart).map(cite));
        }
    }
    if let Some(Voice { format, .. }) =
        Voice::of(CONTRARIAN).filter(|_| !graph.challenges.is_empty())
    {
        let all = || graph.challenges.iter();
        let count = |answer| all().filter(|it| it.answer == answer).count();
        let tally = ANSWERS.map(|answer| format!("{answer} {}", count(Some(answer)))).join(", ");
        let assumed = graph.atoms.iter().filter(|atom| {
            all().all(|it| it.atom != atom.id)
                && graph.directions.iter().any(|it| it.atoms.contains(&atom.id))
        });
        let unproven = all().filter(|it| matches!(it.answer, None | Some("unresolved")));
        page += &format!("## {}\n\n", format.title);
        page +=
            &format!("Challenges: {}. Answers: {tally}, none {}.\n\n", all().len(), count(None));
        page += &part("### Challenges", all().map(exchange));
        page += &part("### Assumptions that nobody tested", assumed.map(cite));
        page +=
            &part("### Burden of proof", unproven.map(|it| format!("{} [{}]", it.text, it.atom)));
    }
    page
}
