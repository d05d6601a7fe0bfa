//! An input is read as the first variant that fits, which may be one that has fewer fields.

use super::form::Form;
use super::{Comparison, Direction, Documents, Effect, Misfit, Result};

impl<'a> Comparison<'a> {
    /// The fields of `form` that an earlier variant now swallows.
    ///
    /// `passed_over` are its misfits with the new variants ahead of the one that fits it, and
    /// `ahead` are the old variants that were ahead of it.
    pub(super) fn shadowed(
        &self,
        form: &Form<'a>,
        passed_over: Vec<Vec<Misfit>>,
        ahead: &[Form<'a>],
    ) -> Result<Vec<Misfit>> {
        let mut lost: Vec<_> = passed_over.into_iter().flat_map(losses).collect();
        if lost.is_empty() || !self.minds_order {
            return Ok(Vec::new());
        }
        let documents = Documents {
            old: self.sender,
            new: self.sender,
            have_key_rules: true,
            is_old_unrolled: false,
        };
        let mut before = Self::new(Direction::Input, documents);
        before.minds_order = false;
        for earlier in ahead.iter().filter(|earlier| earlier.kind == form.kind) {
            let known = losses(before.forms(form, earlier)?);
            lost.retain(|path| !known.contains(path));
        }
        let problem = "is now hidden by an earlier variant that lacks it";
        Ok(lost.iter().map(|path| Misfit::new(problem).under(path)).collect())
    }
}

/// The paths that a variant with these misfits drops from the values that it takes.
fn losses(misfits: Vec<Misfit>) -> Vec<String> {
    let takes_some = misfits.iter().all(|misfit| misfit.effect != Effect::RefusesAll);
    let dropped = misfits.into_iter().filter(|it| takes_some && it.effect == Effect::Drops);
    dropped.map(|misfit| misfit.path).collect()
}

/// Makes the misfits of some values into those of a larger set, whose other values may fit.
pub(super) fn of_some_values(misfits: &mut [Misfit]) {
    if misfits.iter().any(|misfit| misfit.effect == Effect::RefusesAll) {
        misfits.iter_mut().for_each(|misfit| misfit.effect = Effect::RefusesSome);
    }
}
