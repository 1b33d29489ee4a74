//! Points toolchains at caches that a confined child may write.
//!
//! None is shared with the owner: a cache holds code that the owner's next build would run.

use std::env;
use std::ffi::OsString;
use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files;
use crate::lang::msg;

const CACHES: [(&str, &str); 21] = [
    ("XDG_CACHE_HOME", "xdg"),
    ("CARGO_HOME", "cargo"),
    ("npm_config_cache", "npm"),
    ("npm_config_store_dir", "pnpm"),
    ("pnpm_config_store_dir", "pnpm"),
    ("PNPM_HOME", "pnpm-home"),
    ("YARN_GLOBAL_FOLDER", "yarn"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("GOMODCACHE", "go-modules"),
    ("GOCACHE", "go-build"),
    ("GRADLE_USER_HOME", "gradle"),
    ("UV_CACHE_DIR", "uv"),
    ("MISE_CACHE_DIR", "mise"),
    ("NUGET_PACKAGES", "nuget"),
    ("DOTNET_CLI_HOME", "dotnet"),
    ("HEX_HOME", "hex"),
    // On macOS these ignore `XDG_CACHE_HOME`, and would write under `~/Library/Caches`.
    ("PIP_CACHE_DIR", "xdg/pip"),
    ("POETRY_CACHE_DIR", "xdg/pypoetry"),
    ("DENO_DIR", "xdg/deno"),
    ("COMPOSER_CACHE_DIR", "xdg/composer"),
    ("GOLANGCI_LINT_CACHE", "xdg/golangci-lint"),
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
        ("XDG_RUNTIME_DIR", runtime_folder(tmp, env::var_os("XDG_RUNTIME_DIR"))?.into()),
        with_option("JAVA_TOOL_OPTIONS", "-Djava.io.tmpdir", tmp),
        ("MAVEN_OPTS", maven),
        ("MISE_STATE_DIR", keep_mise_trust(&cache.join("mise-state"))?),
        ("PLAYWRIGHT_BROWSERS_PATH", lend_browsers(&cache.join("playwright"))?),
        // A hard link from the cache would let an edit in one slot change another.
        ("UV_LINK_MODE", "copy".into()),
        ("npm_config_package_import_method", "copy".into()),
        ("pnpm_config_package_import_method", "copy".into()),
    ];
    Ok(caches.into_iter().chain(others).map(|(name, value)| (name.to_owned(), value)).collect())
}

/// mise reads a project's settings only in a folder that it was told to trust, which a slot never was.
pub fn trust_env(slot: &Path) -> (String, OsString) {
    const NAME: &str = "MISE_TRUSTED_CONFIG_PATHS";
    let mut paths = slot.as_os_str().to_owned();
    if let Some(owners) = env::var_os(NAME).filter(|owners| !owners.is_empty()) {
        paths.push(":");
        paths.push(owners);
    }
    (NAME.to_owned(), paths)
}

/// mise notes each settings file that it reads in its state folder. That also says which files
/// outside the slot the owner trusts, so that part is linked into `home`.
fn keep_mise_trust(home: &Path) -> Result<OsString> {
    let states = env::var_os("XDG_STATE_HOME").map(PathBuf::from);
    let states = states.or_else(|| Some(env::home_dir()?.join(".local/state")));
    let named = env::var_os("MISE_STATE_DIR").map(PathBuf::from);
    if let Some(owners) = named.or_else(|| Some(states?.join("mise"))) {
        let (target, link) = (owners.join("trusted-configs"), home.join("trusted-configs"));
        if target.exists() && !link.exists() {
            link_to(&target, &link)?;
        }
    }
    Ok(home.into())
}

/// Links the browsers that the owner's Playwright has installed into `home`, where a child finds
/// them and can install others.
fn lend_browsers(home: &Path) -> Result<OsString> {
    let named = env::var_os("PLAYWRIGHT_BROWSERS_PATH").filter(|path| !path.is_empty());
    // With `0` they are inside `node_modules`.
    if let Some(named) = named.as_ref().filter(|path| Path::new(path).is_relative()) {
        return Ok(named.clone());
    }
    let caches = match cfg!(target_os = "macos") {
        true => env::home_dir().map(|home| home.join("Library/Caches")),
        false => env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".cache"))),
    };
    let owners = named.map(PathBuf::from).or_else(|| Some(caches?.join("ms-playwright")));
    // A folder that cannot be listed has nothing that the child could use either.
    for entry in owners.iter().filter(|owners| *owners != home).flat_map(fs::read_dir).flatten() {
        let entry = entry?;
        let link = home.join(entry.file_name());
        // The rest are Playwright's lock and its list of who uses which browser.
        let is_browser = !entry.file_name().to_string_lossy().starts_with(['.', '_']);
        if is_browser && !link.exists() {
            link_to(&entry.path(), &link)?;
        }
    }
    Ok(home.into())
}

/// pnpm keeps its locks in this folder, or else in `/tmp` itself. What the owner's holds is linked
/// in, since keyrings and container engines are reached through its sockets.
fn runtime_folder(tmp: &Path, owners: Option<OsString>) -> Result<PathBuf> {
    let folder = tmp.join("run");
    files::remove(&folder)?;
    let make = || -> std::io::Result<()> {
        DirBuilder::new().mode(0o700).create(&folder)?;
        // One that cannot be listed, as after `su`, has nothing that the child could reach either.
        let entries =
            owners.iter().filter(|path| Path::new(path).is_absolute()).flat_map(fs::read_dir);
        for entry in entries.flatten() {
            let entry = entry?;
            if !entry.file_name().as_encoded_bytes().starts_with(b"pnpm") {
                symlink(entry.path(), folder.join(entry.file_name()))?;
            }
        }
        Ok(())
    };
    make().with_context(|| msg!("cannot make {}", folder.display()))?;
    Ok(folder)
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
        link_to(&target, &link)?;
    }
    Ok(())
}

/// Another slot may be making the same link.
fn link_to(target: &Path, link: &Path) -> Result<()> {
    link.parent().map_or(Ok(()), files::create_folder)?;
    files::remove(link)?;
    match symlink(target, link) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        linked => linked.with_context(|| msg!("cannot link {}", link.display())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_runtime_folder_leads_to_the_owners_sockets_and_not_to_pnpms_locks() {
        let [tmp, owners] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        for name in ["bus", "pnpm-store-operation-locks-0"] {
            fs::write(owners.path().join(name), name).unwrap();
        }
        let folder = runtime_folder(tmp.path(), Some(owners.path().into())).unwrap();
        assert_eq!(fs::read_to_string(folder.join("bus")).unwrap(), "bus");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);

        runtime_folder(tmp.path(), Some("/no/such/folder".into())).unwrap();
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
        assert_eq!(fs::read_dir(owners.path()).unwrap().count(), 2);
    }
}
