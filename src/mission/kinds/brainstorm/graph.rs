//! The truth of a brainstorm: atoms, the disputes over them, and the directions that rest on them.
//!
//! Roll makes the atoms from the analysts' own items, so none can lose or change its source. The
//! graph is read afresh from the artifacts each time. Reading one gives the problems that refuse
//! it, and an item with a problem never enters the graph.

use serde::Serialize;

use super::request::{BrainstormRequest, GRADES};
use super::voice::{CONTRARIAN, VOICES, Voice, says};
use crate::lang::{Message, msg};
use crate::mission::artifact::entries::{TaggedItem, section};
use crate::mission::artifact::verdict::{self, ArtifactVerdict, VerdictReading};

/// After this many revisions the judge must accept or reject.
pub const MOST_LOOPS: u32 = 3;

const LEVELS: [&str; 3] = ["high", "medium", "low"];
const OBJECTIONS: [&str; 6] = [
    "out_of_scope",
    "unsupported",
    "premature",
    "mechanically_blocked",
    "market_invisible",
    "user_misaligned",
];
pub const ANSWERS: [&str; 4] = ["defend", "narrow", "retract", "unresolved"];
const DISPOSITIONS: [&str; 4] = ["accept", "revise_expand", "revise_synthesize", "reject"];
const READINESS: [&str; 3] = ["ready_to_advance", "needs_incubation", "not_active_now"];
const ACTIONS: [&str; 3] = ["build_now", "hold_for_followon", "archive_but_retain"];
const SHAPE: [&str; 5] = ["target user", "mechanism", "feature", "core loop", "smallest proof"];

#[derive(Debug, Default, Serialize)]
pub struct Graph {
    pub request: BrainstormRequest,
    pub atoms: Vec<Atom>,
    pub challenges: Vec<Challenge>,
    pub directions: Vec<Direction>,
    pub judgement: Option<Ruling>,
}

#[derive(Debug, Serialize)]
pub struct Atom {
    pub id: String,
    pub text: String,
    pub claim_kind: &'static str,
    pub grade: Option<&'static str>,
    pub confidence: Option<&'static str>,
    pub source_role: String,
    pub source_artifact_type: String,
    pub allowed_challengers: Vec<&'static str>,
}

#[derive(Debug, Serialize)]
pub struct Challenge {
    pub id: String,
    pub atom: String,
    pub challenger: &'static str,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub text: String,
    pub answer: Option<&'static str>,
    pub note: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Direction {
    pub id: String,
    pub text: String,
    pub atoms: Vec<String>,
    pub incubating: bool,
    pub concept: Option<String>,
    pub readiness: Option<&'static str>,
    pub action: Option<&'static str>,
}

#[derive(Debug, Serialize)]
pub struct Ruling {
    pub disposition: &'static str,
    pub targets: Vec<String>,
    pub reasons: String,
}

type Problem = Message;

fn pick(line: &TaggedItem, words: &[&'static str]) -> Result<&'static str, Problem> {
    let problem = || msg!("{} needs one of the tags {}", line.quote(), words.join(", "));
    line.tag(words.iter().copied()).ok_or_else(problem)
}

/// The tags that look like ids, as `UV-2` and `D1` do.
fn ids(line: &TaggedItem) -> impl Iterator<Item = String> {
    let ids = line.tags.iter().filter(|tag| tag.ends_with(|c: char| c.is_ascii_digit()));
    ids.map(|id| id.to_uppercase())
}

impl Graph {
    pub fn atom(&self, id: &str) -> Option<&Atom> {
        self.atoms.iter().find(|atom| atom.id == id)
    }

    /// The challenge to an atom that was answered so.
    pub fn answered(&self, atom: &str, answer: &str) -> Option<&Challenge> {
        self.challenges.iter().rfind(|it| it.atom == atom && it.answer == Some(answer))
    }

    /// Adds an artifact of the type `produces`, and returns what is wrong with it.
    pub fn take(&mut self, role: &str, produces: &str, artifact: &str) -> Vec<Problem> {
        let voice = Voice::of(role);
        let banned = voice.into_iter().flat_map(|voice| voice.banned(&self.request.topic));
        let mut problems: Vec<Problem> = (banned.filter(|phrase| says(artifact, phrase)))
            .map(|phrase| msg!("it says \"{phrase}\", which {role} may not say"))
            .collect();
        let mut each =
            |graph: &mut Self, name, take: &dyn Fn(&mut Self, &TaggedItem) -> Result<(), _>| {
                let lines = section(artifact, name);
                let wrong = lines.iter().filter_map(|line| take(graph, line).err());
                problems.extend(wrong.map(|problem: Problem| msg!("in `{name}`, {problem}")));
                lines.len()
            };
        let mut whole = Vec::new();
        match (produces, voice) {
            ("challenge-set", _) => drop(each(self, "challenges", &Self::challenge)),
            ("provenance-atoms", _) => {
                for name in ["atoms", "conflicts"] {
                    each(self, name, &|graph, line| graph.cited(line).map(drop));
                }
            }
            ("rebuttal-set", _) => {
                each(self, "rebuttals", &Self::rebut);
                let open = self.challenges.iter().filter(|it| it.answer.is_none());
                whole.extend(open.map(|it| msg!("the challenge {} has no answer", it.id)));
            }
            ("synthesis-report", _) => {
                let found = each(self, "advancing-directions", &|it, line| it.direct(line, false));
                let breadth = self.request.breadth;
                if found != breadth {
                    whole.push(msg!("{found} directions advance, and exactly {breadth} must"));
                }
                if self.request.novelty_bias == "high"
                    && each(self, "incubating-directions", &|it, line| it.direct(line, true)) != 1
                {
                    whole.push(msg!("`incubating-directions` must list one direction"));
                }
            }
            ("expanded-concept", _) => {
                each(self, "product-shape", &Self::expand);
                let bare = self.directions.iter().filter(|it| it.concept.is_none());
                whole.extend(bare.map(|it| msg!("the direction {} has no shape", it.id)));
            }
            ("judge-report", _) => {
                each(self, "per-direction", &Self::rate);
                whole.extend(self.judge(artifact).err());
                let bare = self.directions.iter().filter(|it| it.readiness.is_none());
                whole.extend(bare.map(|it| msg!("the direction {} is not judged", it.id)));
            }
            (_, Some(voice)) => {
                for (name, usual) in &voice.sections {
                    let usual = usual.as_str().unwrap_or_default();
                    let claim = |graph: &mut Self, line: &TaggedItem| {
                        graph.claim(voice, (role, produces), usual, line)
                    };
                    let found = each(self, name, &claim);
                    if name == "statements" && !(3..=12).contains(&found) {
                        whole.push(msg!("there are {found} statements, and 3 to 12 may be"));
                    }
                }
            }
            (_, None) => {}
        }
        problems.extend(whole);
        problems
    }

    fn claim(
        &mut self,
        voice: &'static Voice,
        (role, produces): (&str, &str),
        usual: &'static str,
        line: &TaggedItem,
    ) -> Result<(), Problem> {
        let (quote, kinds) = (line.quote(), voice.kinds.iter().map(String::as_str));
        let known = VOICES.iter().flat_map(|other| &other.kinds).map(String::as_str);
        if let Some(kind) = line.tag(known.filter(|kind| !kinds.clone().any(|own| own == *kind))) {
            let own = voice.kinds.join(", ");
            return Err(msg!("{quote} is a claim of {kind}, and {role} may claim only {own}"));
        }
        if line.text.is_empty() {
            return Err(msg!("an item has no text"));
        }
        if usual == "category_frame" && line.text.matches(". ").count() > 0 {
            return Err(msg!("{quote} is more than one sentence"));
        }
        if usual == "friction" && !says(&line.tags.join(" "), "severity") {
            return Err(msg!("{quote} needs a tag such as `severity high`"));
        }
        // An analyst may leave a claim ungraded, unless only grounded ones are allowed.
        let mode = self.request.evidence_mode;
        let must_grade = voice.prefix.is_none() || mode.allows("mixed").is_empty();
        let grade = if must_grade { Some(pick(line, &GRADES)?) } else { line.tag(GRADES) };
        let allowed = grade.map(|grade| mode.allows(grade));
        let confidence = match allowed {
            Some([]) => return Err(msg!("{quote} is not grounded, and the evidence is strict")),
            Some(allowed) => Some(pick(line, allowed)?),
            None => line.tag(LEVELS),
        };
        let scout = || role.trim_end_matches("-scout").to_uppercase();
        let number = self.atoms.iter().filter(|atom| atom.source_role == role).count() + 1;
        self.atoms.push(Atom {
            id: format!("{}-{number}", voice.prefix.clone().unwrap_or_else(scout)),
            text: line.text.clone(),
            claim_kind: line.tag(kinds).unwrap_or(usual),
            grade,
            confidence,
            source_role: role.to_owned(),
            source_artifact_type: produces.to_owned(),
            allowed_challengers: voice.challengers(),
        });
        Ok(())
    }

    fn cited(&self, line: &TaggedItem) -> Result<Vec<&Atom>, Problem> {
        let mut atoms: Vec<&Atom> = Vec::new();
        let is_own_id = |id: &String| id.starts_with(['C', 'D']) && !id.contains('-');
        for id in ids(line).filter(|id| !is_own_id(id)) {
            let unknown = || msg!("{} cites {id}, which is no atom", line.quote());
            let atom = self.atom(&id).ok_or_else(unknown)?;
            atoms.retain(|earlier| earlier.id != id);
            atoms.push(atom);
        }
        Ok(atoms)
    }

    fn challenge(&mut self, line: &TaggedItem) -> Result<(), Problem> {
        let [atom] = self.cited(line)?[..] else {
            return Err(msg!("{} must be tagged with the id of one atom", line.quote()));
        };
        let challenger = line.tag(VOICES.iter().map(|it| it.role.as_str())).unwrap_or(CONTRARIAN);
        if !atom.allowed_challengers.contains(&challenger) {
            return Err(msg!("{challenger} may not challenge {}", atom.id));
        }
        let challenge = Challenge {
            id: format!("C{}", self.challenges.len() + 1),
            atom: atom.id.clone(),
            challenger,
            kind: pick(line, &OBJECTIONS)?,
            text: line.text.clone(),
            answer: None,
            note: None,
        };
        self.challenges.push(challenge);
        Ok(())
    }

    fn rebut(&mut self, line: &TaggedItem) -> Result<(), Problem> {
        let answer = pick(line, &ANSWERS)?;
        let challenge = self.challenges.iter_mut().find(|it| ids(line).any(|id| id == it.id));
        let challenge = challenge.ok_or_else(|| msg!("{} names no challenge", line.quote()))?;
        if challenge.answer.is_some() || line.text.is_empty() {
            return Err(msg!("{} needs one answer, with a note", challenge.id));
        }
        (challenge.answer, challenge.note) = (Some(answer), Some(line.text.clone()));
        Ok(())
    }

    fn direct(&mut self, line: &TaggedItem, incubating: bool) -> Result<(), Problem> {
        let atoms: Vec<String> = self.cited(line)?.iter().map(|atom| atom.id.clone()).collect();
        if let Some(gone) = atoms.iter().find(|atom| self.answered(atom, "retract").is_some()) {
            return Err(msg!("{} cites {gone}, which was retracted", line.quote()));
        }
        if atoms.len() < 2 {
            return Err(msg!("{} must be tagged with two or more atoms", line.quote()));
        }
        let (id, text) = (format!("D{}", self.directions.len() + 1), line.text.clone());
        self.directions.push(Direction { id, text, atoms, incubating, ..Direction::default() });
        Ok(())
    }

    fn direction(&mut self, line: &TaggedItem) -> Result<&mut Direction, Problem> {
        let named = self.directions.iter_mut().find(|it| ids(line).any(|id| id == it.id));
        named.ok_or_else(|| msg!("{} is not tagged with a direction's id", line.quote()))
    }

    fn expand(&mut self, line: &TaggedItem) -> Result<(), Problem> {
        let direction = self.direction(line)?;
        if let Some(part) = SHAPE.iter().find(|part| !says(&line.text, part)) {
            return Err(msg!("{} does not give its {part}", direction.id));
        }
        direction.concept = Some(line.text.clone());
        Ok(())
    }

    fn rate(&mut self, line: &TaggedItem) -> Result<(), Problem> {
        let (readiness, action) = (pick(line, &READINESS)?, pick(line, &ACTIONS)?);
        let direction = self.direction(line)?;
        (direction.readiness, direction.action) = (Some(readiness), Some(action));
        Ok(())
    }

    fn judge(&mut self, artifact: &str) -> Result<(), Problem> {
        let Ok([mut line]) = <[TaggedItem; 1]>::try_from(section(artifact, "disposition")) else {
            return Err(msg!("`disposition` must have one item"));
        };
        if line.tags.is_empty() {
            line.tags.extend(line.text.split([' ', ':', '.', ',']).next().map(str::to_owned));
        }
        let disposition = pick(&line, &DISPOSITIONS)?;
        let withholds_yes = !matches!(
            verdict::read(&line.text),
            VerdictReading::Silent | VerdictReading::Stated(ArtifactVerdict::Accept)
        );
        if disposition == "accept" && withholds_yes {
            return Err(msg!("`disposition` must say `accept` alone, or ask for a revision"));
        }
        let targets: Vec<String> = ids(&line).collect();
        let is_known = |id: &String| self.directions.iter().any(|it| it.id == *id);
        if disposition.starts_with("revise")
            && (targets.is_empty() || !targets.iter().all(is_known))
        {
            return Err(msg!("{disposition} must be tagged with the directions to revise"));
        }
        let reasons: Vec<_> = section(artifact, "reasons").into_iter().map(|it| it.text).collect();
        self.judgement = Some(Ruling { disposition, targets, reasons: reasons.join(" ") });
        Ok(())
    }
}
