//! Keeps one network from taking all of a store's keys.

/// Networks are counted in this many buckets, so that they cost no memory each.
const BUCKETS: usize = 1 << 14;

/// However small the store, a network may have this many keys.
const LEAST_SHARE: usize = 16;

/// The buckets of an IPv6 client's /48 and /32.
pub(super) type Networks = [u16; 2];

/// How many keys each network has.
#[derive(Debug, Default)]
pub(super) struct Crowd(Vec<u32>);

impl Crowd {
    pub(super) fn networks(site: u64, hash: impl Fn(u64) -> u64) -> Networks {
        [site, !(site >> 16)].map(|network| (hash(network) as usize % BUCKETS) as u16)
    }

    /// Adds a key, unless its /48 has a tenth of `max_keys` or its /32 a half.
    pub(super) fn join(&mut self, networks: Networks, max_keys: usize) -> bool {
        self.0.resize(BUCKETS, 0);
        let is_within = |at: usize, share: usize| {
            (self.0[usize::from(networks[at])] as usize) < share.max(LEAST_SHARE)
        };
        let has_room = is_within(0, max_keys / 10) && is_within(1, max_keys / 2);
        networks.iter().for_each(|bucket| self.0[usize::from(*bucket)] += u32::from(has_room));
        has_room
    }

    pub(super) fn leave(&mut self, networks: Networks) {
        networks.iter().for_each(|bucket| self.0[usize::from(*bucket)] -= 1);
    }
}
