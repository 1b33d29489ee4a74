//! Works out what each task waits for, from the file's own edges, its groups and its order.

use std::collections::{HashMap, HashSet};

use super::{List, TaskState};
use crate::backlog::graph;
use crate::ids::CardKind;

pub const NOT_IN_FILE: &str = "which is not in the file";

/// Both lists are by task. There are no circles in `waits_for`, and only tasks that become cards.
pub struct TaskOrder {
    pub waits_for: Vec<Vec<usize>>,
    /// The keys that a task names and does not wait for, and why.
    pub left_out: Vec<Vec<(String, &'static str)>>,
}

impl TaskOrder {
    pub fn new(list: &List, parallel: bool) -> Self {
        let mut order = Self::stated(list);
        let circles = graph::circles(&order.waits_for);
        for (at, others) in order.waits_for.iter_mut().enumerate() {
            let closes_circle = |other: &mut usize| {
                *other >= at && circles[at].is_some() && circles[at] == circles[*other]
            };
            for other in others.extract_if(.., closes_circle) {
                order.left_out[at]
                    .push((list.tasks[other].key.clone(), "because that would be circular"));
            }
        }
        if list.is_ordered && !parallel {
            order.chain(list);
        }
        for others in &mut order.waits_for {
            others.sort_unstable();
            others.dedup();
        }
        order
    }

    /// To wait for a group is to wait for its tasks, and they wait for whatever it does.
    fn stated(list: &List) -> Self {
        let tasks = &list.tasks;
        let mut by_key: HashMap<&str, Vec<usize>> = HashMap::new();
        for (at, task) in tasks.iter().enumerate().filter(|(_, task)| !task.key.is_empty()) {
            by_key.entry(&task.key).or_default().push(at);
        }
        let groups_of = |mut at: usize| {
            let mut groups = Vec::new();
            while let Some(parent) = tasks[at].parent.as_deref().and_then(|key| by_key.get(key))
                && !groups.contains(&parent[0])
            {
                at = parent[0];
                groups.push(at);
            }
            groups.retain(|&at| tasks[at].state == TaskState::Group);
            groups
        };
        let is_card =
            |at: &usize| matches!(tasks[*at].state, TaskState::Live | TaskState::Finished);
        let mut members = vec![Vec::new(); tasks.len()];
        for at in (0..tasks.len()).filter(is_card) {
            groups_of(at).into_iter().chain([at]).for_each(|group| members[group].push(at));
        }

        let mut order = Self {
            waits_for: vec![Vec::new(); tasks.len()],
            left_out: vec![Vec::new(); tasks.len()],
        };
        for at in (0..tasks.len()).filter(is_card) {
            let groups = groups_of(at);
            let mut seen = HashSet::new();
            for &owner in [at].iter().chain(&groups) {
                for key in tasks[owner].depends_on.iter().filter(|key| seen.insert(*key)) {
                    let Some(named) = by_key.get(key.as_str()) else {
                        order.left_out[at].push((key.clone(), NOT_IN_FILE));
                        continue;
                    };
                    // Some tools say that a task blocks its own group, or the other way round.
                    let is_inside = |other: usize| {
                        groups.contains(&other) || owner != at && groups_of(other).contains(&owner)
                    };
                    for &other in named.iter().filter(|&&other| !is_inside(other)) {
                        order.waits_for[at].extend(&members[other]);
                        if members[other].is_empty() {
                            order.left_out[at]
                                .push((key.clone(), "which is dropped or has no tasks"));
                        }
                    }
                }
            }
        }
        order
    }

    /// Each stage waits for the one before it. Finished tasks are passed over, or the task after
    /// one would start ahead of the unfinished task before it. What the file states comes first.
    fn chain(&mut self, list: &List) {
        let mut chained = self.waits_for.clone();
        let (mut previous, mut current, mut stage) = (Vec::new(), Vec::new(), None);
        for (at, task) in list.tasks.iter().enumerate() {
            if task.state == TaskState::Live && task.kind != Some(CardKind::Idea) {
                if task.stage.is_none() || task.stage != stage {
                    previous = std::mem::take(&mut current);
                    stage.clone_from(&task.stage);
                }
                chained[at].extend(&previous);
                current.push(at);
            }
        }
        let circles = graph::circles(&chained);
        for (at, others) in chained.into_iter().enumerate() {
            let is_safe = |other: &usize| circles[at].is_none() || circles[at] != circles[*other];
            self.waits_for[at].extend(others.into_iter().filter(is_safe));
        }
    }
}
