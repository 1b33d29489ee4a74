//! Routing in the folder where the owner stands.
//!
//! It works in any folder. A repository adds a ledger, which remembers the routes and the verdicts.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::packet::{self, Packet, PacketReview, PacketType};
use super::{Decision, Router, calibration};
use crate::backlog::{self, Backlog};
use crate::files;
use crate::ids::CardId;
use crate::ledger::About;
use crate::ledger::event::Event;
use crate::mission::Runs;
use crate::workspace::{Workspace, find_home};

const PACKETS: &str = ".roll/packets";

pub struct RoutingSession {
    root: Option<PathBuf>,
    runs: Option<Runs>,
    /// What went wrong without spoiling the decision, such as a ledger that a sandbox hides.
    pub problems: Vec<anyhow::Error>,
}

/// A packet or a card, with the last verdict on it applied.
pub struct LoadedPacket {
    pub packet: Packet,
    pub review: Option<PacketReview>,
    /// The file beside which its verdicts are kept.
    pub file: PathBuf,
}

impl RoutingSession {
    /// `root` is the project, if there is one.
    pub fn open(root: Option<PathBuf>) -> Self {
        let mut session = Self { root, runs: None, problems: Vec::new() };
        let open = |root: &PathBuf| {
            Runs::open(&Workspace::open_without_policy(root, find_home()?)?.into())
        };
        let opened = session.root.as_ref().filter(|root| root.join(".git").exists()).map(open);
        session.runs = opened.and_then(|runs| session.unless_failed(runs));
        session
    }

    /// A router that knows how past runs went, unless calibration is off.
    pub fn load_router(&mut self) -> Result<Router> {
        let mut router = Router::load(self.root.as_deref())?;
        let runs = self.runs.as_ref().filter(|_| calibration::is_on());
        let samples = runs.map(calibration::load_samples);
        if let Some(samples) = samples.and_then(|samples| self.unless_failed(samples)) {
            router.bonus = calibration::bonus(&samples);
        }
        Ok(router)
    }

    pub fn record(&mut self, decision: &Decision) {
        self.append(Event::Routed { route: decision.card().into() });
    }

    /// Reads a file or a card's id. A file wins over a card of the same name.
    pub fn load_packet(&self, named: &Path) -> Result<LoadedPacket> {
        let (mut packet, file) = self.find_packet(named)?;
        let review = PacketReview::load(&file)?;
        if let Some(review) = &review {
            packet.apply(review);
        }
        Ok(LoadedPacket { packet, review, file })
    }

    fn find_packet(&self, named: &Path) -> Result<(Packet, PathBuf)> {
        let id = named.to_str().filter(|_| !named.exists()).map(CardId::from_typed);
        let (Some(Ok(id)), Some(root)) = (id, &self.root) else {
            return Ok((Packet::load(named)?, named.to_owned()));
        };
        let cards = Backlog::load(root)?;
        let row = cards.require(&id)?;
        let file = match backlog::find_spec(root, row)? {
            Some(spec) => root.join(spec),
            None => root.join(PACKETS).join(id.as_str()),
        };
        Ok((Packet::of_card(&backlog::load_brief(root, row)?), file))
    }

    /// The packet's inputs that are neither here, nor in the project, nor beside the packet.
    pub fn missing_inputs(&self, loaded: &LoadedPacket) -> Vec<String> {
        let folders = [Some(Path::new(".")), self.root.as_deref(), loaded.file.parent()];
        loaded.packet.missing_inputs(&folders.into_iter().flatten().collect::<Vec<_>>())
    }

    /// Writes an empty packet, and returns its id and its file.
    pub fn create_packet(
        &self,
        kind: PacketType,
        title: Option<&str>,
    ) -> Result<(String, PathBuf)> {
        let folder = self.root.clone().map_or_else(std::env::current_dir, Ok)?.join(PACKETS);
        files::create_folder(&folder)?;
        let today = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::system()).date();
        packet::create(&folder, kind, title, today)
    }

    /// Saves a verdict beside its packet and in the ledger, and returns its file.
    pub fn save_review(&mut self, named: &Path, review: &PacketReview) -> Result<PathBuf> {
        let path = review.save(&self.find_packet(named)?.1)?;
        let packet = if named.exists() {
            let file = named.canonicalize()?;
            let inside = self.root.as_ref().and_then(|root| file.strip_prefix(root).ok());
            inside.unwrap_or(&file).to_string_lossy().into_owned()
        } else {
            named.to_string_lossy().to_uppercase()
        };
        self.append(Event::PacketReviewed { packet, verdict: review.verdict.name().to_owned() });
        Ok(path)
    }

    fn append(&mut self, event: Event) {
        let appended = self.runs.as_ref().map(|runs| runs.ledger.append(About::Loop, event));
        self.problems.extend(appended.and_then(Result::err));
    }

    fn unless_failed<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.problems.push(error)).ok()
    }
}
