//! Points toolchains at caches that a confined child may write.
//!
//! None is shared with the owner: a cache holds code that the owner's next build would run.

use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files;

const CACHES: [(&str, &str); 10] = [
    ("XDG_CACHE_HOME", "xdg"),
    ("CARGO_HOME", "cargo"),
    ("npm_config_cache", "npm"),
    ("npm_config_store_dir", "pnpm"),
    ("YARN_GLOBAL_FOLDER", "yarn"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("GOMODCACHE", "go-modules"),
    ("GOCACHE", "go-build"),
    ("GRADLE_USER_HOME", "gradle"),
    ("UV_CACHE_DIR", "uv"),
];

/// The variables for a child whose caches live in `cache` and whose temporary folder is `tmp`.
pub fn toolchain_env(cache: &Path, tmp: &Path) -> Result<Vec<(String, OsString)>> {
    keep_cargo_settings(&cache.join("cargo"))?;
    let with_option = |name: &'static str, option: &str, path: &Path| {
        let mut value = env::var_os(name).unwrap_or_default();
        value.push(format!(" \"{option}={}\"", path.display()));
        (name, value)
    };
    let mut maven = env::var_os("MAVEN_OPTS").unwrap_or_default();
    maven.push(format!(" -Dmaven.repo.local={}", cache.join("maven").display()));

    let caches = CACHES.map(|(name, folder)| (name, cache.join(folder).into_os_string()));
    let others = [
        ("CHROME_CONFIG_HOME", tmp.into()),
        with_option("JAVA_TOOL_OPTIONS", "-Djava.io.tmpdir", tmp),
        ("MAVEN_OPTS", maven),
        // A hard link from the cache would let an edit in one slot change another.
        ("UV_LINK_MODE", "copy".into()),
        ("npm_config_package_import_method", "copy".into()),
    ];
    Ok(caches.into_iter().chain(others).map(|(name, value)| (name.to_owned(), value)).collect())
}

/// Links the owner's registries and mirrors into `home`. The link's target stays unwritable.
fn keep_cargo_settings(home: &Path) -> Result<()> {
    let owners = env::var_os("CARGO_HOME").map(PathBuf::from);
    let Some(owners) = owners.or_else(|| Some(env::home_dir()?.join(".cargo"))) else {
        return Ok(());
    };
    for name in ["config.toml", "config", "credentials.toml"] {
        let (target, link) = (owners.join(name), home.join(name));
        if owners == home || !target.exists() || link.read_link().is_ok_and(|to| to == target) {
            continue;
        }
        files::create_folder(home)?;
        files::remove(&link)?;
        match std::os::unix::fs::symlink(&target, &link) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            linked => linked.with_context(|| format!("cannot link {}", link.display()))?,
        }
    }
    Ok(())
}
