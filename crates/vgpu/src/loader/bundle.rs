//! Clang's offload bundles, which hold one code object for each architecture that a program was built for.

use std::borrow::Cow;
use std::io::Read;

use crate::{Error, Result};

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";
/// The most that a compressed bundle may grow to. The largest libraries have about a gigabyte.
const LARGEST: u64 = 4 << 30;

/// The code object to run.
pub(super) struct Choice<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// Where it is in what the program gave, unless that was compressed.
    pub offset: Option<u64>,
}

/// Picks from a bundle the entry for the first of `architectures` that has one. Anything else stands for itself.
pub(super) fn choose<'a>(image: &'a [u8], architectures: &[&str]) -> Result<Choice<'a>> {
    if image.starts_with(COMPRESSED) {
        let bundle = decompress(image)?;
        let (_, bytes) = choose_entry(&bundle, architectures)?;
        return Ok(Choice { bytes: Cow::Owned(bytes.to_vec()), offset: None });
    }
    let (offset, bytes) = if image.starts_with(BUNDLE) { choose_entry(image, architectures)? } else { (0, image) };
    Ok(Choice { bytes: Cow::Borrowed(bytes), offset: Some(offset) })
}

/// Where bundles start in a section of them. The compiler aligns each to a page.
pub(super) fn starts(section: &[u8]) -> impl Iterator<Item = usize> {
    let is_bundle = |&start: &usize| section[start..].starts_with(BUNDLE) || section[start..].starts_with(COMPRESSED);
    (0..section.len()).step_by(4096).filter(is_bundle)
}

fn choose_entry<'a>(bundle: &'a [u8], architectures: &[&str]) -> Result<(u64, &'a [u8])> {
    let mut header = Header(bundle.strip_prefix(BUNDLE).ok_or_else(|| Error::image("not an offload bundle"))?);
    let mut entries = Vec::new();
    for _ in 0..header.number(8)? {
        let (offset, size, id_size) = (header.number(8)?, header.number(8)?, header.number(8)?);
        let id = String::from_utf8_lossy(header.take(id_size)?);
        if let Some(architecture) = architecture_of(&id) {
            entries.push((architecture, offset, size));
        }
    }
    let chosen =
        architectures.iter().find_map(|wanted| entries.iter().find(|(architecture, ..)| architecture == wanted));
    let Some(&(_, offset, size)) = chosen else {
        let mut found: Vec<String> = entries.into_iter().map(|(architecture, ..)| architecture).collect();
        found.dedup();
        return Err(Error::NoCodeForDevice(found));
    };
    let mut contents = Header(bundle);
    contents.take(offset)?;
    Ok((offset, contents.take(size)?))
}

/// `gfx90a` from `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`. The host's entry has none.
fn architecture_of(id: &str) -> Option<String> {
    let (_, target) = id.split_once("-amdhsa-")?;
    let processor = target.trim_start_matches('-').split(':').next()?;
    Some(processor.chars().take(64).filter(char::is_ascii_graphic).collect())
}

fn decompress(image: &[u8]) -> Result<Vec<u8>> {
    let mut header = Header(&image[COMPRESSED.len()..]);
    let (version, method) = (header.number(2)?, header.number(2)?);
    let (total_width, size_width) = match version {
        1 => (0, 4),
        2 => (4, 4),
        3 => (8, 8),
        _ => return Err(Error::image(format!("compressed bundles of version {version} are not supported"))),
    };
    let (_total, size, _hash) = (header.number(total_width)?, header.number(size_width)?, header.number(8)?);
    if size > LARGEST {
        return Err(Error::image(format!("a compressed bundle claims to hold {size} bytes")));
    }
    let decoder: Box<dyn Read> = match method {
        0 => Box::new(flate2::read::ZlibDecoder::new(header.0)),
        1 => Box::new(ruzstd::decoding::StreamingDecoder::new(header.0).map_err(Error::image)?),
        _ => return Err(Error::image(format!("compression method {method} is not supported"))),
    };
    let mut bundle = Vec::new();
    decoder.take(size).read_to_end(&mut bundle).map_err(Error::image)?;
    Ok(bundle)
}

/// The unread part of a header.
struct Header<'a>(&'a [u8]);

impl<'a> Header<'a> {
    fn take(&mut self, size: u64) -> Result<&'a [u8]> {
        self.0.split_off(..size as usize).ok_or_else(|| Error::image("the offload bundle is cut short"))
    }

    fn number(&mut self, width: u64) -> Result<u64> {
        Ok(self.take(width)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}
