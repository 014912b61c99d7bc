//! What hand-written bindings say of a C library, in whichever language they are.

use super::api::Api;
use super::declarations::{Declared, Header};
use super::shapes::Shape;

pub(super) struct Binding {
    pub name: String,
    /// "path:line".
    pub position: String,
    pub bound: BoundAs,
}

pub(super) enum BoundAs {
    Function {
        /// Each with the name that the binding has for its type. `None` if the binding doesn't say.
        parameters: Option<Vec<(Shape, String)>>,
        returns: Shape,
    },
    /// A struct, field by field.
    Mirror(Vec<(String, Shape)>),
    Constant(i128),
}

/// For bindings that are written in C, as cffi's are. `position` places an offset of that text.
pub(super) fn of_header(header: Header, position: impl Fn(usize) -> String) -> Vec<Binding> {
    let api = Api::of([std::sync::Arc::new(header)]);
    let mut bindings = Vec::new();
    for declaration in api.all().filter(|it| it.owner.is_none()) {
        let bound = match (&declaration.declared, declaration.value()) {
            (Declared::Function(function), _) => {
                let shapes =
                    function.signature.parameters.iter().map(|it| (api.shape(it), it.base.clone()));
                let parameters = Some(shapes.collect());
                BoundAs::Function { parameters, returns: api.shape(&function.signature.returns) }
            }
            (Declared::Record(record), _) => {
                let Some(fields) = &record.fields else { continue };
                BoundAs::Mirror(
                    fields.iter().map(|(name, it)| (name.clone(), api.shape(it))).collect(),
                )
            }
            (_, Some(value)) => BoundAs::Constant(value),
            _ => continue,
        };
        bindings.push(Binding {
            name: declaration.name.clone(),
            position: position(declaration.at),
            bound,
        });
    }
    bindings
}

/// The name that C has for the value `Fast` of an enum that bindings call `LibMode`: `LIB_MODE_FAST`.
pub(super) fn enumerator_name(class: &str, value: &str) -> String {
    let mut name = String::new();
    let mut after_lowercase = false;
    for character in format!("{class}_{value}").chars() {
        if after_lowercase && character.is_uppercase() {
            name.push('_');
        }
        after_lowercase = character.is_lowercase();
        name.push(character.to_ascii_uppercase());
    }
    name
}
