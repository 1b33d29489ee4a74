//! Finds the file of a Rust test, which neither cargo nor nextest names.

use super::log::OutputSpan;

/// The file that defines the test: where it panicked, or where its module's path leads.
pub fn file_of(
    log: &OutputSpan,
    name: &str,
    target: Option<&str>,
    account: &[&str],
) -> Option<String> {
    if let Some((example, _)) = name.split_once(" - ") {
        return log.file(example);
    }
    let (module, function) = name.rsplit_once("::").unwrap_or(("", name));
    let panics =
        account.iter().filter_map(|line| line.split_once(" panicked at ")?.1.split(':').next());
    let mut paths: Vec<_> = panics.map(str::to_owned).collect();
    let root = target.unwrap_or("src/lib.rs");
    let mut place = root.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned();
    for part in module.split("::") {
        place = format!("{place}/{part}");
        paths.extend([format!("{place}.rs"), format!("{place}/mod.rs")]);
    }
    paths.push(root.to_owned());
    let definition = format!("fn {function}(");
    paths.into_iter().find(|path| log.load_source(path).is_some_and(|s| s.contains(&definition)))
}
