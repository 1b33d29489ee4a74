//! Serves the current folder on `PORT`. It is a program of its own, which scenarios compile.

use std::io::{BufRead, BufReader, Write};

fn main() -> std::io::Result<()> {
    let port = std::env::var("PORT").expect("PORT is set");
    for stream in std::net::TcpListener::bind(format!("127.0.0.1:{port}"))?.incoming().flatten() {
        std::thread::spawn(move || {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else {
                return Ok(());
            };
            let (status, body) = match std::fs::read_to_string(format!(".{path}")) {
                Ok(body) => ("200 OK", body),
                Err(error) => ("404 Not Found", error.to_string()),
            };
            let headers = format!("Content-Type: text/html\r\nContent-Length: {}", body.len());
            write!(&stream, "HTTP/1.1 {status}\r\n{headers}\r\nConnection: close\r\n\r\n{body}")
        });
    }
    Ok(())
}
