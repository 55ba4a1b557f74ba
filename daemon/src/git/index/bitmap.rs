//! Git's compressed bitmaps (EWAH), as the positions of their set bits in order.
//!
//! After the counts of bits and of words, each marker word gives a run of equal words and how many plain ones follow.

use super::read::take_number;

const WORD: usize = 64;

/// `None` if it is damaged, or has over `limit` bits.
pub(super) fn take(bytes: &mut &[u8], limit: usize) -> Option<Vec<usize>> {
    let bits = Some(take_number(bytes)? as usize).filter(|bits| *bits <= limit)?;
    let length = (take_number(bytes)? as usize).checked_mul(8)?;
    let words = bytes.split_off(..length)?.as_chunks().0.iter();
    let mut words = words.map(|word| u64::from_be_bytes(*word));
    let _last_marker = take_number(bytes)?;

    let (mut set, mut next) = (Vec::new(), 0usize);
    while let Some(marker) = words.next() {
        let run = ((marker >> 1) as u32 as usize).checked_mul(WORD)?;
        let end = next.checked_add(run)?;
        if marker & 1 == 1 {
            set.extend(next..end.min(bits));
        }
        next = end;
        for _ in 0..marker >> 33 {
            let word = words.next()?;
            set.extend(
                (0..WORD)
                    .filter(|bit| word >> bit & 1 == 1)
                    .map(|bit| next + bit),
            );
            next += WORD;
        }
    }
    set.last().is_none_or(|last| *last < bits).then_some(set)
}

/// As one marker and plain words.
pub(super) fn put(bytes: &mut Vec<u8>, set: &[usize]) {
    let bits = set.last().map_or(0, |last| last + 1);
    let mut words = vec![0u64; 1 + bits.div_ceil(WORD)];
    words[0] = (bits.div_ceil(WORD) as u64) << 33;
    for position in set {
        words[1 + position / WORD] |= 1 << (position % WORD);
    }
    bytes.extend((bits as u32).to_be_bytes());
    bytes.extend((words.len() as u32).to_be_bytes());
    bytes.extend(words.into_iter().flat_map(u64::to_be_bytes));
    bytes.extend(0u32.to_be_bytes());
}
