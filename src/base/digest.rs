//! The hash algorithms that CMake can check a download with.

use std::io::{self, Read};

use sha2::digest::DynDigest;

type Start = fn() -> Box<dyn DynDigest>;

const ALL: [(&str, Start); 10] = [
    ("MD5", start::<md5::Md5>),
    ("SHA1", start::<sha1::Sha1>),
    ("SHA224", start::<sha2::Sha224>),
    ("SHA256", start::<sha2::Sha256>),
    ("SHA384", start::<sha2::Sha384>),
    ("SHA512", start::<sha2::Sha512>),
    ("SHA3_224", start::<sha3::Sha3_224>),
    ("SHA3_256", start::<sha3::Sha3_256>),
    ("SHA3_384", start::<sha3::Sha3_384>),
    ("SHA3_512", start::<sha3::Sha3_512>),
];

fn start<D: DynDigest + Default + 'static>() -> Box<dyn DynDigest> {
    Box::new(D::default())
}

/// One of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Algorithm(usize);

impl Algorithm {
    pub fn named(name: &str) -> Option<Algorithm> {
        ALL.iter().position(|(known, _)| known.eq_ignore_ascii_case(name)).map(Algorithm)
    }

    /// The usual one that gives as many hex digits.
    pub fn of_hex(digits: &str) -> Option<Algorithm> {
        let name = match digits.len() {
            32 => "MD5",
            40 => "SHA1",
            64 => "SHA256",
            96 => "SHA384",
            128 => "SHA512",
            _ => return None,
        };
        Algorithm::named(name).filter(|_| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }

    pub fn name(self) -> &'static str {
        ALL[self.0].0
    }

    pub fn hasher(self) -> Box<dyn DynDigest> {
        ALL[self.0].1()
    }
}

/// Reads `content` to its end.
pub fn sha256_of(mut content: impl Read) -> io::Result<[u8; 32]> {
    let mut hash = <sha2::Sha256 as sha2::Digest>::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match content.read(&mut buffer)? {
            0 => return Ok(sha2::Digest::finalize(hash).into()),
            length => sha2::Digest::update(&mut hash, &buffer[..length]),
        }
    }
}
