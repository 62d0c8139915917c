//! What the server of `lakeloom ui` refuses. The page's own tests cover what it serves.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::binary::Shell;

/// A client of the server that the test has started, and the headers that it sends.
#[derive(Clone)]
struct Client<'a> {
    address: &'a str,
    headers: String,
}

impl<'a> Client<'a> {
    fn new(address: &'a str) -> Self {
        let headers = format!("Host: {address}");
        Self { address, headers }
    }

    fn with_header(&self, name: &str, value: &str) -> Self {
        Self {
            address: self.address,
            headers: format!("{}\r\n{name}: {value}", self.headers),
        }
    }

    fn with_token(&self, token: &str) -> Self {
        self.with_header("Authorization", &format!("Bearer {token}"))
    }

    /// The response to a method and path, such as `GET /`, which must have this status.
    #[track_caller]
    fn expect(&self, status: u16, request: &str, body: &str) -> String {
        let Self { address, headers } = self;
        let length = body.len();
        let mut stream = TcpStream::connect(address).unwrap();
        write!(
            stream,
            "{request} HTTP/1.1\r\n\
             {headers}\r\n\
             Content-Length: {length}\r\n\
             Connection: close\r\n\
             \r\n\
             {body}"
        )
        .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        assert!(
            response.starts_with(&format!("HTTP/1.1 {status}")),
            "{request}\n{headers}\n{response}"
        );
        response
    }
}

/// A project in `p`, with a hidden file in it and a link to a file that lies outside it.
fn project() -> Shell {
    let mut shell = Shell::new();
    shell.write("page/index.html", "page");
    shell.write("secret.csv", "a\nb");
    shell.write("p/a.sql", "SELECT 1");
    shell.write("p/.env", "A=1");
    std::os::unix::fs::symlink(shell.path("."), shell.path("p/link")).unwrap();
    shell.ok(&["-C", "p", "sql", "CREATE TABLE t (n INT)"]);
    shell.set_variable("LAKELOOM_PAGE", "page");
    shell
}

#[test]
fn the_server_gives_only_the_project_and_only_to_its_own_page() {
    let shell = project();
    let mut server = shell.start(&["-C", "p", "ui"]);
    let url = server.next_line();
    let without_scheme = url.strip_prefix("http://").unwrap();
    let (address, token) = without_scheme.split_once("/#token=").unwrap();
    assert!(address.starts_with("127.0.0.1:"));

    let anyone = Client::new(address);
    anyone.expect(200, "GET /", "");
    anyone.expect(404, "GET /../secret.csv", "");
    anyone.expect(401, "GET /api/files/a.sql", "");
    anyone.expect(401, "GET /%61pi/files/a.sql", "");
    let with_wrong_token = anyone.with_token(&token[1..]);
    with_wrong_token.expect(401, "GET /api/project", "");

    let page = anyone.with_token(token);
    only_its_own_origin_is_served(&page);
    only_the_project_is_read(&page, &shell);
    only_the_project_is_written(&page);

    page.expect(200, "POST /api/request", r#"{"type": "catalog"}"#);
    let listing = page.expect(200, "GET /api/project", "");
    assert_eq!(listing.matches(r#""path""#).count(), 2, "{listing}");
}

fn only_its_own_origin_is_served(page: &Client) {
    let mut with_other_host = page.clone();
    with_other_host.headers = page.headers.replace("127.0.0.1", "shop.example");
    with_other_host.expect(403, "GET /api/project", "");

    let from_other_origin = page.with_header("Origin", "http://shop.example");
    from_other_origin.expect(403, "GET /api/project", "");

    let from_own_origin = page.with_header("Origin", &format!("http://{}", page.address));
    from_own_origin.expect(200, "GET /api/files/a.sql", "");
}

fn only_the_project_is_read(page: &Client, shell: &Shell) {
    let absolute = shell.path("secret.csv");
    for path in [
        "../secret.csv",
        "%2E%2E%2Fsecret.csv",
        absolute.to_str().unwrap(),
        "link/secret.csv",
        ".env",
    ] {
        page.expect(403, &format!("GET /api/files/{path}"), "");
    }
}

fn only_the_project_is_written(page: &Client) {
    page.expect(403, "PUT /api/files/lakehouse/a.txt", "x");

    let out_of_date = page.with_header("If-Match", "\"old\"");
    out_of_date.expect(412, "PUT /api/files/a.sql", "x");

    let creating = page.with_header("If-None-Match", "*");
    creating.expect(204, "PUT /api/files/new/b.sql", "x");

    let export = r#"{"type": "export", "query": "SELECT 1", "format": "csv", "path": "../a.csv"}"#;
    page.expect(403, "POST /api/request", export);
}
