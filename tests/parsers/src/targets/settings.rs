//! The settings, as lines of `NAME=value`; and the same bytes as a key file.

use jitkit_cache::{Endpoint, Keyring, Settings};

use crate::forge;

pub(super) fn run(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let var = |name: &str| text.lines().find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
    if let Some(url) = var("JITKIT_CACHE_REMOTE") {
        check_password_is_hidden(url);
    }
    // Nothing here makes a folder or a connection, and only a key file would be opened.
    let settings = Settings::from_vars(|name| {
        var(name).filter(|_| name != "JITKIT_CACHE_KEY_FILE").map(Into::into)
    });
    let in_force = settings.and_then(|it| it.keyring(forge::keyring()).in_force());
    is_key_file(input) | (in_force.is_ok() && var("JITKIT_CACHE").is_some())
}

/// Whatever stands around it.
fn check_password_is_hidden(url: &str) {
    const PASSWORD: &str = "\u{1f511}";
    let rest = url.replace(PASSWORD, "");
    for url in [format!("redis://ann:{PASSWORD}{rest}@host"), format!("s3://:{rest}{PASSWORD}@b")] {
        assert!(!Endpoint::new(&url).to_string().contains(PASSWORD), "{url} shows its password");
    }
}

fn is_key_file(file: &[u8]) -> bool {
    let Ok(keyring) = Keyring::parse(file) else { return false };
    let again = Keyring::parse(keyring.to_text().as_bytes()).expect("our own key file");
    assert!(again.ids().eq(keyring.ids()));
    true
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let variables = "\
JITKIT_CACHE=verify
JITKIT_CACHE_DIR=~/cache
JITKIT_CACHE_MAX_SIZE=1.5 GiB
JITKIT_CACHE_READ_ONLY=a:~/b
JITKIT_CACHE_SHARING=group
JITKIT_CACHE_REMOTE=file:///C:/a%20b?max_size=20G
JITKIT_CACHE_REMOTE_READ_ONLY=on
JITKIT_CACHE_REMOTE_TIMEOUT=1m 1.5s 20ms
JITKIT_LOG=warn,jitkit::cache=info
";
    let longest = "JITKIT_CACHE=on\nJITKIT_CACHE_REMOTE_TIMEOUT=86399s 1000000000ns\n";
    let remote = |url| format!("JITKIT_CACHE=on\nJITKIT_CACHE_REMOTE={url}\n").into();
    let redis = remote("rediss://ann:p%40ss@[::1]:7000/3?ttl=2h&prefix=a%26b:&ca_file=ca.pem");
    let s3 = remote("s3://bucket/c%20i/?endpoint=http://127.0.0.1:9000&region=eu-west-1");
    let sentinel = remote("valkey+sentinel://:pw@a:1,b/main/2?sentinel_password=x&max_record=9M");
    let socket = remote("redis+unix:///run/redis.sock?db=1");
    let http = remote("https://host:8443/a%20b/?token_file=token&ca_file=ca.pem");
    let secret = Keyring::ed25519([2; 32]);
    let keys = forge::keyring().accepting(&secret).accepting(&secret.public().expect("its half"));
    let keys = format!("\u{feff}# Three keys\r\n{}", keys.to_text());
    vec![variables.into(), longest.into(), redis, sentinel, socket, s3, http, keys.into()]
}
