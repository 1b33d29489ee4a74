//! What a branch demands, from its protection and its rulesets together.
//!
//! Some tokens and plans may read neither. Then nothing is known to be demanded, and GitHub's own
//! answer to a merge is what holds it back.

use serde_json::Value;

use crate::forge::host::HostResult;
use crate::forge::host::api::{Api, escape};

pub struct Rules {
    branch: String,
    protection: Value,
    rules: Vec<Value>,
}

impl Rules {
    pub fn fetch(api: &Api, branch: &str) -> HostResult<Self> {
        let branch = branch.split('/').map(escape).collect::<Vec<_>>().join("/");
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

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
