//! What was asked of a store, and the one way to read its records.

use std::path::Path;
use std::sync::Arc;

use crate::format::{Record, Unreadable};
use crate::report::Reporter;
use crate::store::Layer;
use crate::{Access, Address, Error, ErrorKind, Inputs, Key, Store, Unit};

/// One overload of one unit, being loaded or saved.
#[derive(Clone, Debug)]
pub(super) struct Request {
    pub(super) store: Store,
    pub(super) unit: Unit,
    pub(super) inputs: Inputs,
    pub(super) base_key: Key,
    /// The file and line of the definition, for warnings.
    pub(super) location: Option<(Arc<Path>, u32)>,
    /// Whether a refusal goes without a warning.
    pub(super) quiet: bool,
}

/// Why a record could not be read from a layer.
pub(super) enum Fault {
    Unreadable(Unreadable),
    Backend(Error),
}

impl Request {
    pub(super) fn new(store: Store, unit: Unit, inputs: Inputs) -> Self {
        let base_key = Key::new(&unit, &inputs);
        Self { store, unit, inputs, base_key, location: None, quiet: false }
    }

    pub(super) fn report(&self) -> Reporter<'_> {
        Reporter { store: &self.store, unit: &self.unit, signature: self.inputs.signature_text() }
    }

    pub(super) fn address(&self, key: Key) -> Address<'_> {
        Address { unit: self.unit.id(), key }
    }

    /// The only way from a backend to a record: nothing is used that has not passed here.
    pub(super) fn read(
        &self,
        layer: &Layer,
        key: Key,
        access: Access,
    ) -> Result<Option<Record>, Fault> {
        // A mapping could change after its signature has been checked.
        let must_copy = layer.keyring.is_some() && access == Access::Map;
        let access = if must_copy { Access::Copy } else { access };
        let blob = layer.backend.get_for(self.address(key), access);
        let blob = blob.map_err(|error| match error.kind() {
            ErrorKind::Damaged => Fault::Unreadable(Unreadable::Damaged(error.to_string())),
            _ => Fault::Backend(error),
        })?;
        let check = |blob| Record::check(blob, &key, layer.keyring.as_ref());
        blob.map(check).transpose().map_err(Fault::Unreadable)
    }
}
