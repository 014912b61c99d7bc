//! Archives with a hash, served on loopback.

use sha2::Digest;

use super::Released;

/// Answers each address with that address, apart from those that the tests use as faults.
fn serve(it: &Released) -> String {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let address = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let path = request.url().to_owned();
            let status = if path.contains("v4.") { 404 } else { 200 };
            let body = if path.contains("v3.") { vec![0; 3 << 20] } else { archive_at(&path) };
            let page =
                "Content-Type: text/html".parse().ok().filter(|_| request.url().contains("v5."));
            // With no length, only counting can tell that it is too large.
            let body = std::io::Cursor::new(body);
            drop(request.respond(tiny_http::Response::new(
                status.into(),
                Vec::from_iter(page),
                body,
                None,
                None,
            )));
        }
    });
    let folder = it.lib.folder.display();
    it.sandbox.configure_git(&format!("url.{folder}.insteadOf"), &format!("{address}/org/lib"));
    address
}

/// It starts as an archive of that name does.
fn archive_at(path: &str) -> Vec<u8> {
    let start: &[u8] = match path.rsplit('.').next() {
        _ if path.contains("v6.") => b"{\"message\": \"slow down\"}",
        Some("zip") => b"PK",
        Some("xz") => b"\xfd7zXZ\0",
        _ => b"\x1f\x8b",
    };
    [start, path.as_bytes()].concat()
}

fn sha256(path: &str) -> String {
    format!("URL_HASH SHA256={}", hex::encode(sha2::Sha256::digest(archive_at(path))))
}

fn declaration(address: &str, path: &str, hash: &str) -> String {
    format!("FetchContent_Declare(lib\n  URL {address}{path}\n  {hash})\n")
}

fn by_tag(address: &str, tag: &str) -> String {
    let path = format!("/org/lib/archive/refs/tags/{tag}.tar.gz");
    declaration(address, &path, &sha256(&path))
}

#[test]
fn a_bump_writes_the_new_address_and_its_hash_by_the_same_algorithm() {
    let sha512 = |path: &str| {
        format!("URL_HASH SHA512={}", hex::encode_upper(sha2::Sha512::digest(archive_at(path))))
    };
    let md5 = |path: &str| format!("URL_MD5 {}", hex::encode(md5::Md5::digest(archive_at(path))));
    let hashes: [&dyn Fn(&str) -> String; 3] = [&sha256, &sha512, &md5];
    let paths = [
        ["archive/refs/tags/v1.0.0.tar.gz", "archive/refs/tags/v1.1.0.tar.gz"],
        ["releases/download/v1.0.0/lib-1.0.0.tar.xz", "releases/download/v1.1.0/lib-1.1.0.tar.xz"],
        ["archive/@0@.zip", "archive/@2@.zip"],
    ];
    for (paths, hash) in paths.into_iter().zip(hashes) {
        let it = Released::new();
        let (address, paths) = (serve(&it), paths.map(|path| it.fill(&format!("/org/lib/{path}"))));
        let [old, new] = paths.map(|path| declaration(&address, &path, &hash(&path)));
        it.start_cmake(&old);
        it.app.run("bump lib").exits(0).says("second");
        it.expect("CMakeLists.txt", &new);
        it.app.run("check").exits(0).rule("values", "pass");
    }
}

#[test]
fn check_fails_an_archive_that_moved_without_its_hash() {
    let it = Released::new();
    let old = by_tag(&serve(&it), "v1.0.0");
    it.start_cmake(&old);
    it.stage("CMakeLists.txt", &old.replace("v1.0.0", "v1.1.0"));
    it.app.run("check").exits(1).rule("values", "fail").says("CMakeLists.txt:3: the SHA256 hash");
    it.app.run("check --offline").exits(2).rule("values", "cannot-tell");
    it.stage("CMakeLists.txt", &format!("{})", old.split("URL_HASH").next().unwrap()));
    it.app.run("check").exits(1).says("the archive of lib loses its hash");
}

#[test]
fn check_downloads_nothing_from_an_address_that_the_change_chose() {
    let it = Released::new();
    let address = serve(&it);
    it.start_cmake(&by_tag(&address, "v1.0.0"));
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let other = format!("http://{}", listener.local_addr().unwrap());
    it.stage("CMakeLists.txt", &by_tag(&other, "v1.1.0"));
    it.app.run("check").exits(1).rule("policy", "fail").says("isn't downloaded");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn a_download_that_fails_or_is_too_large_moves_nothing() {
    let it = Released::new();
    it.start_cmake(&by_tag(&serve(&it), "v1.0.0"));
    it.sandbox.set_env("ONEBIT_PINS_ARCHIVE_MIB", "1");
    for (tag, cause) in [
        ("v3.0.0", "over the limit of 1"),
        ("v5.0.0", "sent a web page"),
        ("v6.0.0", "not an archive of the kind that its name says"),
    ] {
        it.lib.change(tag);
        it.lib.git(&format!("tag {tag}"));
        it.app.run_in_vain("bump lib", 2).says("CMakeLists.txt:2").says(cause);
    }
}

#[test]
fn a_release_whose_file_the_server_lacks_is_passed_over() {
    let it = Released::new();
    let address = serve(&it);
    it.start_cmake(&by_tag(&address, "v1.0.0"));
    it.lib.git("tag v4.0.0");
    it.app.run("bump lib").exits(0).says("v4.0.0, which lacks a file").says("answered 404");
    it.expect("CMakeLists.txt", &by_tag(&address, "v1.1.0"));
}
