//! Runs `serve` for as long as it takes to photograph a card's pages, and no longer.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use url::{Position, Url};

use super::browser::Browser;
use super::{Pages, Part, Shot, Side, witness};
use crate::lang::{Message, msg};
use crate::model::CommandRun;
use crate::process::{self, Stop};
use crate::slot::{Job, Slot, how_it_ended};
use crate::text;

/// Room for a server that compiles first. `limits.test_timeout` can only shorten it.
const LONGEST_START: Duration = Duration::from_mins(5);
const LONGEST_ANSWER: Duration = Duration::from_mins(1);
const GLANCE: Duration = Duration::from_millis(25);

/// The path that `url` names on the project's own server. A loopback address stands for that
/// server whatever its port, and any other would show a page that the change never touched.
pub fn path_of(url: &str) -> Option<String> {
    let url = url.trim().replace(":${PORT}", "").replace(":$PORT", "");
    let lacks_scheme = ["localhost:", "localhost/", "127.0.0.1"].iter().any(|s| url.starts_with(s));
    let url = if lacks_scheme { format!("http://{url}") } else { url };
    let Ok(url) = Url::parse("http://localhost/").and_then(|root| root.join(&url)) else {
        return None;
    };
    let is_here = matches!(url.host_str()?, "localhost" | "127.0.0.1" | "0.0.0.0" | "[::1]");
    (is_here && url.scheme() == "http").then(|| url[Position::BeforePath..].to_owned())
}

/// One shot for each page.
pub fn photograph(side: &Side, slot: &mut Slot, pages: &Pages) -> Result<Vec<Shot>> {
    slot.restore()?;
    let (log, tmp, port) = (side.name("serve", "log"), process::private_tmp()?, slot.port());
    let (path, closing) = (side.workspace.log_path(&log), side.logs.stop.inner());
    let job = Job { timeout: Duration::MAX, ..side.job(pages.serve, tmp.path(), &path, &closing) };
    let patience = LONGEST_START.min(side.workspace.policy.limits.test_timeout);
    let (views, run) = slot.start(job, false, |child| {
        let browser = Browser::beside(&child, &pages.browser);
        std::thread::scope(|scope| {
            let server = scope.spawn(|| witness(child, pages.serve, &log));
            let look = || -> Result<Option<Vec<View>>> {
                let address = wait_for(port, patience, &closing, || server.is_finished())?;
                let view = |address, (index, path): (usize, &String)| match status(address, path) {
                    Some(..400) => browser
                        .shoot(side, &format!("http://{address}{path}"), index + 1)
                        .map(View::Seen),
                    Some(status) => Ok(View::Refused(msg!("answered {status}"))),
                    None => Ok(View::Refused(msg!("got no HTTP answer"))),
                };
                let all = |at| pages.paths.iter().enumerate().map(|page| view(at, page)).collect();
                address.map(all).transpose()
            };
            let views = look();
            closing.raise();
            let run = server.join().map_err(|_| anyhow!("the server's watcher failed"))??;
            Ok((views?, run))
        })
    })?;
    side.logs.stop.check()?;
    let Some(views) = views else {
        let how = match run.exit {
            Some(_) => msg!("{} before it listened on PORT", how_it_ended(&run)),
            None => msg!("did not listen on PORT within {}", text::duration(patience)),
        };
        return Ok(vec![Shot::missed(Part::Server, how, run); pages.paths.len()]);
    };
    // A server that Roll closed, having asked it everything, ran as it should.
    let run = CommandRun { exit: run.exit.or(Some(0)), ..run };
    let shot = |view| match view {
        View::Seen(shot) => shot,
        View::Refused(how) => Shot::missed(Part::Page, how, run.clone()),
    };
    Ok(views.into_iter().map(shot).collect())
}

enum View {
    Seen(Shot),
    Refused(Message),
}

/// Where the server listens. A server on `localhost` may have chosen either kind of address.
fn wait_for(
    port: u16,
    patience: Duration,
    stop: &Stop,
    has_ended: impl Fn() -> bool,
) -> Result<Option<SocketAddr>> {
    let loopbacks = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
    let started = Instant::now();
    while !has_ended() && started.elapsed() < patience {
        let mut addresses = loopbacks.iter().map(|&ip| SocketAddr::new(ip, port));
        if let Some(address) = addresses.find(|at| TcpStream::connect_timeout(at, GLANCE).is_ok()) {
            return Ok(Some(address));
        }
        stop.sleep(GLANCE)?;
    }
    Ok(None)
}

/// The page's HTTP status. A browser would photograph an error page as gladly as any other.
fn status(address: SocketAddr, path: &str) -> Option<u16> {
    let ask = || -> Result<u16> {
        let mut stream = TcpStream::connect_timeout(&address, LONGEST_ANSWER)?;
        stream.set_read_timeout(Some(LONGEST_ANSWER))?;
        let path = path.split('#').next().unwrap_or(path);
        let headers = format!("Host: {address}\r\nAccept: text/html,*/*\r\nConnection: close");
        stream.write_all(format!("GET {path} HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes())?;
        let (mut answer, mut line) = (BufReader::new(stream).take(1024), String::new());
        answer.read_line(&mut line)?;
        let status = line.strip_prefix("HTTP/").and_then(|rest| rest.split_whitespace().nth(1));
        Ok(status.ok_or_else(|| anyhow!("not HTTP"))?.parse()?)
    };
    ask().into_iter().next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deliverable_url_names_a_path_on_the_projects_own_server() {
        for (url, path) in [
            ("/health?a=1#top", "/health?a=1#top"),
            ("docs/a b.html", "/docs/a%20b.html"),
            ("http://localhost:3000/x", "/x"),
            ("localhost:3000/x", "/x"),
            ("http://127.0.0.1:$PORT/x", "/x"),
            ("/a\r\nHost: b", "/aHost:%20b"),
        ] {
            assert_eq!(path_of(url).as_deref(), Some(path), "{url}");
        }
        for url in ["https://shop.example/", "//shop.example/", "file:///a", "javascript:1"] {
            assert_eq!(path_of(url), None, "{url}");
        }
    }
}
