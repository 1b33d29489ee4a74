//! The Handlebars templates that are compiled into the binary, and a project's overrides of them.
//!
//! `.roll/templates/<path>` takes the place of `templates/<path>`. A field that the data lacks is
//! an error, never an empty string. In a template whose name ends in `.html`, and in the partials
//! that it includes, `{{field}}` is always text. Such a page is drawn in the owner's language, and
//! everything else in English.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use handlebars::template::{Template, TemplateElement};
use handlebars::{
    Handlebars, Helper, HelperResult, JsonRender, Output, RenderContext, RenderError,
    RenderErrorReason, no_escape,
};
use include_dir::{Dir, include_dir};
use parking_lot::RwLock;
use serde::Serialize;

use crate::error::refuse;
use crate::lang::{self, Lang, Message, msg};
use crate::{files, text};

static BUILTIN: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

const FIX_OR_REMOVE: &str = "correct the template, or remove it to use the built-in one";

/// A folder below `templates/`, as it was compiled in.
pub fn builtin_folder(path: &str) -> Option<&'static Dir<'static>> {
    match path.trim_matches('/') {
        "" => Some(&BUILTIN),
        path => BUILTIN.get_dir(path),
    }
}

/// Makes `text` safe as an element's content or a quoted attribute's value.
pub fn escape_html(text: &str) -> String {
    let mut html = String::with_capacity(text.len());
    text::plain(text).chars().for_each(|c| push_escaped(&mut html, c));
    html
}

pub fn push_escaped(html: &mut String, c: char) {
    match c {
        '&' => html.push_str("&amp;"),
        '<' => html.push_str("&lt;"),
        '>' => html.push_str("&gt;"),
        '"' => html.push_str("&quot;"),
        '\'' => html.push_str("&#39;"),
        c => html.push(c),
    }
}

/// `{{t "Pull request #{number}" number=pull.number}}` is `t!` for a page, with `code` in
/// backticks. `{{t field}}` is [`lang::say`], for a field that holds Roll's own words.
fn translate(
    helper: &Helper,
    _: &Handlebars,
    _: &handlebars::Context,
    _: &mut RenderContext,
    out: &mut dyn Output,
) -> HelperResult {
    let english = helper.param(0).ok_or(RenderErrorReason::ParamNotFoundForIndex("t", 0))?;
    let mut given = helper.hash().values().chain([english]);
    if let Some(missing) = given.find(|field| field.is_value_missing()) {
        return Err(RenderError::strict_error(missing.relative_path()));
    }
    if english.relative_path().is_some() {
        return Ok(out.write(&escape_html(&lang::say(english.value().render())))?);
    }
    let value = |name: &str| helper.hash_get(name).map(|value| value.value().render());
    let mut is_code = false;
    for (text, is_hole) in lang::pieces(&english.value().render(), value) {
        for (at, part) in text.split(|c| c == '`' && !is_hole).enumerate() {
            if at > 0 {
                is_code = !is_code;
                out.write(if is_code { "<code>" } else { "</code>" })?;
            }
            // The words are the template's own, and only the holes hold other people's text.
            out.write(&if is_hole { escape_html(part) } else { part.to_owned() })?;
        }
    }
    Ok(())
}

/// `<html lang="{{language}}">`.
fn language(
    _: &Helper,
    _: &Handlebars,
    _: &handlebars::Context,
    _: &mut RenderContext,
    out: &mut dyn Output,
) -> HelperResult {
    Ok(out.write(if lang::current() == Lang::Zh { "zh-Hans" } else { "en" })?)
}

/// One project's templates. Each is read and compiled when it is first used.
pub struct Templates {
    overrides: PathBuf,
    html: RwLock<Handlebars<'static>>,
    other: RwLock<Handlebars<'static>>,
}

impl Templates {
    pub fn new(root: &Path) -> Self {
        let registry = |escape: fn(&str) -> String| {
            let mut registry = Handlebars::new();
            registry.set_strict_mode(true);
            // Indenting a partial would change the logs and diffs inside it.
            registry.set_prevent_indent(true);
            registry.register_escape_fn(escape);
            registry.register_helper("t", Box::new(translate));
            registry.register_helper("language", Box::new(language));
            RwLock::new(registry)
        };
        Self {
            overrides: root.join(".roll/templates"),
            html: registry(escape_html),
            other: registry(no_escape),
        }
    }

    /// `name` is the path below `templates/` without `.hbs`, as in `prompts/build.md`. A template
    /// includes another by the same kind of name: `{{> pages/style.css}}`.
    pub fn render(&self, name: &str, data: &impl Serialize) -> Result<String> {
        let registry = self.registry(name);
        self.prepare(name)?;
        let lang = if name.ends_with(".html") { lang::owner() } else { Lang::En };
        lang::speaking(lang, || registry.read().render(name, data))
            .map_err(|error| self.explain(name, error))
    }

    /// Compiles a template, if it has not been yet.
    pub fn prepare(&self, name: &str) -> Result<()> {
        let registry = self.registry(name);
        if registry.read().has_template(name) {
            return Ok(());
        }
        self.compile(&mut registry.write(), name, &mut Vec::new())
    }

    /// Refuses an override that does not compile, or that nothing would ever use. A misspelt
    /// field shows only in [`Self::render`], which has the data.
    pub fn check_overrides(&self) -> Result<()> {
        let mut names = BTreeSet::new();
        for path in files::walk_visible(&self.overrides)? {
            let name = path.strip_prefix(&self.overrides)?.to_string_lossy();
            names.extend(name.strip_suffix(".hbs").map(str::to_owned));
        }
        let mut included = BTreeSet::new();
        for name in &names {
            self.compile(&mut self.registry(name).write(), name, &mut Vec::new())?;
            let source = self.load(name)?.with_context(|| msg!("{name}.hbs has gone"))?;
            included.extend(partials(&source).map(|(partial, _)| partial.to_owned()));
        }
        let Some(stray) = names.difference(&included).find(|name| builtin(name).is_none()) else {
            return Ok(());
        };
        let message = msg!("{}: Roll has no template of this name", self.path(stray).display());
        let hint = match text::nearest(stray, builtin_names(&BUILTIN)) {
            Some(nearest) => msg!("rename it (the nearest is {nearest}.hbs), or remove it"),
            None => msg!("remove it"),
        };
        Err(refuse(message, hint))
    }

    fn registry(&self, name: &str) -> &RwLock<Handlebars<'static>> {
        if name.ends_with(".html") { &self.html } else { &self.other }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.overrides.join(format!("{name}.hbs"))
    }

    fn load(&self, name: &str) -> Result<Option<String>> {
        Ok(match files::load_text(&self.path(name), files::MIB)? {
            Some(own) => Some(own.text.replace("\r\n", "\n")),
            None => builtin(name).map(str::to_owned),
        })
    }

    /// Registers `name` after everything that it includes. `open` holds the templates that are
    /// including it.
    fn compile(&self, registry: &mut Handlebars, name: &str, open: &mut Vec<String>) -> Result<()> {
        if registry.has_template(name) {
            return Ok(());
        }
        let source = self.load(name)?.with_context(|| msg!("there is no template {name}"))?;
        open.push(name.to_owned());
        for (partial, line) in partials(&source) {
            if open.iter().any(|outer| outer == partial) {
                let problem = msg!("{partial} ends up including itself");
                // The loop may close in a built-in template, but an override made it.
                return Err(match open.iter().rfind(|outer| self.path(outer).exists()) {
                    Some(own) if own != name => self.fault(own, 1, &problem),
                    _ => self.fault(name, line, &problem),
                });
            }
            if builtin(partial).is_some() || self.path(partial).exists() {
                self.compile(registry, partial, open)?;
            } else if !source.contains(&format!("inline \"{partial}\"")) {
                return Err(self.fault(name, line, &msg!("there is no template {partial}")));
            }
        }
        open.pop();
        if !source.contains("{{") {
            // The parser is slow on long runs of plain text, such as the stylesheet.
            let mut verbatim = Template::new();
            verbatim.elements.push(TemplateElement::RawString(source));
            registry.register_template(name, verbatim);
            return Ok(());
        }
        registry.register_template_string(name, &source).map_err(|error| {
            let line = error.pos().map_or(1, |(line, _)| line);
            self.fault(name, line, &Message::verbatim(error.reason().to_string()))
        })
    }

    fn explain(&self, name: &str, error: RenderError) -> anyhow::Error {
        let name = error.template_name.as_deref().unwrap_or(name);
        self.fault(name, error.line_no.unwrap_or(1), &Message::verbatim(error.reason().to_string()))
    }

    /// A fault in an override is the owner's to fix, and one in a built-in template is Roll's.
    fn fault(&self, name: &str, line: usize, problem: &Message) -> anyhow::Error {
        let (path, problem) = (self.path(name), problem.edit(text::one_line));
        if path.exists() {
            refuse(msg!("{}:{line}: {problem}", path.display()), FIX_OR_REMOVE)
        } else {
            anyhow!(msg!("the built-in template {name}, line {line}: {problem}"))
        }
    }
}

fn builtin(name: &str) -> Option<&'static str> {
    BUILTIN.get_file(format!("{name}.hbs"))?.contents_utf8()
}

fn builtin_names(folder: &'static Dir<'static>) -> Vec<&'static str> {
    let here = folder.files().filter_map(|file| file.path().to_str()?.strip_suffix(".hbs"));
    here.chain(folder.dirs().flat_map(builtin_names)).collect()
}

/// The templates that `source` includes by name, each with its line.
fn partials(source: &str) -> impl Iterator<Item = (&str, usize)> {
    source.match_indices("{{").filter_map(|(at, _)| {
        let (before, tag) = (&source[..at], &source[at + 2..]);
        let named = tag.trim_start_matches(['~', '#', ' ']).strip_prefix('>')?.trim_start();
        let name = named.split(|c: char| c.is_whitespace() || matches!(c, '}' | '~')).next()?;
        let in_comment = before.rfind("{{!--") > before.rfind("--}}");
        let is_used = !(in_comment || before.ends_with('\\') || name.starts_with(['@', '(']));
        is_used.then(|| (name.trim_matches(['"', '\'']), before.split('\n').count()))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::error::{Refusal, describe};

    fn overriding(overrides: &[(&str, &str)]) -> (tempfile::TempDir, Templates) {
        let root = tempfile::tempdir().unwrap();
        let templates = Templates::new(root.path());
        for (name, source) in overrides {
            files::replace(&templates.path(name), source.as_bytes()).unwrap();
        }
        (root, templates)
    }

    fn refusal<T: std::fmt::Debug>(result: Result<T>) -> String {
        let error = result.unwrap_err();
        assert!(error.is::<Refusal>(), "{error:#}");
        describe(&error).to_string()
    }

    #[test]
    fn every_built_in_template_compiles() {
        let (_root, templates) = overriding(&[]);
        for name in builtin_names(&BUILTIN) {
            templates.compile(&mut templates.registry(name).write(), name, &mut vec![]).unwrap();
        }
        assert!(builtin_folder("pages").is_some() && builtin_folder("nothing").is_none());
    }

    #[test]
    fn an_override_wins_and_only_html_is_escaped() {
        let source = "\u{FEFF}{{a}}\r\n  {{> mine}}\r\n";
        let (_root, templates) = overriding(&[
            ("pages/index.html", source),
            ("pull-request.md", source),
            ("mine", "{{a}}\n{{a}}"),
        ]);
        templates.check_overrides().unwrap();
        let render = |name| templates.render(name, &json!({ "a": "<" })).unwrap();
        assert_eq!(render("pages/index.html"), "&lt;\n  &lt;\n&lt;");
        assert_eq!(render("pull-request.md"), "<\n  <\n<");
    }

    #[test]
    fn an_override_of_the_stylesheet_reaches_the_built_in_pages() {
        let (_root, templates) = overriding(&[("pages/style.css", "a > b { color: teal }")]);
        let page = templates.render("pages/index.html", &json!({ "extent": "", "epics": [] }));
        assert!(page.unwrap().contains("a > b { color: teal }"));
    }

    #[test]
    fn a_broken_override_is_refused_with_its_line() {
        for broken in ["{{#if a}}{{/each}}", "{{> nowhere}}", "{{> pull-request.md}}"] {
            let (_root, templates) = overriding(&[("pull-request.md", &format!("one\n{broken}"))]);
            let said = refusal(templates.check_overrides());
            assert!(said.contains(".roll/templates/pull-request.md.hbs:2: "), "{said}");
        }
    }

    #[test]
    fn a_misspelt_field_is_refused_in_the_partial_that_has_it() {
        let (_root, templates) = overriding(&[("pages/style.css", "one\n{{titel}}")]);
        let said = refusal(templates.render("pages/index.html", &json!({})));
        assert!(said.contains("style.css.hbs:2: ") && said.contains("titel"), "{said}");
    }

    #[test]
    fn a_misnamed_override_is_not_ignored() {
        let (_root, templates) = overriding(&[("pull_request.md", "text")]);
        assert!(refusal(templates.check_overrides()).contains("nearest is pull-request.md.hbs"));
    }
}
