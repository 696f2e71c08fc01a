//! Keys of state that sort by a time.

const SIGN: u64 = 1 << 63;

/// The bytes of `before`, and then the time, big-endian and with its sign bit flipped.
pub fn timed_key(before: &[u8], time: i64) -> Vec<u8> {
    [before, &(time as u64 ^ SIGN).to_be_bytes()].concat()
}

/// What is before the time in a key that ends with one, and the time.
pub fn split_time(key: &[u8]) -> Option<(&[u8], i64)> {
    let (before, time) = key.split_last_chunk()?;
    Some((before, (u64::from_be_bytes(*time) ^ SIGN) as i64))
}
