//! All that some headers declare, by name.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::declarations::{Declaration, Declared, Header, Record, Signature, Type};
use super::shapes::Shape;

const NESTING_LIMIT: usize = 8;

pub(super) struct Api {
    headers: Vec<Arc<Header>>,
    /// The indices of the header and of the declaration in it.
    by_name: HashMap<String, Vec<(usize, usize)>>,
}

impl Api {
    pub fn of(headers: impl IntoIterator<Item = Arc<Header>>) -> Api {
        let headers = Vec::from_iter(headers);
        let mut by_name: HashMap<String, Vec<(usize, usize)>> = HashMap::new();
        for (file, header) in headers.iter().enumerate() {
            for (index, declaration) in header.declarations.iter().enumerate() {
                by_name.entry(declaration.name.clone()).or_default().push((file, index));
            }
        }
        Api { headers, by_name }
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Declaration> + Clone + use<'_> {
        let places = self.by_name.get(name).into_iter().flatten();
        places.map(|&(file, index)| &self.headers[file].declarations[index])
    }

    pub fn all(&self) -> impl Iterator<Item = &Declaration> + Clone {
        self.headers.iter().flat_map(|header| &header.declarations)
    }

    pub fn declares(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// Whether it stands where a macro may make a declaration of it.
    pub fn is_opaque(&self, name: &str) -> bool {
        self.headers.iter().any(|header| header.opaque.contains(name))
    }

    pub fn has_namespace(&self, name: &str) -> bool {
        self.headers.iter().any(|header| header.namespaces.contains(name))
    }

    /// The names that `new` lacks, or declares in another way.
    pub fn changed_in(&self, new: &Api) -> HashSet<String> {
        let differs = |name: &&String| {
            let now: Vec<String> = new.named(name).map(|it| new.fingerprint(it)).collect();
            self.named(name).any(|it| !now.contains(&self.fingerprint(it)))
        };
        let mut changed: HashSet<String> = self.by_name.keys().filter(differs).cloned().collect();
        let opaque = self.headers.iter().flat_map(|header| &header.opaque);
        changed.extend(opaque.filter(|name| !new.declares(name) && !new.is_opaque(name)).cloned());
        let namespaces = self.headers.iter().flat_map(|header| &header.namespaces);
        changed.extend(namespaces.filter(|name| !new.has_namespace(name)).cloned());
        changed
    }

    fn fingerprint(&self, declaration: &Declaration) -> String {
        let what = match &declaration.declared {
            Declared::Function(function) => {
                let Signature { required, is_variadic, .. } = function.signature;
                let shapes = self.shapes_of(&function.signature);
                let parameters = function.signature.parameters.iter();
                let writable = Vec::from_iter(parameters.map(|it| it.is_writable));
                let marks = [function.is_exported, function.is_static, function.is_hidden];
                format!("{shapes:?} {required} {is_variadic} {writable:?} {marks:?}")
            }
            Declared::Variable(declared) => format!("{:?}", self.shape(declared)),
            Declared::Macro { parameters, .. } => format!("macro {parameters:?}"),
            Declared::Enumerator(_) => "enumerator".to_owned(),
            Declared::Record(record) => {
                let fields =
                    record.fields.as_ref().map(|it| Vec::from_iter(it.iter().map(|it| &it.0)));
                format!("{} {fields:?}", record.required)
            }
            Declared::Enum | Declared::Alias(_) | Declared::Imported => String::new(),
        };
        format!("{:?} {:?} {what}", declaration.scope, declaration.owner)
    }

    /// What it returns, and then its parameters.
    pub fn shapes_of(&self, signature: &Signature) -> Vec<Shape> {
        self.shapes_within(signature, NESTING_LIMIT)
    }

    fn shapes_within(&self, signature: &Signature, depth: usize) -> Vec<Shape> {
        let all = [&signature.returns].into_iter().chain(&signature.parameters);
        all.take(64).map(|declared| self.shape_within(declared, depth)).collect()
    }

    pub fn shape(&self, declared: &Type) -> Shape {
        self.shape_within(declared, NESTING_LIMIT)
    }

    fn shape_within(&self, declared: &Type, depth: usize) -> Shape {
        let Some(depth) = depth.checked_sub(1) else { return Shape::Unknown };
        let name = &declared.base;
        let known =
            || self.named(name).filter(|it| it.owner.is_none() || self.named(name).count() == 1);
        let alias = known().find_map(|it| match &it.declared {
            // `typedef struct a a;` names nothing new.
            Declared::Alias(target) if target.base != *name || target.pointers > 0 => Some(target),
            _ => None,
        });
        // Each of many arguments may name an alias that has many again.
        let inner_depth = depth / 2;
        let mut shape = match (&declared.signature, Shape::built_in(name), alias) {
            (Some(signature), _, _) => Shape::Function(self.shapes_within(signature, inner_depth)),
            (None, Some(shape), _) if !self.declares(name) || name.ends_with("_t") => shape,
            (None, _, Some(target)) if target.base == *name => {
                Shape::Pointer(Box::new(Shape::Named(name.clone(), Vec::new())))
            }
            (None, _, Some(target)) => self.shape_within(target, depth),
            _ if known().any(|it| it.declared == Declared::Enum) => Shape::Enum(name.clone()),
            _ => {
                let arguments =
                    declared.arguments.iter().take(16).map(|it| self.shape_within(it, inner_depth));
                Shape::Named(name.clone(), arguments.collect())
            }
        };
        for _ in 0..declared.pointers.min(8) {
            shape = Shape::Pointer(Box::new(shape));
        }
        for size in declared.sizes.iter().take(8) {
            let size = size.trim_start_matches(':');
            let known = size.parse().ok().or_else(|| self.named(size).find_map(Declaration::value));
            shape = Shape::Array(Box::new(shape), known);
        }
        shape
    }

    /// The class that a type's name stands for.
    pub fn class_named(&self, name: &str) -> Option<String> {
        let shape = self.shape(&Type { base: name.to_owned(), ..Type::default() });
        shape.class().map(str::to_owned)
    }

    /// Its definition, with the fields.
    pub fn record(&self, name: &str) -> Option<&Record> {
        let class = self.class_named(name)?;
        self.named(&class).filter_map(Declaration::record).find(|it| it.fields.is_some())
    }

    /// A class, and those that it inherits from.
    pub fn ancestry(&self, class: &str) -> Vec<String> {
        let mut all = vec![self.class_named(class).unwrap_or(class.to_owned())];
        let mut next = 0;
        while let Some(name) = all.get(next).filter(|_| all.len() < 32) {
            let bases = self.record(name).map(|it| it.bases.clone()).unwrap_or_default();
            all.extend(bases.iter().map(|base| self.class_named(base).unwrap_or(base.clone())));
            next += 1;
        }
        all
    }
}
