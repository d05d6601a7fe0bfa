/// A short key as clients write it, `"name":`, in a form that one comparison can find.
#[derive(Clone, Copy)]
pub(crate) struct Spelling {
    bytes: u128,
    mask: u128,
    length: usize,
}

impl Spelling {
    /// `None` if the key is too long.
    pub(super) fn of(name: &str) -> Option<Self> {
        let text = format!("{}:", serde_json::Value::from(name));
        let (mut bytes, mut mask) = ([0; 16], [0; 16]);
        bytes.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        mask[..text.len()].fill(u8::MAX);
        Some(Self {
            bytes: u128::from_ne_bytes(bytes),
            mask: u128::from_ne_bytes(mask),
            length: text.len(),
        })
    }

    /// The key's length, if `json` starts with it. Near the end of the text it is never found.
    #[inline]
    pub(crate) fn length_at_start_of(self, json: &[u8]) -> Option<usize> {
        (u128::from_ne_bytes(*json.first_chunk()?) & self.mask == self.bytes).then_some(self.length)
    }
}
