//! AWS's `config` file. Opening a backend runs no command and makes no request.

use jitkit_cache::Endpoint;
use jitkit_cache_s3::S3Backend;

pub(super) fn run(input: &[u8]) -> bool {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, input).expect("room for it");
    let path = file.path().to_str().expect("a plain path");
    let variables = [("AWS_CONFIG_FILE", path), ("AWS_PROFILE", "ci")];
    S3Backend::open_with(&Endpoint::new("s3://bucket"), variables).is_ok()
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let others =
        "\u{feff}# a comment\r\n[default]\r\nregion = cn-north-1\r\ns3 =\r\n  a = b\r\n\r\n";
    let profiles = [
        "aws_access_key_id = id\naws_secret_access_key = secret",
        "endpoint_url = http://127.0.0.1:9000\ncredential_process = 'my tool' --json",
        "role_arn = arn\nweb_identity_token_file = token",
    ];
    profiles.map(|profile| format!("{others}{others}[profile \"ci\"]\n{profile}").into()).into()
}
