//! What a branch demands, from its protection and its rulesets together.
//!
//! Some tokens and plans may read neither. Then nothing is known to be demanded, and GitHub's own
//! answer to a merge is what holds it back.

use serde_json::Value;

use crate::forge::host::HostResult;
use crate::forge::host::api::{Api, escape};
use crate::lang::Message;

pub struct BranchRules {
    branch: String,
    protection: Value,
    rules: Vec<Value>,
}

impl BranchRules {
    pub fn fetch(api: &Api, branch: &str) -> HostResult<Self> {
        let branch = escape_branch(branch);
        let protection = api
            .get_if_visible::<Value>(&format!("/branches/{branch}"))?
            .map_or(Value::Null, |found| found["protection"].clone());
        let rules = api.list_if_visible(&format!("/rules/branches/{branch}"), None)?;
        Ok(Self { branch, protection, rules: rules.into_iter().flatten().collect() })
    }

    pub fn required_checks(&self) -> Vec<String> {
        let classic = &self.protection["required_status_checks"];
        let is_enforced = classic["enforcement_level"] != "off";
        let classic = items(&classic["contexts"]).chain(items(&classic["checks"]));
        let ruled = self
            .parameters("required_status_checks")
            .flat_map(|rule| items(&rule["required_status_checks"]));
        let mut names: Vec<String> = (classic.filter(|_| is_enforced).chain(ruled))
            .filter_map(|check| check.get("context").unwrap_or(check).as_str())
            .map(str::to_owned)
            .collect();
        names.sort();
        names.dedup();
        names
    }

    /// Only administrators may read the protection's count, and they are also the ones whom GitHub
    /// would let merge without it.
    pub fn fetch_required_approvals(&self, api: &Api) -> HostResult<u64> {
        let mut classic = None::<Value>;
        if self.protection["enabled"] == true {
            classic = api.get_if_visible(&format!("/branches/{}/protection", self.branch))?;
        }
        let classic = classic.as_ref().map(|found| &found["required_pull_request_reviews"]);
        let counts = (self.parameters("pull_request").chain(classic))
            .filter_map(|rule| rule["required_approving_review_count"].as_u64());
        Ok(counts.max().unwrap_or(0))
    }

    pub fn has_queue(&self) -> bool {
        self.parameters("merge_queue").next().is_some()
    }

    /// The merge methods that every ruleset allows.
    pub fn methods(&self) -> Vec<&'static str> {
        let allows = |method: &&str| {
            let mut lists = (self.parameters("pull_request"))
                .filter_map(|rule| rule["allowed_merge_methods"].as_array());
            lists.all(|allowed| allowed.iter().any(|name| name == method))
        };
        ["squash", "merge", "rebase"].into_iter().filter(allows).collect()
    }

    fn parameters(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.rules.iter().filter(move |rule| rule["type"] == kind).map(|rule| &rule["parameters"])
    }
}

/// What a ruleset has against a new branch of this name, unless this token may bypass that ruleset.
pub fn find_against_creating(api: &Api, branch: &str) -> HostResult<Option<Message>> {
    let path = format!("/rules/branches/{}", escape_branch(branch));
    let rules: Option<Vec<Value>> = api.list_if_visible(&path, None)?;
    for rule in rules.iter().flatten() {
        let why = match rule["type"].as_str() {
            Some("creation") => "a ruleset restricts creating it",
            Some("branch_name_pattern") if breaks(&rule["parameters"], branch) => {
                "a ruleset does not allow its name"
            }
            _ => continue,
        };
        let ruleset: Option<Value> = match rule["ruleset_id"].as_u64() {
            Some(id) => api.get_if_visible(&format!("/rulesets/{id}"))?,
            None => None,
        };
        let bypass = ruleset.as_ref().and_then(|it| it["current_user_can_bypass"].as_str());
        if !matches!(bypass, Some("always" | "exempt")) {
            return Ok(Some(why.into()));
        }
    }
    Ok(None)
}

/// Whether `name` surely breaks a rule that has a pattern.
fn breaks(rule: &Value, name: &str) -> bool {
    let pattern = rule["pattern"].as_str().unwrap_or_default();
    let matches = match rule["operator"].as_str() {
        Some("starts_with") => name.starts_with(pattern),
        Some("ends_with") => name.ends_with(pattern),
        Some("contains") => name.contains(pattern),
        Some("regex") if let Ok(pattern) = regex::Regex::new(pattern) => pattern.is_match(name),
        _ => return false,
    };
    matches == (rule["negate"] == true)
}

fn escape_branch(branch: &str) -> String {
    branch.split('/').map(escape).collect::<Vec<_>>().join("/")
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
