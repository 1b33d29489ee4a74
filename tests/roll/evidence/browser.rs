//! Real Chromium photographs a page that a card changed, and then reads the review page.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::attest::captures::site;
use crate::support::{Running, World, build};

/// No name resolves, so Chromium's own services reach nothing.
const LOOPBACK_ONLY: &str =
    "--no-proxy-server '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'";

/// The page's DOM, its console's lines, and the addresses that it asked for.
fn visit(world: &World, browser: &Path, page: &Path) -> (String, Vec<String>, Vec<String>) {
    let scratch = tempfile::tempdir().unwrap();
    let net_log = scratch.path().join("net.json");
    let mut command = Command::new(browser);
    command.env_clear().env("PATH", &world.bin).env("HOME", scratch.path());
    command.args(["--headless", "--no-sandbox", "--disable-gpu", "--enable-logging=stderr"]);
    command.args(["--dump-dom", &format!("--log-net-log={}", net_log.display())]).arg(page);
    let output = Running::start(command).finish().ok();
    let console = output.stderr.lines().filter(|line| line.contains(":CONSOLE"));

    // An event is a line. The browser's own requests have no page behind them.
    let net_log = fs::read_to_string(net_log).unwrap();
    let events =
        net_log.lines().flat_map(|l| serde_json::from_str::<Value>(l.trim_end_matches(',')));
    let asked = events.filter_map(|event| {
        let key = event["params"]["network_isolation_key"].as_str()?;
        key.starts_with("file:").then(|| event["params"]["url"].to_string())
    });
    (output.stdout.clone(), console.map(str::to_owned).collect(), asked.collect())
}

#[test]
#[ignore = "needs Chromium"]
fn chromium_captures_a_changed_page_and_reads_the_review_page_offline() {
    let world = site();
    let chromium = which::which("chromium").expect("chromium is on PATH");
    let script = format!("PATH=/usr/bin:/bin exec {} {LOOPBACK_ONLY} \"$@\"", chromium.display());
    let browser = world.program("chromium", &script);
    world.repo.commit("Add a page", &[("page.html", "<h1>Closed</h1>")]);
    // Only a browser that runs the page's script sees this change.
    let edit = r#"echo '<script>document.body.bgColor = "green"</script>' >> page.html"#;
    world.builder("US-001").plays([build(edit).check("grep -q green page.html")]);
    world.go().ok();

    let page = world.repo.path.join(world.json(["attest", "US-001"])["page"].as_str().unwrap());
    let pictures = fs::read_dir(page.with_file_name("screenshots")).unwrap();
    let pictures: Vec<_> = pictures.map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
    assert!(pictures.len() == 2 && pictures[0] != pictures[1]);
    assert!(pictures.iter().all(|png| png[16..20] == 1280_u32.to_be_bytes()));

    let (dom, console, asked) = visit(&world, &browser, &page);
    assert!(dom.contains("Merged") && dom.matches("data:image/png").count() == 2);
    assert_eq!(json!([console, asked]), json!([[], []]));

    // The same instruments do see a page that misbehaves.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let noisy =
        format!("<script>nope()</script><img src=http://{}/>", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    fs::write(world.top.join("noisy.html"), noisy).unwrap();
    let (_, console, asked) = visit(&world, &browser, &world.top.join("noisy.html"));
    assert!(!console.is_empty() && !asked.is_empty(), "{console:?} {asked:?}");
}
