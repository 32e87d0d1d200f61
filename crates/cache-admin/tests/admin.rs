//! The library's own promises. The tests of `jitkit cache` cover the rest, through the command.

#[path = "../../../tests/toy.rs"]
mod toy;

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::mpsc;

use jitkit_cache::{Fingerprint, Inputs, Key, Keyring, Settings, Unit};
use jitkit_cache_admin::{
    Admin, BundleError, DifferenceKind, Error, Filter, GcOptions, ImportOptions, Repair, Step,
    VerifyOptions, generate_key,
};
use tempfile::TempDir;

use crate::toy::Toy;

const SECRET: [u8; 32] = [1; 32];

/// A cache in a folder of its own, with a key that all machines share.
struct Machine {
    folder: TempDir,
    settings: Settings,
}

fn unit(name: &str) -> Unit {
    Unit::new("toy", "geometry", name)
}

impl Machine {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let settings = Settings::new().dir(folder.path()).keyring(Keyring::new(SECRET));
        Self { folder, settings }
    }

    fn admin(&self) -> Admin {
        Admin::new(&self.settings).unwrap()
    }

    /// Gets a function through the cache, as a program would, and says whether that was a hit.
    fn run(&self, name: &str, rate: Option<&'static str>) -> bool {
        let (store, globals) = (self.settings.open().unwrap(), rate.map(|_| "rate"));
        Toy::with_rate(rate).is_hit(store, unit(name), &Inputs::new(), globals.as_slice(), &[0xc3])
    }

    fn base_record(&self, name: &str) -> PathBuf {
        self.folder.path().join("jitkit-cache").join(base_address(name))
    }

    /// Leaves at the function's base key the note that it proved uncachable.
    fn note_uncachable(&self, name: &str) {
        let record = self.base_record(name);
        fs::create_dir_all(record.parent().unwrap()).unwrap();
        let scratch = Self::new();
        scratch.run(name, Some("1"));
        let manifest = fs::read(scratch.base_record(name)).unwrap();
        // The copy keeps the permissions that the cache trusts.
        fs::copy(scratch.base_record(name), &record).unwrap();
        fs::write(record, without_sets(&manifest)).unwrap();
    }

    fn export(&self) -> PathBuf {
        let bundle = self.folder.path().join("bundle");
        self.admin().export(File::create(&bundle).unwrap(), &Filter::new()).unwrap();
        bundle
    }
}

fn base_address(name: &str) -> String {
    format!("{}/{}", unit(name).id(), Key::new(&unit(name), &Inputs::new()))
}

/// `manifest` with an empty list of sets, made from the description of the format.
fn without_sets(manifest: &[u8]) -> Vec<u8> {
    let sets = manifest.windows(5).position(|bytes| bytes == b"\xa4sets").unwrap();
    let metadata = [&manifest[..sets + 5], b"\x90"].concat();
    let trailer = &manifest[manifest.len() - 104..];
    let len = (metadata.len() as u32).to_le_bytes();
    let summed = [&metadata, &trailer[..8], &len, &trailer[12..80]].concat();
    let checksum = twox_hash::XxHash3_128::oneshot(&summed).to_le_bytes();
    [&summed, &checksum[..], &trailer[96..]].concat()
}

/// A bundle of one record, made from the description of the format.
fn bundle_of(address: &str, record: &[u8]) -> Vec<u8> {
    let keyring = Keyring::new(SECRET);
    let header = [&b"JITKITBN\x02\0"[..], &keyring.signer().unwrap().0, &[7; 16]].concat();
    let len = (record.len() as u64).to_le_bytes();
    let content = [&[address.len() as u8], address.as_bytes(), &len, record, &[0]].concat();
    let data = zstd::encode_all(&*content, 0).unwrap();
    let signature = keyring.sign("jitkit bundle signature", &[&data, &header, &[0; 8]]).unwrap();
    [&header[..], &(data.len() as u32).to_le_bytes(), &data, &signature.bytes].concat()
}

#[test]
fn an_explanation_names_the_dependency_that_differs() {
    let machine = Machine::new();
    machine.run("tax", Some("1"));
    machine.run("tax", Some("2"));
    let explanation = machine.admin().explain("tax").unwrap();
    let [rate] = &explanation.differences[..] else { panic!("{explanation:?}") };
    assert_eq!((rate.kind, &*rate.name), (DifferenceKind::Dependency, "rate"));
    assert!(rate.values.iter().any(|value| value.fingerprint == Some(Fingerprint::of("2"))));
}

#[test]
fn an_ambiguous_name_gives_the_units_to_choose_from() {
    let machine = Machine::new();
    machine.run("area_of_disc", None);
    machine.run("area_of_square", None);
    let error = machine.admin().explain("area").unwrap_err();
    assert!(matches!(&error, Error::SeveralUnits { units, .. } if units.len() == 2), "{error}");
}

#[test]
fn a_name_is_found_as_it_is_or_as_it_was_printed() {
    let machine = Machine::new();
    machine.run("grö\x1bße", None);
    let found = |text| machine.admin().list(&Filter::new().unit(text)).unwrap().entries.len();
    assert_eq!(["GRÖ\x1b", r"ö\u{1b}ß", "u{"].map(found), [1, 1, 0]);
}

#[test]
fn damage_is_a_finding_and_no_error() {
    let machine = Machine::new();
    machine.run("area", None);
    let mut record = fs::read(machine.base_record("area")).unwrap();
    record[0] ^= 1;
    fs::write(machine.base_record("area"), record).unwrap();
    let findings = machine.admin().verify(VerifyOptions::new().repair(true)).unwrap();
    assert_eq!(findings.damaged[0].record, base_address("area"));
    assert_eq!(findings.damaged[0].repair, Some(Repair::Removed));
}

#[test]
fn a_bundle_goes_to_any_writer_and_its_size_is_reported() {
    let (machine, mut bundle) = (Machine::new(), Vec::new());
    machine.run("area", None);
    let exported = machine.admin().export(&mut bundle, &Filter::new()).unwrap();
    assert_eq!((exported.entries, exported.bundle_bytes), (1, bundle.len() as u64));
    let too_small = machine.admin().export(&mut [0; 40][..], &Filter::new());
    assert!(matches!(too_small, Err(Error::Export(_))), "{too_small:?}");
}

#[test]
fn a_refused_bundle_is_told_from_one_that_cannot_be_read() {
    let machine = Machine::new();
    machine.run("area", None);
    let bundle = machine.export();
    let refusal = |options| match Machine::new().admin().import(&bundle, options) {
        Err(Error::BundleRefused { cause, .. }) => cause,
        other => panic!("{other:?}"),
    };
    assert_eq!(refusal(ImportOptions::new().limit(10)), BundleError::TooLarge(10));
    File::options().write(true).open(&bundle).unwrap().set_len(50).unwrap();
    assert_eq!(refusal(ImportOptions::new()), BundleError::CutOff);
    fs::remove_file(&bundle).unwrap();
    let missing = machine.admin().import(&bundle, ImportOptions::new());
    assert!(matches!(missing, Err(Error::Import { .. })), "{missing:?}");
}

#[test]
fn each_step_reports_its_progress_to_the_end() {
    let (machine, (sender, receiver)) = (Machine::new(), mpsc::channel());
    machine.run("tax", Some("1"));
    let bundle = machine.export();
    let len = fs::metadata(&bundle).unwrap().len();
    let admin = machine.admin().on_progress(move |progress| sender.send(progress).unwrap());
    admin.verify(VerifyOptions::new()).unwrap();
    admin.clear().unwrap();
    admin.import(&bundle, ImportOptions::new()).unwrap();

    let reports: Vec<_> = receiver.try_iter().collect();
    let lasts = reports.chunk_by(|a, b| a.step == b.step).flat_map(<[_]>::last);
    let lasts: Vec<_> = lasts.map(|last| (last.step, last.done, last.total)).collect();
    let ends = [
        (Step::Verifying, 2),
        (Step::Removing, 2),
        (Step::CheckingBundle, len),
        (Step::Importing, len),
    ];
    assert_eq!(lasts, ends.map(|(step, end)| (step, end, Some(end))));
}

#[test]
fn a_new_key_signs_and_is_never_overwritten() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("key");
    let id = generate_key(&file, None).unwrap().id;
    assert!(matches!(generate_key(&file, None), Err(Error::KeyFileExists { .. })));
    let admin = Admin::new(&Settings::new().dir(folder.path()).key_file(file)).unwrap();
    assert_eq!(admin.status().settings.key_ids, [id]);
}

#[test]
fn an_uncachable_note_is_a_sound_record_but_no_entry() {
    let machine = Machine::new();
    machine.run("area", None);
    machine.note_uncachable("tax");
    let admin = machine.admin();
    assert_eq!(admin.verify(VerifyOptions::new().repair(true)).unwrap().intact, 2);
    let contents = admin.status().contents;
    assert_eq!([contents.entries, contents.manifests, contents.unreadable], [1, 0, 0]);
    let listing = admin.list(&Filter::new()).unwrap();
    assert_eq!((listing.entries.len(), listing.unreadable), (1, 0));
    assert!(matches!(admin.explain("tax"), Err(Error::NoUnit { .. })));
    assert_eq!(admin.gc(GcOptions::new().max_size(0)).unwrap().removed, 2);
}

#[test]
fn an_uncachable_note_is_not_exported_even_where_an_entry_points_to_it() {
    let machine = Machine::new();
    machine.run("tax", Some("1"));
    machine.note_uncachable("tax");
    let exported = machine.admin().export(Vec::new(), &Filter::new()).unwrap();
    assert_eq!([exported.entries, exported.manifests, exported.unreadable], [1, 0, 0]);
}

#[test]
fn an_uncachable_note_gives_way_to_an_imported_entry_or_manifest() {
    for rate in [None, Some("1")] {
        let (here, there) = (Machine::new(), Machine::new());
        here.run("area", None);
        here.note_uncachable("tax");
        there.run("tax", rate);
        let imported = here.admin().import(there.export(), ImportOptions::new()).unwrap();
        assert_eq!((imported.entries, imported.already_present), (1, 0));
        assert!(here.run("tax", rate), "{rate:?}");
    }
}

#[test]
fn an_uncachable_note_in_a_bundle_changes_nothing() {
    let there = Machine::new();
    there.note_uncachable("tax");
    let (note, bundle) =
        (fs::read(there.base_record("tax")).unwrap(), there.folder.path().join("bundle"));
    fs::write(&bundle, bundle_of(&base_address("tax"), &note)).unwrap();
    for rate in [None, Some("1")] {
        let here = Machine::new();
        let import = || here.admin().import(&bundle, ImportOptions::new()).unwrap().bytes_on_disk;
        assert_eq!((import(), here.base_record("tax").exists()), (0, false));
        here.run("tax", rate);
        assert_eq!((import(), here.run("tax", rate)), (0, true), "{rate:?}");
    }
}
