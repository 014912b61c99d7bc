//! Reads the chat templates in a GGUF file's header, and passes over all else in it.
//!
//! The header's lengths are not believed: only a template is kept, and only up to a limit.

use std::collections::BTreeMap;
use std::io::{self, BufReader, ErrorKind, Read, Take};

pub(super) const HEADER_LIMIT: u64 = 192 << 20;
/// Of all the templates together. The longest real ones have some tens of KB.
pub(super) const TEMPLATE_LIMIT: u64 = 4 << 20;
const TEMPLATE_KEY: &str = "tokenizer.chat_template";
const KEY_LIMIT: u64 = 65_535;
const DEEPEST_ARRAY: usize = 8;
const STRING: u32 = 8;
const ARRAY: u32 = 9;

struct Header<R> {
    bytes: Take<BufReader<R>>,
    is_big_endian: bool,
}

/// By name. The main template's is empty.
pub(super) fn templates_in(file: impl Read) -> io::Result<BTreeMap<String, Vec<u8>>> {
    let mut header =
        Header { bytes: BufReader::new(file).take(HEADER_LIMIT), is_big_endian: false };
    header.templates().map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof if header.bytes.limit() == 0 => too_long(),
        ErrorKind::UnexpectedEof => invalid("it ends within its header"),
        _ => error,
    })
}

impl<R: Read> Header<R> {
    fn templates(&mut self) -> io::Result<BTreeMap<String, Vec<u8>>> {
        if self.array()? != *b"GGUF" {
            return Err(invalid("it is no GGUF file"));
        }
        self.is_big_endian = match self.array()? {
            [2 | 3, 0, 0, 0] => false,
            [0, 0, 0, 2 | 3] => true,
            _ => return Err(invalid("its version of GGUF is unknown")),
        };
        let _tensors = self.u64()?;
        let mut templates = BTreeMap::new();
        let mut room = TEMPLATE_LIMIT;
        for _ in 0..self.u64()? {
            let key = String::from_utf8_lossy(&self.string(KEY_LIMIT)?).into_owned();
            let kind = self.u32()?;
            let rest = key.strip_prefix(TEMPLATE_KEY);
            let Some(name) = rest.filter(|it| it.is_empty() || it.starts_with('.')) else {
                self.skip_values(kind, 1, 0)?;
                continue;
            };
            if kind != STRING {
                return Err(invalid("its chat template is no string"));
            }
            room = room.checked_sub(key.len() as u64).ok_or_else(oversized)?;
            let text = self.string(room)?;
            room -= text.len() as u64;
            if templates.insert(name.strip_prefix('.').unwrap_or(name).to_owned(), text).is_some() {
                return Err(invalid("it has two chat templates of one name"));
            }
        }
        Ok(templates)
    }

    fn skip_values(&mut self, kind: u32, count: u64, depth: usize) -> io::Result<()> {
        if count > self.bytes.limit() {
            return Err(too_long());
        }
        let width = match kind {
            0 | 1 | 7 => 1,
            2 | 3 => 2,
            4..=6 => 4,
            10..=12 => 8,
            STRING => {
                return (0..count).try_for_each(|_| self.u64().and_then(|it| self.skip(it)));
            }
            ARRAY if depth < DEEPEST_ARRAY => {
                return (0..count).try_for_each(|_| {
                    let inner = self.u32()?;
                    let length = self.u64()?;
                    self.skip_values(inner, length, depth + 1)
                });
            }
            _ => return Err(invalid("its header has a value of an unknown kind")),
        };
        self.skip(count.saturating_mul(width))
    }

    fn skip(&mut self, length: u64) -> io::Result<()> {
        if length > self.bytes.limit() {
            return Err(too_long());
        }
        let skipped = io::copy(&mut self.bytes.by_ref().take(length), &mut io::sink())?;
        if skipped < length { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    fn string(&mut self, limit: u64) -> io::Result<Vec<u8>> {
        let length = self.u64()?;
        if length > limit {
            return Err(oversized());
        }
        let mut text = vec![0; length as usize];
        self.bytes.read_exact(&mut text)?;
        Ok(text)
    }

    fn u32(&mut self) -> io::Result<u32> {
        let bytes = self.array()?;
        Ok(if self.is_big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) })
    }

    fn u64(&mut self) -> io::Result<u64> {
        let bytes = self.array()?;
        Ok(if self.is_big_endian { u64::from_be_bytes(bytes) } else { u64::from_le_bytes(bytes) })
    }

    fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.bytes.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

fn invalid(fault: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, fault)
}

fn too_long() -> io::Error {
    invalid("its header is over the limit of 192 MiB")
}

fn oversized() -> io::Error {
    invalid("its header has a key over 64 KiB, or templates over 4 MiB")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn string(text: &str) -> Vec<u8> {
        [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
    }

    fn header(pairs: &[(&str, u32, Vec<u8>)]) -> Vec<u8> {
        let mut bytes =
            [&b"GGUF\x03\0\0\0"[..], &[0; 8], &(pairs.len() as u64).to_le_bytes()].concat();
        for (key, kind, value) in pairs {
            bytes.extend([&string(key)[..], &kind.to_le_bytes(), value].concat());
        }
        bytes
    }

    fn array(kind: u32, count: u64, items: &[u8]) -> Vec<u8> {
        [&kind.to_le_bytes()[..], &count.to_le_bytes(), items].concat()
    }

    fn sample() -> Vec<u8> {
        let tokens = [string(TEMPLATE_KEY), string("b")].concat();
        header(&[
            ("tokens", ARRAY, array(STRING, 2, &tokens)),
            ("nested", ARRAY, array(ARRAY, 1, &array(2, 3, &[0; 6]))),
            ("tokenizer.chat_templates", ARRAY, array(STRING, 1, &string("rag"))),
            (TEMPLATE_KEY, STRING, string("main")),
            ("tokenizer.chat_template.rag", STRING, string("other")),
            ("last", 12, vec![0; 8]),
        ])
    }

    #[test]
    fn every_template_is_found_and_no_header_that_is_cut_short_has_an_answer() {
        let whole = sample();
        let expected = [("".to_owned(), b"main".to_vec()), ("rag".to_owned(), b"other".to_vec())];
        assert_eq!(templates_in(&whole[..]).unwrap(), expected.into());
        assert!((0..whole.len()).all(|length| templates_in(&whole[..length]).is_err()));
    }

    #[test]
    fn a_length_that_lies_is_refused_before_it_is_read() {
        let huge = u64::MAX.to_le_bytes().to_vec();
        for pair in [
            (TEMPLATE_KEY, STRING, huge.clone()),
            ("name", STRING, huge),
            ("scores", ARRAY, array(12, HEADER_LIMIT / 2, &[])),
            ("tokens", ARRAY, array(STRING, u64::MAX, &[])),
            ("deep", ARRAY, array(ARRAY, 1, &[]).repeat(1000)),
        ] {
            let start = header(&[pair]);
            let mut rest = io::repeat(0).take(u64::MAX);
            let error = templates_in(start.chain(&mut rest)).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidData);
            assert!(u64::MAX - rest.limit() < 1 << 20);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(1024))]

        #[test]
        fn a_damaged_header_gives_no_more_than_it_has(at in 0..sample().len(), byte: u8) {
            let mut bytes = sample();
            bytes[at] = byte;
            let found = templates_in(&bytes[..]).unwrap_or_default();
            prop_assert!(found.values().map(Vec::len).sum::<usize>() < bytes.len());
        }
    }
}
