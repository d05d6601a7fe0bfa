//! Follows references and opens unions.

use std::collections::HashMap;

use serde_json::Value;

use super::{Field, JsonType, Schema, Variant};

const MAX_DEPTH: usize = 128;

/// Unions that are flattened into one struct multiply.
const MAX_VARIANTS: usize = 10_000;

/// A few schemas that each refer twice to the next can be opened in very many ways.
const MAX_STEPS: usize = 2_000_000;

/// The schemas that the references of one document lead to.
pub(crate) struct Model<'j> {
    pub(crate) targets: HashMap<&'j str, Schema<'j>>,
    /// Whether an expansion stops at the limits above, as it must in a document from elsewhere.
    pub(crate) is_bounded: bool,
}

/// The ways through the unions of some schemas that all apply.
#[derive(Default)]
pub(crate) struct Expansion<'s> {
    pub(crate) variants: Vec<Variant<'s>>,
    pub(crate) has_union: bool,
    /// Whether a value may fit several variants, by an `anyOf` that offers more than `null`.
    pub(crate) may_overlap: bool,
    /// Why the variants are not the whole truth.
    pub(crate) fault: Option<String>,
    is_bounded: bool,
    parents: Vec<&'s Schema<'s>>,
    steps: usize,
}

impl<'j> Model<'j> {
    /// Reads what the references in `queue` lead to, and all that those refer to.
    pub(crate) fn of(mut queue: Vec<&'j str>, resolve: impl Fn(&str) -> Option<&'j Value>) -> Self {
        let mut targets = HashMap::new();
        while let Some(reference) = queue.pop() {
            if !targets.contains_key(reference)
                && let Some(target) = resolve(reference).map(Schema::read)
            {
                queue.extend(target.references());
                targets.insert(reference, target);
            }
        }
        Self { targets, is_bounded: false }
    }

    pub(crate) fn target(&self, schema: &Schema<'_>) -> Option<&Schema<'j>> {
        self.targets.get(schema.reference?.as_str()?)
    }

    /// The fields of a value that is one struct, or else `null`. A map or a union has none.
    pub(crate) fn struct_fields<'s>(&'s self, schema: &'s Schema<'s>) -> Option<Vec<Field<'s>>> {
        let mut variants = self.expand(&[schema]).variants;
        variants.retain(|variant| variant.types() != [JsonType::Null]);
        let [only] = &variants[..] else { return None };
        (only.types() == [JsonType::Object] && !only.is_map()).then(|| only.fields())
    }

    pub(crate) fn expand<'s>(&'s self, schemas: &[&'s Schema<'s>]) -> Expansion<'s> {
        let mut expansion = Expansion { is_bounded: self.is_bounded, ..Expansion::default() };
        let mut variants = vec![Variant(Vec::new())];
        for schema in schemas {
            let more = expansion.open(self, schema);
            variants = expansion.product(&variants, more);
        }
        Expansion { variants, ..expansion }
    }
}

impl<'s> Expansion<'s> {
    fn open(&mut self, model: &'s Model<'s>, schema: &'s Schema<'s>) -> Vec<Variant<'s>> {
        // An untagged enum can contain itself, which adds nothing to it.
        if self.parents.contains(&schema) || !self.affords(0, 1) {
            return Vec::new();
        }
        let target = model.target(schema);
        if let Some(reference) = schema.reference.filter(|_| target.is_none()) {
            self.fault.get_or_insert(format!("the reference {reference} leads nowhere"));
        }
        self.parents.push(schema);
        let mut variants = vec![Variant(Vec::from_iter(schema.constrains.then_some(schema)))];
        for part in target.into_iter().chain(&schema.all_of) {
            let more = self.open(model, part);
            variants = self.product(&variants, more);
        }
        for (branches, is_exclusive) in [(&schema.one_of, true), (&schema.any_of, false)] {
            let Some(branches) = branches else { continue };
            let (mut more, mut rivals) = (Vec::new(), 0);
            for branch in branches {
                let opened = self.open(model, branch);
                let is_null = || matches!(&opened[..], [only] if only.types() == [JsonType::Null]);
                rivals += usize::from(!is_exclusive && !is_null());
                if self.affords(more.len() + opened.len(), opened.len()) {
                    more.extend(opened);
                }
            }
            self.has_union = true;
            self.may_overlap |= rivals > 1;
            variants = self.product(&variants, more);
        }
        self.parents.pop();
        variants
    }

    /// Each of `known` together with each of `more`.
    fn product(&mut self, known: &[Variant<'s>], more: Vec<Variant<'s>>) -> Vec<Variant<'s>> {
        if matches!(known, [only] if only.0.is_empty()) {
            return more;
        }
        let mut variants = Vec::new();
        for (Variant(known), Variant(more)) in
            known.iter().flat_map(|known| more.iter().map(move |more| (known, more)))
        {
            if !self.affords(variants.len() + 1, (known.len() + 1) * (more.len() + 1)) {
                break;
            }
            let added = more.iter().filter(|part| !known.contains(part));
            variants.push(Variant(known.iter().chain(added).copied().collect()));
        }
        variants
    }

    /// Counts `steps` of work, and says whether the expansion may go on with so many variants.
    fn affords(&mut self, variants: usize, steps: usize) -> bool {
        self.steps = self.steps.saturating_add(steps);
        let fault = if !self.is_bounded || self.fault.is_some() {
            return !self.is_bounded;
        } else if self.parents.len() > MAX_DEPTH {
            format!("its references nest more than {MAX_DEPTH} deep")
        } else if variants > MAX_VARIANTS {
            format!("a union has over {MAX_VARIANTS} variants")
        } else if self.steps > MAX_STEPS {
            "its references and unions combine in too many ways".into()
        } else {
            return true;
        };
        self.fault = Some(fault);
        false
    }
}
