//! Clang's offload bundles, which hold one code object for each architecture that a program was built for.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use super::TargetId;
use crate::{Error, Result};

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";
/// The most that a compressed bundle may grow to. The largest libraries have about a gigabyte.
const LARGEST: u64 = 4 << 30;
/// The most of that which is kept. It is held twice, as a file and in device memory.
const LARGEST_ENTRY: u64 = 400 << 20;
/// An entry takes under 100 bytes of it.
const LONGEST_HEADER: u64 = 1 << 20;

/// The code object to run.
pub(super) struct Choice<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// Where it is in what the program gave, unless that was compressed.
    pub offset: Option<u64>,
}

/// Which of some targets to run.
pub(super) type Pick<'a> = &'a dyn Fn(&[TargetId]) -> Option<usize>;

/// Picks an entry from a bundle. Anything else stands for itself.
pub(super) fn choose<'a>(image: &'a [u8], pick: Pick<'_>) -> Result<Choice<'a>> {
    let mut stream = Stream { rest: image, position: 0 };
    if image.starts_with(COMPRESSED) {
        let mut bundle = Compression::read(&mut stream)?.decompress(stream.rest)?;
        let (offset, size) = choose_entry(&mut bundle, pick)?;
        if size > LARGEST_ENTRY {
            let limit = LARGEST_ENTRY >> 20;
            return Err(Error::image(format!(
                "a compressed code object of {size} bytes is over the limit of {limit} MiB"
            )));
        }
        bundle.skip_to(offset)?;
        return Ok(Choice { bytes: Cow::Owned(bundle.bytes(size)?), offset: None });
    }
    if !image.starts_with(BUNDLE) {
        return Ok(Choice { bytes: Cow::Borrowed(image), offset: Some(0) });
    }
    let (offset, size) = choose_entry(&mut stream, pick)?;
    let bytes = image.get(offset as usize..).and_then(|rest| rest.get(..size as usize)).ok_or_else(cut_short)?;
    Ok(Choice { bytes: Cow::Borrowed(bytes), offset: Some(offset) })
}

/// What the bundle that starts with the four bytes `magic` and goes on with `rest` has code for.
pub(crate) fn targets(magic: &[u8], rest: impl Read) -> Result<Vec<TargetId>> {
    let mut stream = Stream { rest: magic.chain(rest), position: 0 };
    let entries = match magic {
        COMPRESSED => entries(&mut Compression::read(&mut stream)?.decompress(stream.rest)?)?,
        _ => entries(&mut stream)?,
    };
    Ok(entries.iter().filter_map(Entry::target).collect())
}

/// Where bundles start in a section of them. The compiler aligns each to a page.
pub(super) fn starts(section: &[u8]) -> impl Iterator<Item = usize> {
    let is_bundle = |&start: &usize| section[start..].starts_with(BUNDLE) || section[start..].starts_with(COMPRESSED);
    (0..section.len()).step_by(4096).filter(is_bundle)
}

/// How long a bundle is.
pub(crate) enum Length {
    Exactly(u64),
    /// The first compressed format gives only the size of its contents, which it can't much exceed.
    About(u64),
}

/// The length of the bundle that starts with the four bytes `magic` and goes on with `rest`, if it is one.
pub(crate) fn length(magic: &[u8], rest: impl Read) -> Result<Option<Length>> {
    let mut stream = Stream { rest: magic.chain(rest), position: 0 };
    if magic == COMPRESSED {
        let Compression { total, size, .. } = Compression::read(&mut stream)?;
        return Ok(Some(total.map_or(Length::About(size), Length::Exactly)));
    }
    if !BUNDLE.starts_with(magic) {
        return Ok(None);
    }
    let ends = entries(&mut stream)?.into_iter().map(|entry| entry.offset.saturating_add(entry.size));
    Ok(Some(Length::Exactly(ends.fold(stream.position, u64::max))))
}

struct Entry {
    architecture: Option<String>,
    offset: u64,
    size: u64,
}

impl Entry {
    fn target(&self) -> Option<TargetId> {
        self.architecture.as_ref()?.parse().ok()
    }
}

/// Reads a bundle's header.
fn entries(bundle: &mut Stream<impl Read>) -> Result<Vec<Entry>> {
    if bundle.bytes(BUNDLE.len() as u64)? != BUNDLE {
        return Err(Error::image("not an offload bundle"));
    }
    let mut entries = Vec::new();
    for _ in 0..bundle.number(8)? {
        let (offset, size, id_size) = (bundle.number(8)?, bundle.number(8)?, bundle.number(8)?);
        if bundle.position.saturating_add(id_size) > LONGEST_HEADER {
            return Err(Error::image("the offload bundle's header is too long"));
        }
        let architecture = architecture_of(&String::from_utf8_lossy(&bundle.bytes(id_size)?));
        entries.push(Entry { architecture, offset, size });
    }
    Ok(entries)
}

/// The offset and the size of the entry to run.
fn choose_entry(bundle: &mut Stream<impl Read>, pick: Pick<'_>) -> Result<(u64, u64)> {
    let entries = entries(bundle)?;
    let (known, targets): (Vec<_>, Vec<_>) = entries.iter().filter_map(|entry| Some((entry, entry.target()?))).unzip();
    if let Some(index) = pick(&targets) {
        return Ok((known[index].offset, known[index].size));
    }
    let mut found: Vec<String> = entries.into_iter().filter_map(|entry| entry.architecture).collect();
    found.dedup();
    Err(Error::NoCodeForDevice(found, None))
}

/// `gfx90a:xnack-` from `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`. The host's entry has none.
fn architecture_of(id: &str) -> Option<String> {
    let (_, target) = id.split_once("-amdhsa-")?;
    Some(target.trim_start_matches('-').chars().take(64).filter(char::is_ascii_graphic).collect())
}

/// The header of a compressed bundle.
struct Compression {
    method: u64,
    /// The bytes of the header and the compressed data, which the first version doesn't give.
    total: Option<u64>,
    /// The bytes of the bundle inside.
    size: u64,
}

impl Compression {
    fn read(header: &mut Stream<impl Read>) -> Result<Compression> {
        let (_magic, version, method) = (header.number(4)?, header.number(2)?, header.number(2)?);
        let (total, size) = match version {
            1 => (None, header.number(4)?),
            2 => (Some(header.number(4)?), header.number(4)?),
            3 => (Some(header.number(8)?), header.number(8)?),
            _ => return Err(Error::image(format!("compressed bundles of version {version} are not supported"))),
        };
        let _hash = header.number(8)?;
        if size > LARGEST {
            return Err(Error::image(format!("a compressed bundle claims to hold {size} bytes")));
        }
        Ok(Compression { method, total, size })
    }

    fn decompress<'a>(self, data: impl Read + 'a) -> Result<Stream<impl Read + 'a>> {
        let decoder: Box<dyn Read + 'a> = match self.method {
            0 => Box::new(flate2::read::ZlibDecoder::new(data)),
            1 => Box::new(ruzstd::decoding::StreamingDecoder::new(data).map_err(Error::image)?),
            method => return Err(Error::image(format!("compression method {method} is not supported"))),
        };
        Ok(Stream { rest: decoder.take(self.size), position: 0 })
    }
}

fn cut_short() -> Error {
    Error::image("the offload bundle is cut short")
}

/// Bytes that are read once, in order.
struct Stream<R> {
    rest: R,
    position: u64,
}

impl<R: Read> Stream<R> {
    fn copy(&mut self, size: u64, to: &mut impl Write) -> Result<()> {
        let copied = io::copy(&mut self.rest.by_ref().take(size), to).map_err(Error::image)?;
        self.position += copied;
        if copied == size { Ok(()) } else { Err(cut_short()) }
    }

    fn skip_to(&mut self, position: u64) -> Result<()> {
        self.copy(position.checked_sub(self.position).ok_or_else(cut_short)?, &mut io::sink())
    }

    fn bytes(&mut self, size: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(size as usize);
        self.copy(size, &mut bytes).map(|()| bytes)
    }

    fn number(&mut self, width: u64) -> Result<u64> {
        Ok(self.bytes(width)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}
