//! Tries confinement: a real child makes a read and a write that must succeed, and one of each
//! that must not.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Doctor;
use crate::files;
use crate::lang::msg;
use crate::process::{self, Bounds, Child, Confinement, Secrets, Stop};
use crate::project::finding::{HealthCheck, HealthFinding};

const GO_WITHOUT: &str =
    "to run without that protection, set `sandbox: {mode: off}` in .roll/policy.yaml";

impl Doctor {
    pub(super) fn confinement(&self) -> HealthFinding {
        let check = HealthCheck("confinement");
        if self.is_sandbox_off() {
            let warning =
                check.warning("it is off, so agents and tests can read and write wherever you can");
            return warning.fix("remove `sandbox.mode` from .roll/policy.yaml");
        }
        let Some(Confinement { name, gap }) = Confinement::available() else {
            return check
                .fault("this system has none (Linux needs Landlock, 5.13 or later)", GO_WITHOUT);
        };
        match (try_bounds(), gap) {
            (Err(error), _) => check.failed(&error, GO_WITHOUT),
            (Ok(()), Some(gap)) => {
                check.warning(msg!("{name} is in force, but {gap}")).fix("upgrade the kernel")
            }
            (Ok(()), None) => check.ok(msg!(
                "{name} allowed a read and a write inside its bounds, and refused both outside"
            )),
        }
    }
}

fn try_bounds() -> Result<()> {
    let [tmp, inside, outside] =
        [process::private_tmp()?, process::private_tmp()?, process::private_tmp()?];
    let outside = outside.path().canonicalize()?;
    let [open, closed, denied] = ["open", "closed", "denied"].map(|name| outside.join(name));
    files::overwrite(&open, b"open")?;
    files::overwrite(&closed, b"closed")?;
    // What is allowed comes last, so it also shows that the rest was tried.
    let script =
        r#"(echo x > "$1/denied"); read a < "$1/closed"; read b < "$1/open"; echo "$a$b" > seen"#;
    let child = Child {
        argv: vec!["/bin/sh".into(), "-c".into(), script.into(), "sh".into(), outside.into()],
        dir: inside.path(),
        env: Vec::new(),
        input: Vec::new(),
        tmp: tmp.path(),
        withheld: &[],
        bounds: Some(Bounds {
            write: vec![inside.path().to_owned()],
            closed: vec![closed],
            read: Vec::new(),
        }),
        timeout: Duration::from_mins(1),
        silence: None,
        log: &tmp.path().join("log"),
        secrets: &Secrets::among([])?,
        stop: &Stop::default(),
        keepers: None,
    };
    child.run()?;
    ensure!(
        !denied.try_exists()?,
        msg!("a confined program wrote {}, which is outside its bounds", denied.display())
    );
    let seen = files::if_present(std::fs::read_to_string(inside.path().join("seen")))?;
    let seen = seen.context("a confined program could not write its own folder")?;
    ensure!(!seen.contains("closed"), "a confined program read a file that was closed to it");
    ensure!(seen.contains("open"), "a confined program could not read a file that was open to it");
    Ok(())
}
