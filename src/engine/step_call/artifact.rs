//! Finds the artifact that comes with a step's hand-back, however its agent was able to give it.

use std::fs;
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use crate::files::{self, MIB};
use crate::lang::msg;
use crate::role::hand_back::{self, Problem};
use crate::slot::Slot;
use crate::text;

/// Where in its slot an agent is told to write its artifact.
pub const USUAL_PATH: &str = "ROLL-ARTIFACT.md";

const LARGEST: u64 = MIB;

pub struct StepOutput {
    /// With the artifact's text as `artifact.content`, unless there is none.
    pub hand_back: Value,
    /// The file that it came from, below the slot.
    pub file: Option<PathBuf>,
}

pub fn gather(message: &str, slot: &Slot, tmp: Option<&Path>) -> Result<StepOutput, Problem> {
    let places = Places { top: slot.dir(), tmp, open: slot.open_folders() };
    read(message, &places, &|text| slot.secrets().mask(text))
}

/// Where the agent was able to write.
struct Places<'a> {
    top: &'a Path,
    tmp: Option<&'a Path>,
    open: &'a [PathBuf],
}

impl Places<'_> {
    /// The file's text, and its path if that is below the slot.
    fn load(&self, named: &str) -> Result<(String, Option<PathBuf>), Problem> {
        let in_tmp = ["$TMPDIR/", "${TMPDIR}/"].into_iter().find_map(|it| named.strip_prefix(it));
        let path = self.tmp.zip(in_tmp).map_or(named.into(), |(tmp, rest)| tmp.join(rest));
        if path.is_relative() || path.starts_with(self.top) {
            return load(self.top, &path, named);
        }
        // A folder may go by another name, as /tmp does on macOS.
        let real = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
        let path = path
            .parent()
            .zip(path.file_name())
            .map_or(path.clone(), |(up, name)| real(up).join(name));
        let mut folders = self.open.iter().map(PathBuf::as_path).chain(self.tmp).map(real);
        match folders.find(|folder| path.starts_with(folder)) {
            Some(folder) => Ok((load(&folder, &path, named)?.0, None)),
            None => load(&real(self.top), &path, named),
        }
    }
}

/// Takes the first of: `artifact.content`, the file `artifact.path`, the file at the usual path,
/// and the message before the object.
fn read(
    message: &str,
    places: &Places,
    mask: &dyn Fn(&str) -> String,
) -> Result<StepOutput, Problem> {
    let before = hand_back::split(message)?.0;
    let mut hand_back: Value = hand_back::parse(message)?;
    let mut artifact = match hand_back["artifact"].take() {
        artifact @ Value::Object(_) => artifact,
        Value::String(said) if said.trim().contains('\n') => json!({ "content": said }),
        Value::String(said) if said.contains('.') => json!({ "path": said }),
        Value::Null | Value::String(_) => json!({}),
        _ => return Err(msg!("`artifact` is not an object with a `type`")),
    };
    let named = artifact["path"].as_str().filter(|path| !path.trim().is_empty());
    let has_usual = || places.top.join(USUAL_PATH).symlink_metadata().is_ok();
    // A file that it has also given inline is still its artifact, and no change.
    let copy = || named.into_iter().flat_map(|path| places.load(path)).find_map(|(_, file)| file);
    let (content, file) = match (&artifact["content"], named) {
        (Value::String(content), _) if !content.trim().is_empty() => (content.clone(), copy()),
        (content @ Value::Object(_), _) => (format!("{content:#}"), copy()),
        (_, Some(path)) => places.load(path)?,
        _ if has_usual() => places.load(USUAL_PATH)?,
        _ => (before.to_owned(), None),
    };
    if content.len() as u64 > LARGEST {
        return Err(msg!("the artifact is larger than {} MiB", LARGEST / MIB));
    }
    if !content.trim().is_empty() {
        artifact["content"] = mask(&content).into();
    }
    hand_back["artifact"] = artifact;
    Ok(StepOutput { hand_back, file })
}

/// Reads a plain file below `top`. The agent has ended, so what is checked stays as it is.
fn load(top: &Path, path: &Path, named: &str) -> Result<(String, Option<PathBuf>), Problem> {
    let shown = text::clip(&text::one_line(named), 120);
    let below = path.strip_prefix(top).unwrap_or(path);
    let mut file = PathBuf::new();
    for part in below.components().filter(|part| *part != Component::CurDir) {
        let Component::Normal(name) = part else {
            return Err(msg!("the artifact `{shown}` is outside the current directory"));
        };
        file.push(name);
        match fs::symlink_metadata(top.join(&file)) {
            Ok(found) if found.is_file() || found.is_dir() => {}
            Ok(_) => return Err(msg!("the artifact `{shown}` is a link, or lies behind one")),
            Err(_) => return Err(msg!("the artifact `{shown}` does not exist")),
        }
    }
    match files::load_text(&top.join(&file), LARGEST) {
        Ok(Some(loaded)) => Ok((loaded.text, Some(file))),
        Ok(None) => Err(msg!("the artifact `{shown}` does not exist")),
        Err(error) => Err(msg!("the artifact `{shown}` cannot be read: {error}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn content(message: &str, top: &Path) -> Result<Value, Problem> {
        let (tmp, open) = (top.with_file_name("tmp"), [top.with_file_name("open")]);
        let places = Places { top, tmp: Some(&tmp), open: &open };
        Ok(read(message, &places, &str::to_owned)?.hand_back["artifact"]["content"].take())
    }

    #[test]
    fn an_artifact_comes_inline_as_a_file_or_as_the_message() {
        let slot = tempfile::tempdir().unwrap();
        let top = slot.path();
        files::replace(&top.join("out/plan.md"), "\u{FEFF}filed".as_bytes()).unwrap();
        let absolute = json!({ "artifact": { "path": top.join("out/plan.md") } }).to_string();
        for (message, wanted) in [
            (r#"Hello {"artifact": {"content": "inline", "path": "x"}}"#, json!("inline")),
            (r#"{"artifact": {"path": "./out/plan.md"}}"#, json!("filed")),
            (&absolute, json!("filed")),
            ("# Plan\n`a`\n\n```json\n{\"outcome\": \"done\"}\n```\n", json!("# Plan\n`a`")),
            ("```sh\nls\n```\n{\"outcome\": \"done\"}", json!("```sh\nls\n```")),
            (r#"{"outcome": "blocked"}"#, Value::Null),
        ] {
            assert_eq!(content(message, top), Ok(wanted), "{message}");
        }
    }

    #[test]
    fn a_plain_file_is_taken_from_any_folder_that_the_agent_may_write() {
        let outside = tempfile::tempdir().unwrap();
        let at = |path: &str| outside.path().join(path);
        for file in ["slot/a", "tmp/a", "open/a", "private"] {
            files::replace(&at(file), file.as_bytes()).unwrap();
        }
        std::os::unix::fs::symlink(at("private"), at("tmp/link")).unwrap();
        std::os::unix::fs::symlink(outside.path(), at("open/up")).unwrap();
        let read = |path: PathBuf| {
            content(&json!({ "artifact": { "path": path } }).to_string(), &at("slot"))
        };
        assert_eq!(read(at("open/a")), Ok(json!("open/a")));
        assert_eq!(
            [at("tmp/a"), "$TMPDIR/a".into()].map(read),
            [(); 2].map(|()| Ok(json!("tmp/a")))
        );
        for path in ["tmp/link", "open/up/private", "tmp/../private"] {
            assert!(read(at(path)).is_err(), "{path}");
        }
    }

    #[test]
    fn no_path_or_link_leads_out_of_the_slot() {
        let outside = tempfile::tempdir().unwrap();
        let (top, private) = (outside.path().join("slot"), outside.path().join("private"));
        fs::create_dir(&top).unwrap();
        fs::write(&private, "the owner's").unwrap();
        std::os::unix::fs::symlink(outside.path(), top.join("up")).unwrap();
        std::os::unix::fs::symlink(&private, top.join(USUAL_PATH)).unwrap();
        for path in [json!("../private"), json!(private), json!("up/private"), Value::Null] {
            let message = json!({ "artifact": { "path": path } }).to_string();
            assert!(content(&message, &top).is_err(), "{message}");
        }
    }
}
