//! Requests to the forge take the proxy that the environment names.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use super::one_card;
use crate::support::until;

#[test]
fn http_proxy_carries_every_request() {
    let (world, hub) = one_card();
    // The storage port has no API, so the card can land only through the proxy.
    world.configure(json!({"github": {"api_url": hub.storage_url}}));
    world.set_env("HTTP_PROXY", &hub.url);

    world.go().ok();

    assert_eq!(hub.merged(), ["US-001"]);
    assert!(hub.state().exchanges.iter().all(|exchange| exchange.is_proxied));
}

#[test]
fn no_proxy_exempts_a_host() {
    let (world, hub) = one_card();
    world.set_env("HTTP_PROXY", &hub.storage_url);
    world.set_env("NO_PROXY", "example.test,127.0.0.1");

    world.go().ok();

    assert!(!hub.state().exchanges.iter().any(|exchange| exchange.is_proxied));
}

#[test]
fn https_proxy_is_asked_for_a_tunnel_and_never_sees_the_token() {
    let (world, hub) = one_card();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let api = hub.url.trim_start_matches("http://");
    world.configure(json!({"github": {"api_url": format!("https://{api}")}}));
    world.set_env("HTTPS_PROXY", format!("http://{}", proxy.local_addr().unwrap()));

    let _run = world.start_loop();
    proxy.set_nonblocking(true).unwrap();
    let mut client = None;
    until("a connection", || {
        client = proxy.accept().ok();
        client.is_some()
    });
    let (mut client, _) = client.unwrap();
    client.set_nonblocking(false).unwrap();
    let lines = BufReader::new(&client).lines().map(Result::unwrap);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    client.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").unwrap();

    assert_eq!(head[0], format!("CONNECT {api} HTTP/1.1"));
    assert!(!head.concat().contains(crate::support::github::TOKEN));
}
