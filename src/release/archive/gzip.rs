//! Writes one gzip stream on all cores. Its bytes don't depend on how many there are.

use std::io::{self, Write};

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use sha2::{Digest, Sha256};

use crate::base::parallel;

/// No name, no time, and an unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// An empty block that is marked as the last.
const LAST_BLOCK: [u8; 2] = [3, 0];
/// Each piece is compressed apart from the others.
const PIECE: usize = 1 << 20;
const BATCH: usize = 16 * PIECE;
const STACK: usize = 2 << 20;

pub(super) struct Gzip<W> {
    out: W,
    pending: Vec<u8>,
    crc: Crc,
    digest: Sha256,
}

impl<W: Write> Gzip<W> {
    pub fn new(out: W) -> io::Result<Gzip<W>> {
        let mut gzip = Gzip { out, pending: Vec::new(), crc: Crc::new(), digest: Sha256::new() };
        gzip.emit(&HEADER)?;
        Ok(gzip)
    }

    /// Returns the SHA-256 of all that was written.
    pub fn finish(mut self) -> io::Result<String> {
        self.compress_pending()?;
        self.emit(&LAST_BLOCK)?;
        self.emit(&self.crc.sum().to_le_bytes())?;
        self.emit(&self.crc.amount().to_le_bytes())?;
        self.out.flush()?;
        Ok(hex::encode(self.digest.finalize()))
    }

    fn compress_pending(&mut self) -> io::Result<()> {
        self.crc.update(&self.pending);
        let pieces = parallel::map_with_stack(self.pending.chunks(PIECE), STACK, compress);
        for piece in pieces.map_err(io::Error::other)? {
            self.emit(&piece?)?;
        }
        self.pending.clear();
        Ok(())
    }

    fn emit(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.digest.update(bytes);
        self.out.write_all(bytes)
    }
}

/// A flush ends on a whole byte and marks no block as the last, so another piece may follow.
fn compress(piece: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(4));
    encoder.write_all(piece)?;
    encoder.flush_finish()
}

impl<W: Write> Write for Gzip<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = bytes.len().min(BATCH - self.pending.len());
        self.pending.extend_from_slice(&bytes[..length]);
        if self.pending.len() == BATCH {
            self.compress_pending()?;
        }
        Ok(length)
    }

    /// Compressing what is pending would move the ends of the pieces.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn any_cut_of_the_input_gives_the_same_single_stream() {
        let mut rng = fastrand::Rng::with_seed(1);
        let noise = Vec::from_iter((0..100_003).map(|_| rng.u8(..)));
        for length in [0, 1, PIECE, 2 * PIECE + 7] {
            let input = &noise.repeat(22)[..length];
            let [whole, cut] = [length.max(1), 4099].map(|step| {
                let mut bytes = Vec::new();
                let mut gzip = Gzip::new(&mut bytes).unwrap();
                input.chunks(step).for_each(|chunk| gzip.write_all(chunk).unwrap());
                assert_eq!(gzip.finish().unwrap(), hex::encode(Sha256::digest(&bytes)));
                bytes
            });
            let mut read = Vec::new();
            flate2::read::GzDecoder::new(&whole[..]).read_to_end(&mut read).unwrap();
            assert!(whole == cut && read == input, "{length}");
        }
    }
}
