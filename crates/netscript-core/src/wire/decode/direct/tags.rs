use crate::json::Node;
use crate::wire::rpc::Tag;

/// Follows an envelope's `meta` while the value is read.
///
/// Clients list Dates and BigInts in the order of the text, so only the next entry needs
/// watching. One that is out of order, or inside a value that is read as a tree, is never met.
pub(super) struct Tags<'a> {
    entries: &'a [Node<'a>],
    /// How many leading steps of the reader's position are on the path of the next entry.
    agreed: usize,
}

impl<'a> Tags<'a> {
    pub(super) const fn new(entries: &'a [Node<'a>]) -> Self {
        Self { entries, agreed: 0 }
    }

    pub(super) const fn are_all_met(&self) -> bool {
        self.entries.is_empty()
    }

    /// Moves to a value `depth` steps from the root. `is_this` says if a step names that value.
    #[inline]
    pub(super) fn step(&mut self, depth: usize, is_this: impl FnOnce(&Node<'_>) -> bool) {
        let Some((_, path)) = self.next() else { return };
        let parent = depth - 1;
        if self.agreed >= parent {
            self.agreed = parent + usize::from(path.get(parent).is_some_and(is_this));
        }
    }

    /// The tag that the next entry puts on the current value, if it does. It is then met.
    pub(super) fn take(&mut self, depth: usize) -> Option<Tag> {
        let (kind, path) =
            self.next().filter(|(_, path)| path.len() == depth && self.agreed == depth)?;
        let tag = Tag::of(kind)?;
        self.entries = &self.entries[1..];
        let next = self.next().map_or(&[][..], |(_, path)| path);
        let same = |steps: &(&Node<'_>, &Node<'_>)| match steps {
            (Node::Number(a), Node::Number(b)) => a == b,
            (Node::Text(a), Node::Text(b)) => a == b,
            _ => false,
        };
        self.agreed = path.iter().zip(next).take_while(same).count();
        Some(tag)
    }

    #[inline]
    fn next(&self) -> Option<(&'a Node<'a>, &'a [Node<'a>])> {
        if let Node::List(entry) = self.entries.first()? { entry.split_first() } else { None }
    }
}
