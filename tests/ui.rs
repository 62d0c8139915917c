//! What the server of `lakeloom ui` refuses. The page's own tests cover what it serves.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::binary::Shell;

#[test]
fn the_server_gives_only_the_project_and_only_to_its_own_page() {
    let mut shell = Shell::new();
    for (path, text) in [
        ("page/index.html", "page"),
        ("secret.csv", "a\nb"),
        ("p/a.sql", "SELECT 1"),
        ("p/.env", "A=1"),
    ] {
        shell.write(path, text);
    }
    std::os::unix::fs::symlink(shell.path("."), shell.path("p/link")).unwrap();
    shell.ok(&["-C", "p", "sql", "CREATE TABLE t (n INT)"]);
    shell
        .environment
        .push(("LAKELOOM_PAGE".into(), "page".into()));
    let (_server, mut lines) = shell.start(&["-C", "p", "ui"]);
    let address = lines.next().unwrap().unwrap();
    let (host, token) = address
        .strip_prefix("http://")
        .unwrap()
        .split_once("/#token=")
        .unwrap();
    assert!(host.starts_with("127.0.0.1:"));

    let send = |start: &str, headers: &str, body: &str| {
        let (mut stream, mut response) = (TcpStream::connect(host).unwrap(), String::new());
        let length = body.len();
        write!(stream, "{start} HTTP/1.1\r\n{headers}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}")
            .unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    };
    let (anyone, own) = (
        format!("Host: {host}"),
        format!("Host: {host}\r\nAuthorization: Bearer {token}"),
    );
    let cases = [
        ("GET /", anyone.clone(), "", 200),
        ("GET /../secret.csv", anyone.clone(), "", 404),
        ("GET /api/files/a.sql", anyone.clone(), "", 401),
        ("GET /%61pi/files/a.sql", anyone.clone(), "", 401),
        (
            "GET /api/project",
            format!("{anyone}\r\nAuthorization: Bearer {}", &token[1..]),
            "",
            401,
        ),
        (
            "GET /api/project",
            own.replace("127.0.0.1", "shop.example"),
            "",
            403,
        ),
        (
            "GET /api/project",
            format!("{own}\r\nOrigin: http://shop.example"),
            "",
            403,
        ),
        (
            "GET /api/files/a.sql",
            format!("{own}\r\nOrigin: http://{host}"),
            "",
            200,
        ),
        ("GET /api/files/../secret.csv", own.clone(), "", 403),
        ("GET /api/files/%2E%2E%2Fsecret.csv", own.clone(), "", 403),
        (
            &format!("GET /api/files/{}", shell.path("secret.csv").display()),
            own.clone(),
            "",
            403,
        ),
        ("GET /api/files/link/secret.csv", own.clone(), "", 403),
        ("GET /api/files/.env", own.clone(), "", 403),
        ("PUT /api/files/lakehouse/a.txt", own.clone(), "x", 403),
        (
            "PUT /api/files/a.sql",
            format!("{own}\r\nIf-Match: \"old\""),
            "x",
            412,
        ),
        (
            "PUT /api/files/new/b.sql",
            format!("{own}\r\nIf-None-Match: *"),
            "x",
            204,
        ),
        (
            "POST /api/request",
            own.clone(),
            r#"{"type": "export", "query": "SELECT 1", "format": "csv", "path": "../a.csv"}"#,
            403,
        ),
        (
            "POST /api/request",
            own.clone(),
            r#"{"type": "catalog"}"#,
            200,
        ),
    ];
    for (start, headers, body, status) in cases {
        let response = send(start, &headers, body);
        assert!(
            response.starts_with(&format!("HTTP/1.1 {status}")),
            "{start}\n{headers}\n{response}"
        );
    }
    let listing = send("GET /api/project", &own, "");
    assert_eq!(listing.matches(r#""path""#).count(), 2, "{listing}");
}
