//! A bundle, through `jitkit cache import`. The first byte says which layer the rest stands for.

use jitkit_cache::{Address, Backend};

use super::command::Folder;
use super::sample;
use crate::forge;

const FILE: u8 = 0;
/// Behind a valid signature.
const COMPRESSED: u8 = 1;
/// Behind a valid signature and valid compression, with the records' checksums mended.
const CONTENT: u8 = 2;

pub(super) fn run(input: &[u8]) -> bool {
    let bundle = match input {
        [FILE, file @ ..] => file.to_vec(),
        [COMPRESSED, data @ ..] => forge::bundle(data),
        [CONTENT, content @ ..] => forge::bundle(&forge::compressed(&mended(content))),
        _ => return false,
    };
    let folder = Folder::new().with("bundle", &bundle);
    let is_imported = folder.jitkit("cache import @bundle --limit 1M --dir @cache");
    if is_imported {
        assert!(folder.jitkit("cache verify --dir @cache"), "a damaged record was imported");
        assert!(folder.jitkit("cache list --dir @cache"));
    }
    is_imported
}

fn mended(content: &[u8]) -> Vec<u8> {
    /// Returns the items that follow.
    fn mend_first(items: &mut [u8]) -> Option<&mut [u8]> {
        let (&mut address_len, rest) = items.split_first_mut()?;
        let (len, rest) = rest.get_mut(address_len.into()..)?.split_first_chunk_mut()?;
        let (record, rest) =
            rest.split_at_mut_checked(u64::from_le_bytes(*len).try_into().ok()?)?;
        forge::renew_checksum(record);
        Some(rest)
    }
    let mut content = content.to_vec();
    let mut items = Some(&mut *content);
    while let Some(rest) = items {
        items = mend_first(rest);
    }
    content
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let (mut content, unit) = (Vec::new(), sample::unit());
    // The second manifest is merged with the first.
    for backend in [sample::compiled([1]), sample::compiled([2])] {
        for key in backend.list(unit.id(), usize::MAX).expect("memory") {
            let record = sample::record(&backend, key);
            content.extend(forge::item_head(Address { unit: unit.id(), key }, record.len() as u64));
            content.extend(record);
        }
    }
    content.push(0);
    let data = forge::compressed(&content);
    let layers = [(FILE, forge::bundle(&data)), (COMPRESSED, data), (CONTENT, content)];
    layers.map(|(layer, bytes)| [vec![layer], bytes].concat()).into()
}
