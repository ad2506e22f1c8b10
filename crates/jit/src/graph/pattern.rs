//! How the addresses of a chunk's lanes relate. If they keep to a pattern, a few vector loads replace a gather.

/// Each lane's distance in bytes from its chunk's first lane. Those beyond the chunk have 0.
pub(crate) type Offsets = [i32; 16];

/// Patterns with greater distances are taken to be chance.
const FARTHEST: u32 = 1 << 24;

/// One vector of memory, from which some lanes take a word.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Piece {
    /// Its distance in bytes from the first lane's address.
    pub start: i32,
    /// A bit for each lane that it serves.
    pub lanes: u16,
    /// Which of its words each of those takes.
    pub words: [u8; 16],
}

impl Piece {
    /// Whether all its lanes take its first word, so that no other is read.
    pub fn is_one_word(&self) -> bool {
        self.words == [0; 16]
    }
}

pub(crate) fn strided(stride: i32, chunk: usize) -> Offsets {
    std::array::from_fn(|lane| if lane < chunk { stride.wrapping_mul(lane as i32) } else { 0 })
}

/// The pattern that the active lanes' offsets keep to in every chunk. `stride` is the guess if they give no clue.
pub(crate) fn find(observed: &[u32], active: u64, chunk: usize, stride: i32) -> Option<Offsets> {
    let chunks = || observed.chunks(chunk).zip(0..).map(|(offsets, at)| (offsets, active >> (at * chunk)));
    let members = |lanes: u64| (0..chunk).filter(move |lane| lanes >> lane & 1 != 0);
    let (fullest, lanes) = chunks().max_by_key(|&(_, lanes)| members(lanes).count())?;
    let distance = |from: usize, to: usize| fullest[to].wrapping_sub(fullest[from]) as i32;
    let pattern = match members(lanes).collect::<Vec<_>>()[..] {
        ref all if all.len() == chunk => std::array::from_fn(|lane| distance(0, if lane < chunk { lane } else { 0 })),
        [first, second, ..] => strided(distance(first, second) / (second - first) as i32, chunk),
        _ => strided(stride, chunk),
    };
    let fits = |(offsets, lanes): (&[u32], u64)| {
        let mut starts = members(lanes).map(|lane| offsets[lane].wrapping_sub(pattern[lane] as u32));
        starts.next().is_none_or(|first| starts.all(|start| start == first))
    };
    (chunks().all(fits) && pattern.iter().all(|offset| offset.unsigned_abs() < FARTHEST)).then_some(pattern)
}

/// Whether in every chunk the active lanes' words would fit in one vector, as those of a small table do.
pub(crate) fn are_close(observed: &[u32], active: u64, chunk: usize) -> bool {
    observed.chunks(chunk).zip(0..).all(|(offsets, at)| {
        let used = || (0..chunk).filter(|lane| active >> (at * chunk + lane) & 1 != 0).map(|lane| offsets[lane]);
        used().max().zip(used().min()).is_none_or(|(last, first)| last - first <= 4 * chunk as u32)
    })
}

/// The fewest pieces that have every lane's word, or none if a gather is quicker.
pub(crate) fn cover(pattern: &Offsets, chunk: usize) -> Vec<Piece> {
    let (size, end) = (4 * chunk as i32, pattern.iter().max().map_or(0, |last| last + 4));
    let (mut pieces, mut left) = (Vec::new(), (0..chunk).collect::<Vec<_>>());
    while let Some(first) = left.iter().map(|&lane| pattern[lane]).min() {
        let is_inside = |lane: &mut usize| pattern[*lane] - first < size && (pattern[*lane] - first) % 4 == 0;
        let lanes: Vec<usize> = left.extract_if(.., is_inside).collect();
        // A piece that ended past the last word would fail at the end of a buffer.
        let is_one_word = lanes.iter().all(|&lane| pattern[lane] == first);
        let excess = if is_one_word || pieces.is_empty() { 0 } else { (first + size - end).max(0) / 4 * 4 };
        let mut piece = Piece { start: first - excess, lanes: 0, words: [0; 16] };
        for lane in lanes {
            piece.lanes |= 1 << lane;
            piece.words[lane] = ((pattern[lane] - piece.start) / 4) as u8;
        }
        pieces.push(piece);
    }
    if pieces.len() <= chunk / 2 { pieces } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_give_each_lane_its_word_and_end_with_the_last() {
        for (stride, count) in [(0, 1), (4, 1), (-4, 1), (8, 2), (12, 3), (16, 4), (20, 4), (64, 0), (4096, 0)] {
            let pattern = strided(stride, 16);
            let pieces = cover(&pattern, 16);
            assert_eq!(pieces.len(), count, "stride {stride}");
            for (piece, lane) in pieces.iter().flat_map(|piece| (0..16).map(move |lane| (piece, lane))) {
                let is_served = piece.lanes >> lane & 1 != 0;
                assert!(!is_served || piece.start + 4 * i32::from(piece.words[lane]) == pattern[lane]);
                assert!(piece.is_one_word() || piece.start + 60 <= pattern[0].max(pattern[15]));
            }
        }
    }

    #[test]
    fn a_pattern_holds_in_every_chunk_and_ignores_inactive_lanes() {
        let mut observed: Vec<u32> = (0..32).map(|lane| lane / 8 * 1000 + lane % 8 * 4).collect();
        assert_eq!(find(&observed, u64::MAX, 8, 0), Some(strided(4, 8)));
        observed[9] = 7;
        assert_eq!(find(&observed, u64::MAX, 8, 0), None);
        assert_eq!(find(&observed, 0x5555_5555, 8, 0), Some(strided(4, 8)));
    }
}
