//! Works out the host, the repository and the token's source from addresses.

use url::Url;

/// What a git remote's address says about the forge behind it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// In lower case, with no port.
    pub host: String,
    /// `owner/name`.
    pub repo: String,
    /// The root of the host's site, as in `https://github.com`, with no trailing slash.
    pub web_url: String,
}

impl Origin {
    /// Reads an HTTP, SSH or scp-style address, and drops any credentials in it. A local path and
    /// an address that names no `owner/name` give `None`.
    pub fn parse(remote_url: &str) -> Option<Origin> {
        let url = as_url(remote_url.trim())?;
        let host = match url.host_str()?.to_ascii_lowercase().as_str() {
            "ssh.github.com" | "www.github.com" => "github.com".to_owned(),
            host => host.to_owned(),
        };
        let path = url.path().trim_matches('/');
        let mut parts: Vec<&str> = path.strip_suffix(".git").unwrap_or(path).split('/').collect();
        let (name, owner) = (parts.pop()?, parts.pop()?);
        let repo = format!("{owner}/{name}");
        let web_url = match url.scheme() {
            // A site may be served below a path, which its SSH addresses leave out.
            scheme @ ("http" | "https") => {
                let port = url.port().map_or(String::new(), |port| format!(":{port}"));
                let below: String = parts.iter().map(|part| format!("/{part}")).collect();
                format!("{scheme}://{host}{port}{below}")
            }
            "ssh" | "git" | "git+ssh" | "ssh+git" => format!("https://{host}"),
            _ => return None,
        };
        is_repo_name(&repo).then_some(Origin { host, repo, web_url })
    }

    /// Whether the name alone shows it. An Enterprise Server can have any name.
    pub fn is_github(&self) -> bool {
        is_github_cloud(&self.host)
    }

    /// Where the API is, supposing that this is GitHub.
    pub fn github_api_url(&self) -> String {
        if self.is_github() {
            format!("https://api.{}", self.host)
        } else {
            format!("{}/api/v3", self.web_url)
        }
    }
}

/// The variables that may hold the token for `api_url`, best first, and the host name that
/// `gh auth token --hostname` knows it by.
pub fn github_token_sources(api_url: &str) -> (Vec<&'static str>, String) {
    let address = api_url.split_once("://").map_or(api_url, |(_, rest)| rest);
    let authority = address.split('/').next().unwrap_or(address);
    let host = authority.rsplit('@').next().unwrap_or(authority).to_ascii_lowercase();
    match host.strip_prefix("api.") {
        Some(site) if is_github_cloud(site) => (vec!["GH_TOKEN", "GITHUB_TOKEN"], site.to_owned()),
        _ => {
            let enterprise = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
            ([enterprise, ["GH_TOKEN", "GITHUB_TOKEN"]].concat(), host)
        }
    }
}

/// Whether `text` is `owner/name`, and so is safe in a request's path.
pub(super) fn is_repo_name(text: &str) -> bool {
    let is_name = |name: &str| {
        !matches!(name, "" | "." | "..")
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}

fn is_github_cloud(host: &str) -> bool {
    host == "github.com" || host.ends_with(".ghe.com")
}

fn as_url(remote: &str) -> Option<Url> {
    if remote.contains("://") {
        return Url::parse(remote).ok();
    }
    // As in git, the scp form is a colon with no slash before it.
    let colon = remote.find("]:").map(|at| at + 1).or_else(|| remote.find(':'))?;
    let (host, path) = (&remote[..colon], &remote[colon + 1..]);
    let is_local = host.contains('/') || host.len() < 2;
    if is_local { None } else { Url::parse(&format!("ssh://{host}/{path}")).ok() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn every_form_of_a_github_address_names_the_same_repository() {
        for remote in [
            "https://github.com/acme/shop",
            "https://me:secret@GitHub.com/acme/shop.git/",
            "git@github.com:acme/shop.git",
            "github.com:/acme/shop",
            "ssh://git@ssh.github.com:443/acme/shop.git",
            "git://github.com/acme/shop.git\n",
        ] {
            let origin = Origin::parse(remote).expect(remote);
            assert_eq!((&*origin.repo, &*origin.web_url), ("acme/shop", "https://github.com"));
            assert_eq!(origin.github_api_url(), "https://api.github.com");
        }
    }

    #[test]
    fn a_web_port_and_path_are_kept_and_an_ssh_port_is_not() {
        let site = |remote| Origin::parse(remote).unwrap().web_url;
        assert_eq!(site("http://forge.test:3000/git/acme/shop.git"), "http://forge.test:3000/git");
        assert_eq!(site("ssh://git@forge.test:2222/acme/shop.git"), "https://forge.test");
        assert_eq!(site("git@[::1]:acme/shop"), "https://[::1]");
    }

    #[test]
    fn a_local_path_is_no_origin() {
        for remote in ["/srv/acme/shop.git", "../a:b/c", "file:///acme/shop", "C:/acme/shop", ""] {
            assert_eq!(Origin::parse(remote), None, "{remote}");
        }
    }

    #[test]
    fn enterprise_hosts_have_their_own_api_and_tokens() {
        let api = |remote| Origin::parse(remote).unwrap().github_api_url();
        assert_eq!(api("acme@acme.ghe.com:acme/shop"), "https://api.acme.ghe.com");
        assert_eq!(api("git@code.test:acme/shop"), "https://code.test/api/v3");
        assert!(!Origin::parse("https://github.com.test/acme/shop").unwrap().is_github());

        let cloud = (vec!["GH_TOKEN", "GITHUB_TOKEN"], "acme.ghe.com".to_owned());
        assert_eq!(github_token_sources("https://api.acme.ghe.com"), cloud);
        let (variables, host) = github_token_sources("https://code.test/api/v3");
        assert_eq!((variables[0], variables[2]), ("GH_ENTERPRISE_TOKEN", "GH_TOKEN"));
        assert_eq!(host, "code.test");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn credentials_never_survive(
            remote in "(https://|ssh://|)me:SECRET[a-z]{0,4}@[a-z.\\[\\]é]{1,8}(:[0-9]{0,5})?[/:][a-z./é]{0,12}"
        ) {
            let shown = format!("{:?}", Origin::parse(&remote));
            prop_assert!(!shown.to_uppercase().contains("SECRET"), "{shown}");
        }
    }
}
