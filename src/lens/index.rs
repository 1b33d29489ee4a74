//! The table of a folder's lenses that `roll lens index` writes.

use super::Registry;
use crate::text;

impl Registry {
    pub fn index(&self) -> String {
        let mut page = "# Lenses\n\n`roll lens index` writes this file.\n\n\
        | Lens | Status | Extends | Mode | Summary |\n|---|---|---|---|---|\n"
            .to_owned();
        let cell = |text: &str| text::short(text).replace('|', "\\|");
        for entry in &self.entries {
            let Ok(Some(lens)) = &entry.lens else { continue };
            let [name, status, extends, summary] = [
                &lens.name,
                &lens.status,
                lens.extends.as_deref().unwrap_or("(base)"),
                lens.summary(),
            ]
            .map(cell);
            let (file, mode) = (entry.stem().replace(' ', "%20"), lens.mode.name());
            page +=
                &format!("| [{name}]({file}.md) | {status} | {extends} | {mode} | {summary} |\n");
        }
        page
    }
}
