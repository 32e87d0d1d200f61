//! What a backend program says.

use jitkit_cache_remote::program::Message;

pub(super) fn run(mut input: &[u8]) -> bool {
    let Ok(message) = Message::read(&mut input) else { return false };
    let mut written = Vec::new();
    message.write(&mut written).expect("memory");
    // Bytes that are not UTF-8 grow as they are replaced, and may pass the limit of a line.
    assert!(
        Message::read(&mut &*written).is_ok_and(|again| again == message) || !written.is_ascii()
    );
    input.is_empty()
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    ["hello 1 0\n", "ok 6\r\nrecord", "error busy 9\ntry again"].map(Vec::from).into()
}
