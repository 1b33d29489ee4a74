//! Follows a command into the package scripts, make targets and shell scripts that it runs.

use anyhow::Result;
use serde_json::Value;

use super::language::{Family, Language};
use crate::shell::{self, Command, is_one_of};
use crate::text::shell_word;

/// Scripts that call scripts are followed this far.
const DEEPEST: usize = 4;
const MOST_COMMANDS: usize = 2000;

/// Programs that look at no file.
const IDLE: &str = "true : echo printf exit set export sleep";
/// Programs that look at a file, and never run what is in it.
const READERS: &str = "false test [ [[ grep egrep fgrep rg cat head tail wc diff cmp cut sort uniq tr \
    ls find stat file readlink basename dirname sha256sum shasum md5sum read sed awk jq yq git";

const PACKAGE_MANAGERS: &str = "npm pnpm yarn bun";

/// What a command runs, as far as its text says.
#[derive(Debug, Default)]
pub struct Invocation {
    /// Each with whether its own commands follow it in this list.
    all: Vec<(Command, bool)>,
    /// The files that the command runs itself, or through a package script or a make target.
    pub scripts: Vec<String>,
    /// Those, and the files that they run in turn.
    pub files: Vec<String>,
    /// The command, and the text of all that was followed.
    pub text: String,
}

/// Gives a file's text, if the tree has it.
type Load<'a> = &'a dyn Fn(&str) -> Result<Option<String>>;

impl Invocation {
    pub fn of(command: &str, load: Load) -> Result<Self> {
        let mut invocation = Self::default();
        invocation.follow(command, "", Depth { all: 0, files: 0 }, load)?;
        Ok(invocation)
    }

    /// In a tree with no files.
    #[cfg(test)]
    pub fn of_words(command: &str) -> Self {
        Self::of(command, &|_| Ok(None)).unwrap()
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.all.iter().map(|(command, _)| command)
    }

    /// The commands that could not be followed any further.
    pub fn leaves(&self) -> impl Iterator<Item = &Command> {
        self.all.iter().filter(|(_, is_followed)| !is_followed).map(|(command, _)| command)
    }

    /// Whether it would pass on any tree, as `echo ok` does.
    pub fn is_idle(&self) -> bool {
        let ends_at_once = |first: &Command| first.words == ["exit", "0"];
        let is_unconditional = !["if ", "||", "case "].iter().any(|word| {
            self.text.split("exit 0").next().is_some_and(|before| before.contains(word))
        });
        self.leaves().all(|command| is_one_of(IDLE, command.program()))
            || is_unconditional && self.leaves().next().is_some_and(ends_at_once)
    }

    /// Whether all its programs only look at files.
    pub fn only_reads(&self) -> bool {
        self.leaves().all(only_reads)
    }

    /// Shell that fails if a program, a script or a Python module that it runs is not there.
    pub fn probe(&self) -> String {
        const FIND_MODULE: &str =
            "import importlib.util as i, sys; sys.exit(not i.find_spec(sys.argv[1]))";
        let mut lines = vec!["set -e".to_owned()];
        for (command, is_followed) in
            self.all.iter().filter(|(command, _)| !command.words[0].contains(['$', '*']))
        {
            let (folder, program) = (shell_word(&command.folder), shell_word(&command.words[0]));
            let mut looks = vec![format!("command -v {program}")];
            match command.value_of("-m").filter(|_| command.words[0].contains("python")) {
                Some(module) => {
                    looks.push(format!("{program} -c '{FIND_MODULE}' {}", shell_word(module)))
                }
                None => lines.extend(
                    command
                        .script()
                        .filter(|path| !path.contains(['$', '*']))
                        .map(|path| format!("test -e {}", shell_word(&path))),
                ),
            }
            let is_unfound_script = command.program() == "npm"
                && !is_followed
                && matches!(command.arguments(), [verb] | [verb, _] if is_one_of("test run", verb));
            looks.extend(is_unfound_script.then(|| "false".to_owned()));
            // A package script finds its programs there.
            let path = r#"PATH="$PWD/node_modules/.bin:$PATH""#;
            lines.push(format!(
                "({path}; cd ./{folder} && {path} && {}) || exit 1",
                looks.join(" && ")
            ));
        }
        lines.dedup();
        lines.join("\n")
    }

    fn follow(&mut self, script: &str, folder: &str, depth: Depth, load: Load) -> Result<()> {
        self.text.extend([script, "\n"]);
        for mut command in shell::commands(script) {
            command.folder = shell::join(folder, &command.folder);
            let place = self.all.len();
            self.all.push((command.clone(), false));
            if depth.all >= DEEPEST || place >= MOST_COMMANDS {
                continue;
            }
            if let Some(recipe) = recipe(&command, load)? {
                self.follow(&recipe, &command.folder, Depth { all: depth.all + 1, ..depth }, load)?;
                self.all[place].1 = true;
            } else if let Some(path) = command.script() {
                self.scripts.extend((depth.files == 0).then(|| path.clone()));
                let text = load(&path)?;
                let language = text.as_ref().and_then(|text| Language::of(&path, text.as_bytes()));
                let is_shell = language.is_some_and(|language| language.family == Family::Shell);
                self.files.push(path);
                match text {
                    Some(text) if is_shell => {
                        let deeper = Depth { all: depth.all + 1, files: depth.files + 1 };
                        self.follow(&text, &command.folder, deeper, load)?;
                        self.all[place].1 = true;
                    }
                    text => self.text.extend(text),
                }
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Depth {
    all: usize,
    /// How many of the steps were into a file.
    files: usize,
}

pub(super) fn only_reads(command: &Command) -> bool {
    let program = command.program();
    let runs_more = match program {
        "sed" | "awk" | "jq" => command.value_of("-f").is_some(),
        "find" => command.value_of("-exec").is_some(),
        "git" => !command
            .arguments()
            .first()
            .is_some_and(|verb| is_one_of("grep diff ls-files show", verb)),
        _ => false,
    };
    (is_one_of(IDLE, program) || is_one_of(READERS, program)) && !runs_more
}

/// The shell behind a package script or a make target.
fn recipe(command: &Command, load: Load) -> Result<Option<String>> {
    let operands =
        command.arguments().iter().filter(|word| !word.starts_with('-') && !word.contains('='));
    let operands: Vec<&str> = operands.map(String::as_str).collect();
    let name = match (command.program(), operands.as_slice()) {
        ("make" | "gmake", [target]) => {
            return Ok(
                load(&command.path_of("Makefile"))?.and_then(|rules| make_target(&rules, target))
            );
        }
        (manager, _) if !is_one_of(PACKAGE_MANAGERS, manager) => return Ok(None),
        (_, ["run" | "run-script", name, ..]) => name,
        ("npm", ["test" | "t", ..]) => "test",
        ("pnpm" | "yarn", [name, ..]) => name,
        _ => return Ok(None),
    };
    let package = load(&command.path_of("package.json"))?.unwrap_or_default();
    let Ok(package) = serde_json::from_str::<Value>(&package) else { return Ok(None) };
    let script = |prefix| package["scripts"][format!("{prefix}{name}")].as_str();
    Ok(script("")
        .map(|_| ["pre", "", "post"].into_iter().filter_map(script).collect::<Vec<_>>().join("\n")))
}

/// Only a target with no prerequisites does no more than its own lines say.
fn make_target(rules: &str, target: &str) -> Option<String> {
    let mut lines = rules.lines().skip_while(|line| line.trim_end() != format!("{target}:"));
    lines.next()?;
    let recipe = lines.map_while(|line| line.strip_prefix('\t'));
    let recipe = recipe
        .map(|line| line.trim_start_matches(['@', '-']).replace("$(", "${").replace(')', "}"));
    Some(recipe.collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn follow(command: &str) -> Invocation {
        let files = [
            ("web/package.json", r#"{"scripts": {"test": "echo ok", "check": "sh ../ci/a.sh"}}"#),
            ("ci/a.sh", "grep -q x ../a.js && sh ../ci/a.sh"),
            ("Makefile", "check:\n\t@python3 tools/b.py\nall: check\n\t@echo ok\n"),
            ("off.sh", "exit 0\npytest\n"),
        ];
        let load =
            |path: &str| Ok(files.iter().find(|file| file.0 == path).map(|file| file.1.to_owned()));
        Invocation::of(command, &load).unwrap()
    }

    #[test]
    fn scripts_are_followed_and_a_circle_ends() {
        assert_eq!(follow("cd web && npm run --silent check").scripts, ["ci/a.sh"]);
        assert_eq!(follow("make check").scripts, ["tools/b.py"]);
    }

    #[test]
    fn a_command_is_idle_or_a_reader_by_all_that_it_runs() {
        let kind = |command| (follow(command).is_idle(), follow(command).only_reads());
        assert_eq!(kind("cd web; npm test"), (true, true));
        assert_eq!(kind("sh off.sh"), (true, false));
        assert_eq!(kind("test \"$(grep -c a b.py)\" = 1"), (false, true));
        for command in ["make all", "grep -q a b && ./b", "npm test", "sh lost.sh"] {
            assert_eq!(kind(command), (false, false), "{command}");
        }
    }
}
