//! Any program: the prompt on standard input, the answer on standard output.

use anyhow::Result;

use super::adapter::{Adapter, Resumes};
use super::seen::activity;
use super::{Agent, Launch, Request};

pub(super) const ADAPTER: Adapter = Adapter {
    name: crate::config::agents::COMMAND,
    program: "",
    vendor: None,
    install: "give it a `command` in agents.yaml",
    login: "run its command by hand to see what it needs",
    state: |_| Vec::new(),
    launch,
    resumes: Resumes::Never,
    event: None,
    stderr: |_, line| activity(line),
    probe: |_| None,
};

fn launch(agent: &Agent, _: &Request, launch: &mut Launch) -> Result<()> {
    launch.args(&agent.args);
    if let Some(model) = &agent.model {
        launch.set("ROLL_MODEL", model);
    }
    launch.streams = false;
    Ok(())
}
