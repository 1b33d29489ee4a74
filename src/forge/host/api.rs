//! Sends requests about one repository, from any thread.
//!
//! A write is sent exactly once, a list is read whole or not at all, and the token appears in no
//! error.

mod cache;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use http::header::{ETAG, LINK};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use self::cache::Cache;
use super::limit::Limit;
use super::origin::is_repo_name;
use super::wire::{CONNECT_TIMEOUT, HttpRequest, Wire};
use super::{Endpoint, HostError, HostResult};
use crate::error::refuse;
use crate::lang::{Message, msg};
use crate::text;

/// Pauses before a failed read is tried again. They cover a hiccup; an outage is the caller's.
const READ_RETRIES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];
const MOST_PAGES: usize = 1000;

/// What differs between hosts at this level.
pub struct Dialect {
    pub name: &'static str,
    /// The query key for a page's size, and the most that the host allows.
    pub page_size: (&'static str, usize),
    /// How to supply a token.
    pub login_hint: &'static str,
}

/// An answer below 500 that is neither a rate limit nor a refused token.
#[derive(Clone)]
pub struct ApiReply {
    /// As in `GitHub: GET /repos/acme/shop/pulls/1`.
    pub request: String,
    pub status: StatusCode,
    pub etag: Option<HeaderValue>,
    pub next_query: Option<String>,
    pub body: Arc<[u8]>,
}

impl ApiReply {
    /// The body of a success. Any other status is a refusal.
    pub fn json<T: DeserializeOwned>(&self) -> HostResult<T> {
        self.require_success()?;
        serde_json::from_slice(&self.body).map_err(|error| self.malformed(&error))
    }

    pub fn require_success(&self) -> HostResult<()> {
        if self.status.is_success() { Ok(()) } else { Err(HostError::Refused(self.describe())) }
    }

    /// Whether the host lacks this, or the token may not see it. Hosts answer both ways for both.
    pub fn is_hidden(&self) -> bool {
        matches!(self.status, StatusCode::FORBIDDEN | StatusCode::NOT_FOUND)
    }

    /// The host's own explanation. GitHub puts the useful part of a 422 under `errors`.
    pub fn reason(&self) -> String {
        let said = match serde_json::from_slice::<Value>(&self.body) {
            Ok(body) => {
                let errors = body["errors"].as_array().into_iter().flatten();
                let errors = errors.map(|error| match error.get("message").unwrap_or(error) {
                    Value::String(message) => message.clone(),
                    fields => fields.to_string(),
                });
                let message = body["message"].as_str().or(body["details"]["message"].as_str());
                message.map(str::to_owned).into_iter().chain(errors).collect::<Vec<_>>().join(": ")
            }
            Err(_) => String::from_utf8_lossy(&self.body[..self.body.len().min(4096)]).into_owned(),
        };
        text::clip(&text::one_line(&said), 500)
    }

    pub fn describe(&self) -> Message {
        let said = msg!("{} answered {}: {}", self.request, self.status.as_u16(), self.reason());
        said.edit(|it| it.trim_end_matches([':', ' ']).to_owned())
    }

    /// A captive portal or a proxy's error page looks like this, so it may pass.
    fn malformed(&self, error: &dyn std::fmt::Display) -> HostError {
        let error = text::clip(&text::one_line(&error.to_string()), 200);
        HostError::Unavailable(msg!("{} gave a reply that Roll cannot read: {error}", self.request))
    }
}

pub struct Api {
    dialect: Dialect,
    endpoint: Endpoint,
    wire: Wire,
    limit: Mutex<Limit>,
    cache: Mutex<Cache>,
    /// Held for the length of a write, so that writes go one at a time.
    last_write: Mutex<Option<Instant>>,
}

impl Api {
    pub fn new(dialect: Dialect, mut endpoint: Endpoint) -> anyhow::Result<Self> {
        endpoint.token = endpoint.token.trim().to_owned();
        endpoint.api_url = checked_url(&dialect, &endpoint)?;
        let wire = Wire::new(&endpoint.api_url, &endpoint.token)
            .with_context(|| msg!("could not set up a connection to {}", dialect.name))?;
        let (limit, cache, last_write) = Default::default();
        Ok(Self { dialect, endpoint, wire, limit, cache, last_write })
    }

    pub fn repo(&self) -> &str {
        &self.endpoint.repo
    }

    /// Reads `path`, which like every path here is below the repository's address.
    pub fn get(&self, path: &str) -> HostResult<ApiReply> {
        let known = self.cache.lock().find(path);
        let etag = known.as_ref().and_then(|reply| reply.etag.as_ref());
        let url = self.url(path);
        let mut pauses = READ_RETRIES.iter();
        let fresh = loop {
            let started = Instant::now();
            match (self.send(&HttpRequest { etag, ..HttpRequest::get(&url) }), pauses.next()) {
                (Err(HostError::Unavailable(_)), Some(&pause))
                    if started.elapsed() < CONNECT_TIMEOUT =>
                {
                    std::thread::sleep(pause);
                }
                (result, _) => break result?,
            }
        };
        let reply = known.filter(|_| fresh.status == StatusCode::NOT_MODIFIED).unwrap_or(fresh);
        self.cache.lock().store(path, &reply);
        Ok(reply)
    }

    /// `None` when it [is hidden](Reply::is_hidden).
    pub fn get_if_visible<T: DeserializeOwned>(&self, path: &str) -> HostResult<Option<T>> {
        let reply = self.get(path)?;
        if reply.is_hidden() { Ok(None) } else { reply.json().map(Some) }
    }

    /// Every page of a list. `key` names the list when each page is an object.
    pub fn list<T: DeserializeOwned>(&self, path: &str, key: Option<&str>) -> HostResult<Vec<T>> {
        self.pages(path, key, |_| false)?.map_err(|reply| HostError::Refused(reply.describe()))
    }

    /// `None` when the list [is hidden](Reply::is_hidden).
    pub fn list_if_visible<T: DeserializeOwned>(
        &self,
        path: &str,
        key: Option<&str>,
    ) -> HostResult<Option<Vec<T>>> {
        Ok(self.pages(path, key, |_| false)?.ok())
    }

    /// The first item of a list that `is_wanted`, reading no more pages than that takes.
    pub fn find<T: DeserializeOwned>(
        &self,
        path: &str,
        is_wanted: impl Fn(&T) -> bool,
    ) -> HostResult<Option<T>> {
        match self.pages(path, None, &is_wanted)? {
            Ok(items) => Ok(items.into_iter().find(is_wanted)),
            Err(reply) => Err(HostError::Refused(reply.describe())),
        }
    }

    /// The inner error is a first page that is hidden. Part of a list is never returned as all of it.
    fn pages<T: DeserializeOwned>(
        &self,
        path: &str,
        key: Option<&str>,
        is_enough: impl Fn(&T) -> bool,
    ) -> HostResult<Result<Vec<T>, ApiReply>> {
        let (size_key, size) = self.dialect.page_size;
        let (list, query) = path.split_once('?').unwrap_or((path, ""));
        let mut query = format!("{query}&{size_key}={size}").trim_start_matches('&').to_owned();
        let mut items = Vec::new();
        for page in 0..MOST_PAGES {
            let path = format!("{list}?{query}");
            let reply = self.get(&path)?;
            if page == 0 && reply.is_hidden() {
                return Ok(Err(reply));
            }
            let mut body: Value = reply.json()?;
            let found = match key {
                Some(key) => body.get_mut(key).ok_or_else(|| reply.malformed(&key))?.take(),
                None => body,
            };
            // Gitea writes an empty list as null.
            let found: Option<Vec<T>> =
                serde_json::from_value(found).map_err(|error| reply.malformed(&error))?;
            let start = items.len();
            items.extend(found.into_iter().flatten());
            match reply.next_query {
                Some(next) if !items[start..].iter().any(&is_enough) => query = next,
                _ => {
                    // A full last page keeps its ETag when another page appears after it.
                    if items.len() - start >= size {
                        self.cache.lock().forget(&path);
                    }
                    return Ok(Ok(items));
                }
            }
        }
        let name = self.dialect.name;
        Err(HostError::Refused(msg!("{name}: {list} has more than {MOST_PAGES} pages")))
    }

    /// The end of a log, however long it is.
    pub fn get_log(&self, path: &str) -> HostResult<String> {
        let reply =
            self.send(&HttpRequest { keeps_tail: true, ..HttpRequest::get(&self.url(path)) })?;
        reply.require_success()?;
        Ok(self.mask(&String::from_utf8_lossy(&reply.body)))
    }

    pub fn write(&self, method: Method, path: &str, body: &Value) -> HostResult<ApiReply> {
        self.write_to(method, &self.url(path), body)
    }

    /// Sends a GraphQL mutation. Enterprise Server has that API beside the REST one, not below it.
    pub fn mutate(&self, body: &Value) -> HostResult<ApiReply> {
        let api_url = &self.endpoint.api_url;
        let url = format!("{}/graphql", api_url.strip_suffix("/v3").unwrap_or(api_url));
        self.write_to(Method::POST, &url, body)
    }

    fn write_to(&self, method: Method, url: &str, body: &Value) -> HostResult<ApiReply> {
        let mut last_write = self.last_write.lock();
        if let Some(last) = *last_write {
            let gap = self.limit.lock().write_gap();
            std::thread::sleep(gap.saturating_sub(last.elapsed()));
        }
        let _effect = crate::crash::around("a forge write");
        let reply = self.send(&HttpRequest { method, body: Some(body), ..HttpRequest::get(url) });
        *last_write = Some(Instant::now());
        reply
    }

    fn url(&self, path: &str) -> String {
        format!("{}/repos/{}{path}", self.endpoint.api_url, self.endpoint.repo)
    }

    fn send(&self, sent: &HttpRequest) -> HostResult<ApiReply> {
        if let Some(wait) = self.limit.lock().pause() {
            return Err(HostError::Limited { wait });
        }
        let shown = sent.url.split('?').next().unwrap_or(sent.url);
        let request = format!("{}: {} {shown}", self.dialect.name, sent.method);
        let failed =
            |why| HostError::Unavailable(msg!("{request} failed: {why}").edit(|it| self.mask(it)));
        let (head, body) = self.wire.send(sent).map_err(failed)?;

        let status = head.status;
        let body = match status.is_success() {
            true => body,
            false => self.mask(&String::from_utf8_lossy(&body)).into_bytes(),
        };
        let (etag, next_query) = (head.headers.get(ETAG).cloned(), next_query(&head.headers));
        let reply = ApiReply { request, status, etag, next_query, body: body.into() };
        let why = if status == StatusCode::FORBIDDEN { reply.reason() } else { String::new() };
        if let Some(wait) = self.limit.lock().note(status, &head.headers, &why) {
            Err(HostError::Limited { wait })
        } else if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT {
            Err(HostError::Unavailable(reply.describe()))
        } else if status == StatusCode::UNAUTHORIZED {
            let hint = self.dialect.login_hint;
            Err(HostError::Refused(msg!("{}; the token was refused, so {hint}", reply.describe())))
        } else {
            Ok(reply)
        }
    }

    /// A proxy's error page may quote the request's headers, and a job may print its own.
    fn mask(&self, text: &str) -> String {
        text.replace(&self.endpoint.token, "***")
    }
}

/// Makes `text` safe as one part of a path, or as a query's value.
pub fn escape(text: &str) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, UNSAFE).to_string()
}

/// Checks the whole endpoint, and returns the API's address in its plain form.
fn checked_url(dialect: &Dialect, endpoint: &Endpoint) -> anyhow::Result<String> {
    let (name, key) = (dialect.name, dialect.name.to_lowercase());
    if endpoint.token.is_empty() || !endpoint.token.bytes().all(|byte| byte.is_ascii_graphic()) {
        let message = msg!("the {name} token is empty, or has characters that no token has");
        return Err(refuse(message, dialect.login_hint));
    }
    if !is_repo_name(&endpoint.repo) {
        let message = msg!("`{}` is not a repository's name", text::one_line(&endpoint.repo));
        return Err(refuse(message, msg!("set `{key}.repo` in .roll/policy.yaml to owner/name")));
    }
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && (url.username(), url.password()) == ("", None)
            && (url.query(), url.fragment()) == (None, None)
    };
    match Url::parse(&endpoint.api_url) {
        Ok(url) if is_plain(&url) => Ok(url.as_str().trim_end_matches('/').to_owned()),
        _ => Err(refuse(
            msg!("the address of {name}'s API is not a plain http or https address"),
            msg!("correct it under `{key}` in .roll/policy.yaml, with no password or query"),
        )),
    }
}

/// Only the query of the next page's link is used, so a link can never lead the token elsewhere.
fn next_query(headers: &HeaderMap) -> Option<String> {
    let links = headers.get_all(LINK).iter().filter_map(|links| links.to_str().ok());
    links.flat_map(|links| links.split('<')).find_map(|link| {
        let (target, relation) = link.split_once('>')?;
        let (_, query) = target.split_once('?')?;
        relation.contains("rel=\"next\"").then(|| query.to_owned())
    })
}
