//! The HTTP side: tokens, pages, `ETag`s, faults, and the record of exchanges.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};
use url::Url;

use super::{REPO, State, TOKEN};

/// One request and its answer.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub at: Instant,
    pub method: String,
    /// As it was sent, without Enterprise Server's `/api/v3`.
    pub path: String,
    pub is_for_enterprise_server: bool,
    pub query: BTreeMap<String, String>,
    /// With names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    /// Whether it came as it would to a proxy, naming the whole address.
    pub is_proxied: bool,
    pub is_for_storage: bool,
    pub is_spoiled: bool,
    pub status: u16,
    pub reply: Value,
}

impl Exchange {
    /// Whether this matches a pattern such as `PUT /pulls/*/merge`.
    pub fn is(&self, request: &str) -> bool {
        let (method, path) = request.split_once(' ').unwrap_or((request, ""));
        let (wanted, parts) = (path.split('/').skip(1), self.parts());
        method == self.method
            && wanted.clone().count() == parts.len()
            && wanted.zip(&parts).all(|(wanted, part)| wanted == "*" || wanted == part)
    }

    /// The parts of the path below the repository.
    pub(super) fn parts(&self) -> Vec<String> {
        let below = self.path.strip_prefix(&format!("/repos/{REPO}")).unwrap_or(&self.path);
        let decode = |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into();
        below.split('/').skip(1).map(decode).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The request has no effect, and gets this status.
    Refuse(u16),
    /// The request has no effect, and gets a 429 that asks for this many seconds.
    Limit(u64),
    /// The request takes effect, and gets this status all the same.
    Lose(u16),
    /// The request takes effect, and is never answered.
    Hang,
}

type Event = Box<dyn FnOnce(&mut State) + Send>;

pub(super) struct Trigger {
    request: String,
    effect: Result<Event, Fault>,
}

impl Trigger {
    pub fn fault(request: &str, fault: Fault) -> Self {
        Self { request: request.to_owned(), effect: Err(fault) }
    }

    pub fn event(request: &str, event: Event) -> Self {
        Self { request: request.to_owned(), effect: Ok(event) }
    }
}

pub(super) struct Reply {
    pub status: u16,
    /// A string is sent as text, and null as nothing.
    pub body: Value,
    pub headers: Vec<(&'static str, String)>,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Value>) -> Self {
        Self { status, body: body.into(), headers: Vec::new() }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::new(status, json!({"message": message, "documentation_url": "https://docs.test"}))
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    /// Cuts a list down to the page that was asked for.
    fn paged(mut self, url: &str, request: &Exchange) -> Self {
        let number = |key: &str| request.query.get(key).map(|text| text.parse::<usize>().unwrap());
        let (size, page) = (number("per_page").unwrap_or(30).min(100), number("page").unwrap_or(1));
        let keys = ["check_runs", "statuses", "workflow_runs", "jobs"];
        let list = match keys.into_iter().find(|&key| self.body[key].is_array()) {
            Some(key) => {
                self.body["total_count"] = self.body[key].as_array().unwrap().len().into();
                &mut self.body[key]
            }
            None => &mut self.body,
        };
        let Value::Array(items) = list else { return self };
        let has_more = page * size < items.len();
        *items = items.drain(..).skip((page - 1) * size).take(size).collect();
        let link = |page: usize| {
            let mut query = request.query.clone();
            query.insert("page".to_owned(), page.to_string());
            Url::parse_with_params(&format!("{url}{}", request.path), query).unwrap()
        };
        let links = format!(r#"<{}>; rel="first", <{}>; rel="next""#, link(1), link(page + 1));
        if has_more { self.header("Link", links) } else { self }
    }

    fn conditional(self, request: &Exchange) -> Self {
        let mut hasher = DefaultHasher::new();
        self.body.to_string().hash(&mut hasher);
        let etag = format!(r#"W/"{:x}""#, hasher.finish());
        let is_unchanged = request.headers.get("if-none-match") == Some(&etag);
        if is_unchanged { Self::new(304, ()) } else { self }.header("ETag", etag)
    }
}

pub(super) fn bind() -> Server {
    Server::http("127.0.0.1:0").unwrap()
}

pub(super) struct Listener {
    server: Arc<Server>,
    thread: Option<JoinHandle<()>>,
}

impl Listener {
    pub fn start(server: Server, state: Arc<Mutex<State>>, is_storage: bool) -> Self {
        let server = Arc::new(server);
        let incoming = server.clone();
        let thread = std::thread::spawn(move || {
            let mut hanging = Vec::new();
            for mut request in incoming.incoming_requests() {
                // A client that was killed may leave half a request, or not wait for its answer.
                let Some(exchange) = read(&mut request, is_storage) else { continue };
                let reply = state.lock().exchange(exchange);
                match reply {
                    Some(reply) => drop(request.respond(response(reply))),
                    None => hanging.push(request),
                }
            }
        });
        Self { server, thread: Some(thread) }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.server.unblock();
        let has_ended_well = self.thread.take().is_some_and(|thread| thread.join().is_ok());
        assert!(has_ended_well || std::thread::panicking(), "the fake GitHub panicked");
    }
}

fn read(request: &mut Request, is_for_storage: bool) -> Option<Exchange> {
    let mut body = String::new();
    request.as_reader().read_to_string(&mut body).ok()?;
    let url = Url::parse("http://127.0.0.1").unwrap().join(request.url()).unwrap();
    let headers = request.headers().iter();
    Some(Exchange {
        at: Instant::now(),
        method: request.method().to_string(),
        path: url.path().trim_start_matches("/api/v3").replace("/api/graphql", "/graphql"),
        is_for_enterprise_server: url.path().starts_with("/api/"),
        query: url.query_pairs().into_owned().collect(),
        headers: headers
            .map(|it| (it.field.to_string().to_lowercase(), it.value.to_string()))
            .collect(),
        body: if body.is_empty() { Value::Null } else { serde_json::from_str(&body).ok()? },
        is_proxied: !request.url().starts_with('/'),
        is_for_storage,
        is_spoiled: false,
        status: 0,
        reply: Value::Null,
    })
}

fn response(reply: Reply) -> Response<std::io::Cursor<Vec<u8>>> {
    let (kind, text) = match reply.body {
        Value::Null => ("text/plain", String::new()),
        Value::String(text) => ("text/plain", text),
        json => ("application/json", json.to_string()),
    };
    let headers = reply.headers.into_iter().chain([("Content-Type", kind.to_owned())]);
    headers.fold(Response::from_data(text).with_status_code(reply.status), |response, header| {
        response.with_header(Header::from_bytes(header.0, header.1).unwrap())
    })
}

impl State {
    fn exchange(&mut self, mut exchange: Exchange) -> Option<Reply> {
        let is_about_base = exchange.query.get("head_sha").is_some_and(|sha| self.is_on_base(sha));
        let due = self.triggers.iter().position(|it| exchange.is(&it.request) && !is_about_base);
        let effect = due.map(|index| self.triggers.remove(index).effect);
        let fault = effect.and_then(|effect| effect.map(|event| event(self)).err());
        let reply = match fault {
            Some(Fault::Refuse(status)) => Reply::error(status, "Refused"),
            Some(Fault::Limit(seconds)) => {
                Reply::error(429, "API rate limit exceeded").header("Retry-After", seconds)
            }
            Some(Fault::Lose(status)) => {
                self.answer(&exchange);
                Reply::new(status, "<html>Unicorn!</html>")
            }
            Some(Fault::Hang) | None => self.answer(&exchange),
        };
        (exchange.status, exchange.reply) = (reply.status, reply.body.clone());
        exchange.is_spoiled = fault.is_some();
        self.exchanges.push(exchange);
        (!matches!(fault, Some(Fault::Hang))).then_some(reply)
    }

    fn answer(&mut self, request: &Exchange) -> Reply {
        if request.is_for_storage {
            return self.stored_log(&request.path);
        }
        if request.headers.get("authorization") != Some(&format!("Bearer {TOKEN}")) {
            return Reply::error(401, "Bad credentials");
        }
        match self.route(request) {
            reply if request.method == "GET" && reply.status == 200 => {
                reply.paged(&self.url, request).conditional(request)
            }
            reply => reply,
        }
    }
}
