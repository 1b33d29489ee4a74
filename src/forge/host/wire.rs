//! One HTTP exchange: proxies, certificates, redirects, and limits on time and size.

use std::sync::Once;
use std::time::Duration;

use anyhow::Context;
use http::header::{IF_NONE_MATCH, LOCATION, USER_AGENT};
use http::response::Parts;
use http::{HeaderValue, Method, StatusCode};
use http_body_util::BodyExt;
use octocrab::Octocrab;
use serde_json::Value;
use tokio::runtime::Runtime;
use url::Url;

use crate::lang::{Message, msg};
use crate::text;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const TIMEOUT: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 5;
const MOST_BYTES: usize = 32 << 20;
const TAIL_BYTES: usize = 1 << 20;

pub struct HttpRequest<'a> {
    pub method: Method,
    pub url: &'a str,
    pub body: Option<&'a Value>,
    pub etag: Option<&'a HeaderValue>,
    /// Whether a long reply loses its start, where otherwise it would fail.
    pub keeps_tail: bool,
}

impl<'a> HttpRequest<'a> {
    pub fn get(url: &'a str) -> Self {
        Self { method: Method::GET, url, body: None, etag: None, keeps_tail: false }
    }
}

pub struct Wire {
    client: Octocrab,
    runtime: Runtime,
    timeout: Duration,
}

impl Wire {
    /// octocrab adds `token` to requests for `api_url`'s host and port, and to no others.
    pub fn new(api_url: &str, token: &str) -> anyhow::Result<Self> {
        static CRYPTO: Once = Once::new();
        CRYPTO.call_once(|| {
            #[allow(deprecated, reason = "the post-quantum provider, aws-lc, is a large C build")]
            let installed = rustls::crypto::ring::default_provider().install_default();
            installed.expect("nothing else in Roll sets up TLS");
        });
        let settings = || {
            let settings = reqwest::Client::builder()
                .connect_timeout(CONNECT_TIMEOUT)
                .redirect(reqwest::redirect::Policy::none());
            // Unit tests share the developer's environment, and must stay on loopback.
            if cfg!(test) { settings.no_proxy() } else { settings }
        };
        let carrier = match settings().build() {
            // A machine with no certificates can still speak plain HTTP.
            Err(_) if api_url.starts_with("http:") => settings().tls_certs_only([]).build()?,
            built => built?,
        };
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("forge")
            .enable_all()
            .build()
            .context("could not start a thread")?;
        let client = runtime.block_on(async {
            Octocrab::builder()
                .base_uri(api_url)?
                .upload_uri(api_url)?
                .personal_token(token.to_owned())
                .add_header(USER_AGENT, concat!("roll/", env!("CARGO_PKG_VERSION")).to_owned())
                .build_with_reqwest(carrier)
        });
        let client = client.map_err(|error| anyhow::anyhow!(cause(&error)))?;
        Ok(Self { client, runtime, timeout: TIMEOUT })
    }

    /// The error says why there is no answer.
    pub fn send(&self, request: &HttpRequest) -> Result<(Parts, Vec<u8>), Message> {
        let answer = async { tokio::time::timeout(self.timeout, self.follow(request)).await };
        let answer = self.runtime.block_on(answer);
        answer.unwrap_or_else(|_| Err(msg!("no answer within {}", text::duration(self.timeout))))
    }

    async fn follow(&self, request: &HttpRequest<'_>) -> Result<(Parts, Vec<u8>), Message> {
        let mut url = Url::parse(request.url).map_err(|error| cause(&error))?;
        for _ in 0..=MOST_REDIRECTS {
            let (head, body) = self.exchange(request, &url).await?;
            match redirect(&request.method, &url, &head) {
                Some(next) => url = next,
                None => return Ok((head, body)),
            }
        }
        Err(msg!("too many redirects"))
    }

    async fn exchange(
        &self,
        request: &HttpRequest<'_>,
        url: &Url,
    ) -> Result<(Parts, Vec<u8>), Message> {
        let mut head = http::Request::builder().method(&request.method).uri(url.as_str());
        if let Some(etag) = request.etag {
            head = head.header(IF_NONE_MATCH, etag);
        }
        let sent = self.client.build_request(head, request.body).map_err(|error| cause(&error))?;
        let response = self.client.execute(sent).await.map_err(|error| cause(&error))?;
        let (head, mut stream) = response.into_parts();
        let mut kept = Vec::new();
        while let Some(frame) = stream.frame().await {
            if let Some(data) = frame.map_err(|error| cause(&error))?.data_ref() {
                kept.extend_from_slice(data);
            }
            if request.keeps_tail && kept.len() > 2 * TAIL_BYTES {
                kept.drain(..kept.len() - TAIL_BYTES);
            } else if kept.len() > MOST_BYTES {
                return Err(msg!("the reply is larger than {} MiB", MOST_BYTES >> 20));
            }
        }
        Ok((head, kept))
    }
}

/// Where to ask next. A renamed repository and a job's log both redirect. A write never goes to
/// another host, and nothing goes from HTTPS to HTTP.
fn redirect(method: &Method, from: &Url, reply: &Parts) -> Option<Url> {
    let to = from.join(reply.headers.get(LOCATION)?.to_str().ok()?).ok()?;
    let is_followed = match reply.status {
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => true,
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND | StatusCode::SEE_OTHER => {
            method == Method::GET
        }
        _ => false,
    };
    let is_safe = to.origin() == from.origin()
        || method == Method::GET && (to.scheme() == "https" || to.scheme() == from.scheme());
    (is_followed && is_safe).then_some(to)
}

/// The innermost error. The outer ones say one word, a backtrace, or a signed address.
fn cause(error: &(dyn std::error::Error + 'static)) -> Message {
    let chain = std::iter::successors(Some(error), |error| error.source());
    let innermost = chain.last().unwrap_or(error).to_string();
    Message::verbatim(text::one_line(innermost.lines().next().unwrap_or("unknown error")))
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_server_that_never_answers_is_given_up_on() {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", silent.local_addr().unwrap());
        let mut wire = Wire::new(&url, "token").unwrap();
        wire.timeout = Duration::from_millis(100);
        assert_eq!(wire.send(&HttpRequest::get(&url)).unwrap_err(), "no answer within 0.1s");
    }

    #[test]
    fn a_redirect_takes_no_write_elsewhere_and_nothing_out_of_https() {
        let is_followed = |method, status: u16, to: &str| {
            let reply = http::Response::builder().status(status).header(LOCATION, to);
            let (reply, ()) = reply.body(()).unwrap().into_parts();
            redirect(&method, &"https://api.test/a".parse().unwrap(), &reply).is_some()
        };
        assert!(is_followed(Method::GET, 302, "https://logs.test/b"));
        assert!(is_followed(Method::PUT, 307, "/b"));
        assert!(!is_followed(Method::GET, 301, "http://api.test/a"));
        assert!(!is_followed(Method::PUT, 307, "https://other.test/b"));
        assert!(!is_followed(Method::POST, 201, "/b"));
    }
}
